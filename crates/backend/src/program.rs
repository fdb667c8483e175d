//! Finding a program by the name that a person would type.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// The kinds of file that Windows can start, in the order in which its shell tries them.
const WINDOWS_ENDINGS: [&str; 3] = [".exe", ".bat", ".cmd"];

/// What to start for a name or a full path. `folders` is the value of the program's `PATH`.
///
/// The standard library tries only `.exe` on Windows, where `npx`, `az` and `gcloud` are `.cmd` files.
pub fn find_program(program: &Path, folders: Option<&OsStr>) -> PathBuf {
    let found = cfg!(windows).then(|| with_ending(program, folders.unwrap_or_default()));
    found.flatten().unwrap_or_else(|| program.to_owned())
}

fn with_ending(program: &Path, folders: &OsStr) -> Option<PathBuf> {
    let places = match program.components().count() {
        // The working folder is whatever project a client has open, so it is never searched.
        1 => env::split_paths(folders)
            .filter(|folder| folder.is_absolute())
            .map(|folder| folder.join(program))
            .collect(),
        _ => vec![program.to_owned()],
    };
    let files = places.iter().flat_map(|place| {
        WINDOWS_ENDINGS.map(|ending| [place.as_os_str(), ending.as_ref()].join(OsStr::new("")))
    });
    files.map(PathBuf::from).find(|file| file.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_folder_with_a_file_that_windows_can_start_wins() {
        let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let [first, second] = folders.each_ref().map(|folder| folder.path());
        let files = [(first, "npx"), (first, "npx.cmd"), (second, "npx.exe"), (second, "v1.2.bat")];
        for (folder, name) in files {
            std::fs::write(folder.join(name), "").unwrap();
        }
        let path = env::join_paths([first, second]).unwrap();
        let find = |program: &Path| with_ending(program, &path);
        assert_eq!(find("npx".as_ref()), Some(first.join("npx.cmd")));
        assert_eq!(find("v1.2".as_ref()), Some(second.join("v1.2.bat")));
        assert_eq!(find(&second.join("npx")), Some(second.join("npx.exe")));
        assert_eq!(find("other".as_ref()), None);
    }
}
