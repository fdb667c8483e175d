//! Builds the example's two programs from the libraries that Cargo has just compiled for it.
//!
//! A generated crate needs only `cargo build`. But it is a workspace of its own, so that would
//! choose other features for the same dependencies, and compile nearly all of them a second time.

use std::fs;
use std::path::{Path, PathBuf};

use tokio::process::Command;
use toml::{Table, Value};

use crate::{CHECKOUT, Result, run};

/// Builds a binary of this workspace.
pub(crate) async fn build(binary: &str, target: &Path) -> Result {
    let mut cargo = Command::new(env!("CARGO"));
    // Naming this example too gives the dependencies the features that `cargo run` chose for it.
    cargo.args(["build", "--workspace", "--example", "shop", "--bin", binary]);
    // What Cargo says of this package would make some dependencies' build scripts run again.
    for (name, _) in std::env::vars() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"].iter().any(|start| name.starts_with(start))
        {
            cargo.env_remove(name);
        }
    }
    run(cargo.arg("--target-dir").arg(target).current_dir(CHECKOUT)).await
}

/// Builds the generated crate in `folder` as a member of this workspace.
pub(crate) async fn build_generated(folder: &Path, binary: &str, target: &Path) -> Result {
    // The sources stay in `folder`, so these copies of the manifests name them by their full paths.
    let source = |path| Value::from(folder.join(path).to_string_lossy().into_owned());
    let mut api: Table = fs::read_to_string(folder.join("src/generated/Cargo.toml"))?.parse()?;
    api["lib"]["path"] = source("src/generated/mod.rs");

    let mut server: Table = fs::read_to_string(folder.join("Cargo.toml"))?.parse()?;
    // Only the root of a workspace may have these.
    server.remove("workspace");
    server.remove("profile");
    server.insert("lib".into(), Table::from_iter([("path".into(), source("src/lib.rs"))]).into());
    let main = [("name".into(), binary.into()), ("path".into(), source("src/main.rs"))];
    server.insert("bin".into(), vec![Table::from_iter(main)].into());

    let _member = TemporaryMember::add(&server, &api)?;
    build(binary, target).await
}

/// A crate whose two packages are in the workspace until this is dropped.
struct TemporaryMember {
    folder: PathBuf,
    /// `Cargo.lock` as it was before Cargo added the package to it.
    lock: Vec<u8>,
}

impl TemporaryMember {
    fn add(server: &Table, api: &Table) -> Result<Self> {
        // The workspace's `members` take in any folder under examples/shop.
        let folder = Path::new(CHECKOUT).join("examples/shop/temporary");
        let member = Self { folder, lock: fs::read(lock_file())? };
        fs::create_dir_all(member.folder.join("src/generated"))?;
        fs::write(member.folder.join("src/generated/Cargo.toml"), api.to_string())?;
        fs::write(member.folder.join("Cargo.toml"), server.to_string())?;
        Ok(member)
    }
}

impl Drop for TemporaryMember {
    fn drop(&mut self) {
        let removed = fs::remove_dir_all(&self.folder);
        if let Err(cause) = removed.and(fs::write(lock_file(), &self.lock)) {
            eprintln!("Delete {} and restore Cargo.lock: {cause}", self.folder.display());
        }
    }
}

fn lock_file() -> PathBuf {
    Path::new(CHECKOUT).join("Cargo.lock")
}
