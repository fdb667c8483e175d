//! The login that version 0.2 saved. Its access token has expired since.

use ring::digest::{SHA256, digest};

use super::*;

/// The name that 0.2 gives the login of [`LOGIN`]. No later version may look for another.
fn file_name(url: &str) -> String {
    let key = json!([["login", url, null, null], [url, null, "cli"], [null, null, null]]);
    let hash = digest(&SHA256, key.to_string().as_bytes());
    String::from_iter(hash.as_ref()[..16].iter().map(|byte| format!("{byte:02x}"))) + ".json"
}

#[test]
fn it_is_found_renewed_and_revoked() {
    let (name, text) = files(fixture("0.2/logins").as_ref()).pop_first().unwrap();
    let saved: Value = text.parse().unwrap();
    // The provider had another port then, which is part of the name and of the contents.
    let earlier = saved["origins"][0].as_str().unwrap();
    assert_eq!(file_name(earlier), name);

    let laptop = Laptop::new(LOGIN);
    fs::create_dir_all(laptop.folder.path().join("mcpgen/logins")).unwrap();
    let path = format!("mcpgen/logins/{}", file_name(&laptop.provider.url));
    laptop.write(&path, &text.replace(earlier, "URL"));
    laptop.provider.state().refresh_token =
        saved["tokens"]["refresh_token"].as_str().map(Into::into);
    laptop.call(0);
    assert_eq!(laptop.provider.grants(), ["refresh_token"]);

    laptop.mcpgen(&["logout"]).exits(0);
    assert!(laptop.saved().is_empty() && !laptop.provider.state().revoked.is_empty());
}
