//! Where a crate's binary is.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{env, fs};

use mcpgen_catalog::LOCK_FILE;
use mcpgen_config::CONFIG_FILE;
use mcpgen_host::internal::Failure;
use serde_json::Value;

/// Whether a folder holds a generated crate.
pub(crate) fn is_crate(folder: &Path) -> bool {
    [LOCK_FILE, "Cargo.toml"].iter().all(|file| folder.join(file).is_file())
}

/// The name and the path of a crate's binary: the newer of its dist and release builds, or else
/// its debug build, or else where the release build will be. Only Cargo knows where its builds go.
pub(crate) fn find(manifest: &Path) -> Result<(String, PathBuf), Failure> {
    let failure = |cause: &str| {
        Failure::failed(format!(
            "cannot find the binary of {}: {}; to serve without it, add --spec {LOCK_FILE}",
            manifest.display(),
            cause.trim()
        ))
    };
    // Cargo's answer is spelt like its working folder, and clients start no path with `\\?\`.
    let manifest = dunce::canonicalize(manifest).map_err(|cause| failure(&cause.to_string()))?;
    let mut cargo = Command::new("cargo");
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version", "1"]);
    let output = (cargo.current_dir(manifest.parent().unwrap_or(&manifest)).output())
        .map_err(|cause| failure(&format!("cargo does not run: {cause}")))?;
    let metadata: Value = serde_json::from_slice(&output.stdout)
        .map_err(|_| failure(&String::from_utf8_lossy(&output.stderr)))?;

    let is_ours = |package: &&Value| {
        let path = package["manifest_path"].as_str().map(Path::new);
        path.is_some_and(|path| dunce::canonicalize(path).is_ok_and(|path| path == manifest))
    };
    let package = metadata["packages"].as_array().into_iter().flatten().find(is_ours);
    let targets = package.and_then(|package| package["targets"].as_array()).into_iter().flatten();
    let binaries: Vec<_> = targets.filter(|target| target["kind"][0] == "bin").collect();
    let main =
        binaries.iter().find(|target| package.is_some_and(|it| it["name"] == target["name"]));
    let name = main.or(binaries.first()).and_then(|target| target["name"].as_str());
    let name = name.ok_or_else(|| failure("it declares none"))?;

    let builds = Path::new(metadata["target_directory"].as_str().unwrap_or_default());
    let built = |profile| builds.join(profile).join(format!("{name}{}", env::consts::EXE_SUFFIX));
    let optimised = ["release", "dist"].map(built).into_iter().filter(|path| path.is_file());
    let path = (optimised.max_by_key(|path| modified(path)))
        .or_else(|| Some(built("debug")).filter(|path| path.is_file()));
    Ok((name.to_owned(), path.unwrap_or_else(|| built("release"))))
}

/// A file of the crate that has changed since the binary was built, by its path in the crate.
pub(crate) fn changed_input(folder: &Path, binary: &Path) -> Option<PathBuf> {
    // Cargo lists what went into a binary. A change to any other source would not rebuild it.
    let inputs = fs::read_to_string(binary.with_extension("d")).ok();
    let is_input = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        inputs.as_ref().is_none_or(|inputs| inputs.contains(&*name))
    };
    let sources = glob::Pattern::escape(&folder.join("src").to_string_lossy()) + "/**/*.rs";
    let sources = glob::glob(&sources).into_iter().flatten().flatten().filter(is_input);
    let mut all = [CONFIG_FILE, LOCK_FILE].map(|name| folder.join(name)).into_iter().chain(sources);
    let changed = all.find(|path| modified(path) > modified(binary))?;
    Some(changed.strip_prefix(folder).unwrap_or(&changed).to_owned())
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}
