//! `login` by both flows, and `logout`.

use super::*;

const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";

#[test]
fn a_running_server_follows_a_login_and_a_logout() {
    let wanted = "scopes = ['read']\nresource = 'https://api.example'\naudience = 'shop'";
    let laptop = Laptop::new(&format!("{LOGIN}{wanted}"));
    let mut client = laptop.serve();
    assert_has(&lacks_login(&mut client, "get_me"), &["Nobody is logged in", "`mcpgen login`"]);
    assert_has(&client.log(), &["`mcpgen login`"]);
    assert_eq!(laptop.provider.take(), []);

    let printed = laptop.log_in(&[]);
    assert_has(&printed, &[&format!("Logged in to {}.", laptop.provider.url)]);
    let asked = laptop.provider.state().authorization.clone();
    assert_eq!(
        ["client_id", "scope", "prompt", "resource", "audience", "code_challenge_method"]
            .map(|name| &asked[name]),
        ["cli", "read offline_access", "consent", "https://api.example", "shop", "S256"]
    );
    assert_has(&works(&mut client, "get_me"), &["Bearer [redacted]"]);
    laptop.provider.state().access_token = None;
    works(&mut client, "get_me");
    for form in &laptop.provider.state().asked {
        assert_eq!(form["resource"], "https://api.example");
    }

    let printed = printed + &laptop.mcpgen(&["logout"]).exits(0).out;
    assert_has(&printed, &["has revoked"]);
    assert_eq!(
        laptop.provider.state().revoked,
        ["refresh-token-number-2", "access-token-number-2"]
    );
    assert_has(&lacks_login(&mut client, "get_me"), &["`mcpgen login`"]);
    assert_has(&laptop.mcpgen(&["logout"]).exits(0).out, &["Nobody was logged in"]);
    assert!(laptop.saved().is_empty() && !(printed + &client.finish()).contains("token-number"));
}

#[test]
fn a_login_takes_only_the_answer_with_its_state_and_its_issuer() {
    let laptop = Laptop::new(LOGIN);
    let mut waiting = laptop.begin(&[]);
    let back = waiting.way_back();
    let _idle = TcpStream::connect(back.split('/').nth(2).unwrap()).unwrap();
    for stray in [back.replace("state=", "state=x"), back.replace("/callback", "/other")] {
        assert_has(&get(&stray), &["not the login"]);
    }
    get(&back.replace("iss=http:", "iss=https:"));
    assert_has(&waiting.ends(1), &["`iss`"]);

    for (old, new, said) in [
        ("iss=", "other=", "`iss`"),
        ("code=the-code", "error=access_denied&error_description=%1B[2J", "access_denied"),
    ] {
        let mut waiting = laptop.begin(&[]);
        assert_has(&get(&waiting.way_back().replace(old, new)), &["failed"]);
        let printed = waiting.ends(1);
        assert!(printed.contains(said) && !printed.contains('\u{1b}'), "{printed}");
    }
    assert_eq!((laptop.provider.grants().len(), laptop.saved().len()), (0, 0));
}

#[test]
fn the_device_flow_waits_through_trouble_and_prints_only_text() {
    let laptop = Laptop::new(LOGIN);
    laptop.provider.state().refusals = vec![(400, "authorization_pending"), (503, "")];
    let mut waiting = laptop.begin(&["--device"]);
    assert_eq!(waiting.address.trim(), format!("{}/confirm", laptop.provider.url));
    let printed = waiting.ends(0);
    assert!(printed.contains("the code WXYZ") && !printed.contains('\u{1b}'), "{printed}");
    assert_eq!(laptop.provider.grants(), [DEVICE_GRANT; 3]);
    assert_eq!(laptop.provider.state().authorization["scope"], "openid offline_access");
    laptop.call(0);

    // A login that fails leaves the earlier one.
    for (error, said) in [("access_denied", "declined"), ("expired_token", "expired")] {
        laptop.provider.state().refusals = vec![(400, error)];
        assert_has(&laptop.begin(&["--device"]).ends(1), &[said]);
    }
    laptop.call(0);
}

#[test]
fn the_addresses_come_from_the_settings_the_description_or_the_backend() {
    let flows = json!({
        "authorizationCode": {"authorizationUrl": "authorize", "tokenUrl": "URL/token"},
        "deviceAuthorization": {"deviceAuthorizationUrl": "/device", "tokenUrl": "URL/token"},
    });
    let stated = "token_url = 'URL/token'\nauthorization_url = 'URL/authorize'\n\
                  device_authorization_url = 'URL/device'\nrevocation_url = 'URL/revoke'";
    let openid =
        json!({"type": "openIdConnect", "openIdConnectUrl": "/.well-known/openid-configuration"});
    for (table, keys, scheme, scope, logout) in [
        ("auth", stated, json!({}), None, "has revoked"),
        ("auth", "", json!({"type": "oauth2", "flows": flows}), Some("profile"), "no address"),
        ("schemes.oauth", "", openid, Some("profile offline_access"), "has revoked"),
        ("auth", "", json!({}), Some("all offline_access"), "has revoked"),
    ] {
        let laptop =
            Laptop::new(&format!("[backend.{table}]\nlogin = true\nclient_id = 'c'\n{keys}"));
        laptop.describe(scheme);
        laptop.begin(&["--device"]).ends(0);
        laptop.log_in(&[]);
        assert_eq!(laptop.provider.state().authorization.get("scope").map(|it| &**it), scope);
        laptop.call(0);
        assert_has(&laptop.mcpgen(&["logout"]).exits(0).out, &[logout]);
    }
}

