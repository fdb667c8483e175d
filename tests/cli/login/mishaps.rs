//! A login among settings, folders and servers that are not as they should be.

use super::*;

/// A description on an origin of its own, whose calls go to the provider. It is served to the
/// requests that `is_served` takes.
fn description_elsewhere(laptop: &Laptop, is_served: fn(&Request) -> bool) -> Backend {
    let mut description = description(json!({}));
    description["servers"] = json!([{"url": laptop.provider.url}]);
    Backend::start(move |request| match is_served(request) {
        true => Reply::json(&description),
        false => Reply::new(401, "text/plain", ""),
    })
}

/// The settings and the flags for the server's own backend, and for a mount.
fn both_ways(home: &Backend) -> [(String, &'static [&'static str]); 2] {
    let (url, of_mount) = (&home.url, LOGIN.replace("backend", "mounts.shop.backend"));
    [
        (format!("source.url = '{url}/api.json'\n{LOGIN}"), &[]),
        (format!("[mounts.shop]\nspec = '{url}/api.json'\n{of_mount}"), &["--mount", "shop"]),
    ]
}

#[test]
fn a_logout_that_cannot_tell_where_the_backend_is_fails() {
    for way in 0..2 {
        let laptop = Laptop::bare("");
        let home = description_elsewhere(&laptop, |_| true);
        let (settings, flags) = &both_ways(&home)[way];
        laptop.write("mcpgen.toml", settings);
        laptop.log_in(flags);
        let gone = description_elsewhere(&laptop, |_| false);
        laptop.write("mcpgen.toml", &both_ways(&gone)[way].0);
        assert_has(
            &laptop.mcpgen(&["logout"]).args(*flags).exits(1).err,
            &["base URL", "api.json"],
        );

        let stated = both_ways(&gone)[way].0.replace(".auth]", "]\nbase_url = 'URL'\n[TABLE.auth]");
        let table = ["backend", "mounts.shop.backend"][way];
        laptop.write("mcpgen.toml", &stated.replace("TABLE", table));
        laptop.mcpgen(&["logout"]).args(*flags).exits(0);
        assert_eq!(laptop.saved().len(), 0);
    }
}

#[test]
fn a_logout_also_ends_the_login_that_opened_the_description() {
    let laptop = Laptop::bare("");
    let home = description_elsewhere(&laptop, |it| it.headers.contains_key("authorization"));
    for (settings, flags) in both_ways(&home) {
        laptop.write("mcpgen.toml", &settings);
        assert_has(&laptop.log_in(flags), &[&format!("taken to be at {}", home.url)]);
        laptop.log_in(flags);
        assert_eq!(laptop.saved().len(), 2);
        laptop.mcpgen(&["logout"]).args(flags).exits(0);
        assert_eq!(laptop.saved().len(), 0);
    }
}

#[test]
fn a_logout_goes_on_after_a_login_that_it_cannot_revoke() {
    let laptop = Laptop::new("");
    laptop.describe(json!({"type": "http", "scheme": "bearer"}));
    let of_scheme = LOGIN.replace("auth]", "schemes.oauth]");
    for settings in [LOGIN, &of_scheme] {
        laptop.configure(settings);
        laptop.log_in(&[]);
    }
    laptop.configure(&format!("{LOGIN}{of_scheme}"));
    laptop.saved().iter().for_each(|file| fs::write(file, "{").unwrap());
    let said = laptop.mcpgen(&["logout"]).exits(1).err;
    assert_eq!((said.matches("could not be read").count(), laptop.saved().len()), (2, 0), "{said}");
}

#[test]
fn nobody_is_sent_to_the_browser_if_only_the_lock_can_be_written() {
    let laptop = Laptop::new(LOGIN);
    laptop.log_in(&[]);
    // Unlike a folder's rights, this stops root too.
    fs::create_dir(laptop.saved()[0].with_extension("new")).unwrap();
    let Printed { out, err } = laptop.mcpgen(&["login", "--device"]).exits(1);
    assert!(out.is_empty() && err.contains("XDG_STATE_HOME"), "{out}{err}");
}

#[test]
fn a_token_that_takes_the_place_of_a_login_is_warned_of() {
    let laptop = Laptop::new(LOGIN);
    laptop.log_in(&[]);
    let call = || {
        let mut call = laptop.mcpgen(&["call", "get_me"]);
        call.env("MCPGEN_TOKEN", "somebody-elses-token");
        call
    };
    let Printed { out, err } = call().exits(1);
    assert!(err.contains("in place of the login") && !out.contains("mcpgen login"), "{out}{err}");
    laptop.describe(json!({"type": "apiKey", "in": "header", "name": "X-App"}));
    assert!(!call().exits(0).err.contains("in place of the login"));
}

#[test]
fn a_token_is_sent_though_nobody_is_logged_in() {
    let (laptop, backend) = (Laptop::new(""), Backend::start(|_| Reply::json("{}")));
    let settings =
        format!("source.spec = 'api.json'\nbackend.base_url = '{}'\n{LOGIN}", backend.url);
    laptop.write("mcpgen.toml", &settings);
    let mut call = laptop.mcpgen(&["call", "get_me"]);
    assert_has(&call.env("MCPGEN_TOKEN", "my-token").exits(0).err, &["in place of the login"]);
    assert_eq!(backend.take()[0].headers["authorization"], "Bearer my-token");
}

#[test]
fn a_backend_that_refuses_a_renewed_login_names_the_command() {
    let (laptop, backend) =
        (Laptop::new(""), Backend::start(|_| Reply::new(401, "text/plain", "")));
    let settings =
        format!("source.spec = 'api.json'\nbackend.base_url = '{}'\n{LOGIN}", backend.url);
    laptop.write("mcpgen.toml", &settings);
    laptop.log_in(&[]);
    assert_has(&laptop.call(1), &["`audience`", "`mcpgen login`"]);
}

#[test]
fn a_login_without_settings_names_the_flag_that_may_be_missing() {
    let gateway = Laptop::bare("mounts.web.url = 'URL/mcp'");
    assert_has(&gateway.mcpgen(&["login"]).exits(2).err, &["--mount NAME"]);
    let url = format!("{}/mcp", gateway.provider.url);
    assert_has(&gateway.mcpgen(&["login", "--url", &url]).exits(2).err, &["--kind mcp"]);
}

#[test]
fn install_passes_on_the_variables_that_logins_and_signatures_need() {
    let names = ["XDG_STATE_HOME", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"];
    for (settings, wanted) in [
        (String::new(), [false, false, false]),
        (LOGIN.into(), [true, false, false]),
        ("backend.aws.service = 's3'".into(), [false, true, true]),
        (format!("backend.{AWS}"), [false, false, false]),
    ] {
        let entry = Laptop::new(&settings).mcpgen(&["install", "cursor", "--print"]).exits(0).out;
        assert_eq!(names.map(|name| entry.contains(name)), wanted, "{entry}");
    }
}

#[test]
#[cfg(unix)]
fn logout_fails_where_it_cannot_look_for_a_login() {
    let laptop = Laptop::new(LOGIN);
    // Permissions would not stop root, and a link to itself stops everybody.
    let state = laptop.folder.path().join("mcpgen");
    std::os::unix::fs::symlink(&state, &state).unwrap();
    assert_has(&laptop.mcpgen(&["logout"]).exits(1).err, &["cannot look for", "logins"]);
}
