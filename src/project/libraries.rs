//! Where a new crate gets mcpgen's libraries, which are on no registry.

use std::path::{Path, PathBuf};
use std::process::Command;

use mcpgen_host::internal::Failure;

use super::paths::{relative, resolved};
use super::place::Place;
use super::scaffold::quoted;
use super::vendor;

pub(crate) enum Libraries {
    /// In `vendor/mcpgen` of the workspace.
    Copy,
    Checkout(PathBuf),
    Git {
        url: String,
        revision: String,
    },
}

impl Libraries {
    /// Checks the argument of `--runtime-path`.
    pub(crate) fn checkout(path: &Path) -> Result<Self, Failure> {
        let checkout = Some(resolved(path)).filter(|it| it.join("runtime/Cargo.toml").is_file());
        checkout.map(Self::Checkout).ok_or_else(|| {
            Failure::usage(format!(
                "{} has no runtime/Cargo.toml; --runtime-path takes the root of a checkout of mcpgen",
                path.display()
            ))
        })
    }

    /// Pins the commit that has this version's tag, or if there is none, the repository's `HEAD`.
    pub(crate) fn git(url: &str) -> Result<Self, Failure> {
        check_git_url(url)?;
        let failure = |cause: &str| {
            Failure::failed(format!("cannot find a revision of {url} to pin: {}", cause.trim()))
        };
        let tag = concat!("refs/tags/v", env!("CARGO_PKG_VERSION"));
        // An annotated tag is an object of its own, and `^{}` names its commit.
        let wanted = [&format!("{tag}^{{}}"), tag, "HEAD"];
        let output = Command::new("git").args(["ls-remote", "--", url]).args(wanted).output();
        let output = output.map_err(|cause| failure(&format!("git does not run: {cause}")))?;
        if !output.status.success() {
            return Err(failure(&String::from_utf8_lossy(&output.stderr)));
        }
        let listed = String::from_utf8_lossy(&output.stdout);
        let commit_of =
            |name| listed.lines().find_map(|line| line.strip_suffix(name)?.strip_suffix('\t'));
        let revision = wanted.into_iter().find_map(commit_of);
        let revision = revision.ok_or_else(|| failure("it has no commit"))?;
        Ok(Self::Git { url: url.to_owned(), revision: revision.to_owned() })
    }

    /// Cargo refuses a workspace with the libraries at two paths, or at two revisions.
    pub(crate) fn or_shared(self, shared: Option<Self>) -> Self {
        match (&self, shared) {
            (Self::Copy, Some(shared)) => shared,
            (Self::Git { url, .. }, Some(Self::Git { url: same, revision })) if *url == same => {
                Self::Git { url: same, revision }
            }
            _ => self,
        }
    }

    /// Whether a Docker build gets them, which has the workspace's folder and no keys.
    pub(super) fn reach_an_image(&self, place: &Place) -> bool {
        match self {
            Self::Copy => true,
            Self::Checkout(checkout) => place.is_member() && checkout.starts_with(&place.root),
            Self::Git { url, .. } => !url.starts_with("file:") && !url.starts_with("ssh:"),
        }
    }

    /// How the manifest in the folder `package` names a library.
    pub(super) fn dependency(&self, library: &str, package: &Path, place: &Place) -> String {
        let path = match self {
            Self::Git { url, revision } => {
                return format!("{{ git = {}, rev = {} }}", quoted(url), quoted(revision));
            }
            Self::Copy => relative(&place.root.join(vendor::FOLDER).join(library), package),
            // A checkout in the workspace moves with it.
            Self::Checkout(checkout) if place.is_member() && checkout.starts_with(&place.root) => {
                relative(&checkout.join(library), package)
            }
            Self::Checkout(checkout) => checkout.join(library).to_string_lossy().into_owned(),
        };
        format!("{{ path = {} }}", quoted(&path))
    }
}

fn check_git_url(url: &str) -> Result<(), Failure> {
    let schemes = ["https", "http", "ssh", "git", "file"];
    let Some((scheme, rest)) = url.split_once("://").filter(|(it, _)| schemes.contains(it)) else {
        return Err(Failure::usage("--runtime-git must start with https://, ssh:// or file://"));
    };
    let user = rest.split('/').next().and_then(|host| Some(host.rsplit_once('@')?.0));
    if url.contains(['?', '#']) || user.is_some_and(|user| scheme != "ssh" || user.contains(':')) {
        return Err(Failure::usage(
            "--runtime-git is written to Cargo.toml, so it takes no credential, query or fragment; \
             give a credential to Git's credential helper",
        ));
    }
    Ok(())
}