#[test]
fn the_browser_comes_back_to_the_configured_address() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let redirect = format!("http://{}/done", port.local_addr().unwrap());
    let laptop = Laptop::new(&format!("{LOGIN}redirect_url = '{redirect}'"));
    assert_has(&laptop.mcpgen(&["login"]).exits(1).err, &[&redirect, "free the port"]);

    laptop.configure(&format!("{LOGIN}redirect_url = 'http://localhost/done'"));
    laptop.log_in(&[]);
    let used = laptop.provider.state().authorization["redirect_uri"].clone();
    assert!(used.starts_with("http://localhost:") && used.ends_with("/done"), "{used}");
}

#[test]
fn what_stops_a_login_is_said_before_the_browser() {
    let no_client = "[backend.auth]\nlogin = true\nissuer = 'URL'";
    for (settings, member, flag, said) in [
        ("", "", None, "put `login = true` under [backend.auth]"),
        (LOGIN, "", Some("--mount=shop"), "no mount \"shop\""),
        (LOGIN, "device_authorization_endpoint", Some("--device"), "leave out --device"),
        (LOGIN, "authorization_endpoint", None, "use --device"),
        (no_client, "registration_endpoint", None, "set its `client_id`"),
        (&format!("{LOGIN}redirect_url = 'https://a.example'"), "", None, "on this machine"),
        (&format!("{LOGIN}resource = 'shop'"), "", None, "full address"),
        (&format!("{LOGIN}refresh_token = 'a'"), "", None, "only one of `login`"),
        ("[backend.auth]\nclient_id = 'c'\nredirect_url = 'a'", "", None, "no `login = true`"),
        ("[backend.auth]\nissuer = 'URL'", "", None, "no `client_id`"),
    ] {
        let laptop = Laptop::new(settings);
        laptop.provider.state().overrides = vec![(member, Value::Null)];
        assert_has(&laptop.mcpgen(&["login"]).args(flag).exits(2).err, &[said]);
    }
    let laptop = Laptop::new(LOGIN);
    laptop.write("mcpgen", "a file where the state folder would be");
    assert_has(&laptop.mcpgen(&["login"]).exits(1).err, &["cannot write", "XDG_STATE_HOME"]);
}

#[test]
fn a_provider_cannot_pass_for_another() {
    let laptop = Laptop::new(LOGIN);
    laptop.provider.state().overrides = vec![("issuer", json!("https://other.example"))];
    assert_has(&laptop.mcpgen(&["login"]).exits(1).err, &["its issuer is", "other.example"]);
}

#[test]
fn a_logout_that_cannot_revoke_still_deletes_and_says_so() {
    let laptop = Laptop::new(LOGIN);
    laptop.log_in(&[]);
    laptop.provider.state().refusals = vec![(503, "")];
    assert_has(&laptop.mcpgen(&["logout"]).exits(1).err, &["deleted here", "503"]);
    assert_has(&laptop.call(1), &["Nobody is logged in"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_browser_is_opened_only_on_a_terminal_and_unless_it_is_unwanted() {
    use std::os::unix::fs::PermissionsExt;

    use rustix::pty::{self, OpenptFlags};

    let laptop = Laptop::new(LOGIN);
    let (opener, opened) = ["xdg-open", "opened"].map(|it| laptop.folder.path().join(it)).into();
    laptop.write("xdg-open", "#!/bin/sh\necho \"$1\" >> opened\n");
    fs::set_permissions(opener, fs::Permissions::from_mode(0o700)).unwrap();
    let mut address = String::new();
    for (is_terminal, flag) in [(false, None), (true, Some("--no-browser")), (true, None)] {
        let screen = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        pty::grantpt(&screen).and_then(|()| pty::unlockpt(&screen)).unwrap();
        let flags = rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NOCTTY;
        let name = pty::ptsname(&screen, Vec::new()).unwrap();
        let terminal = rustix::fs::open(name, flags, rustix::fs::Mode::empty()).unwrap();
        let mut command = laptop.mcpgen(&["login"]);
        command.args(flag).env("PATH", laptop.folder.path());
        command.stdout(if is_terminal { terminal.into() } else { Stdio::piped() });
        let mut process = command.spawn().unwrap();
        drop(command);
        let output: Box<dyn Read> = match process.stdout.take() {
            Some(pipe) => Box::new(pipe),
            None => Box::new(fs::File::from(screen)),
        };
        let mut lines = BufReader::new(output).lines().map(Result::unwrap);
        address = lines.find(|line| line.starts_with("  http")).unwrap();
        get(&get(&address));
        assert!(process.wait().unwrap().success());
    }
    let opened = || fs::read_to_string(&opened).unwrap_or_default();
    crate::mounts::eventually(|| opened().ends_with('\n'));
    assert_eq!(opened().trim(), address.trim());
}
