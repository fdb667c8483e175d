//! The saved login: who shares it, where it may go, and what a restart keeps.

use super::*;

const REFRESH: &str = "[backend.auth]\nclient_id = 'c'\nclient_secret = 'the-secret-of-the-client'\n\
                       token_url = 'URL/token'\nrefresh_token";

fn with_refresh_token() -> Laptop {
    let laptop = Laptop::new(&format!("{REFRESH} = 'the-first-refresh-token'"));
    laptop.provider.state().refresh_token = Some("the-first-refresh-token".into());
    laptop
}

#[test]
fn processes_share_one_renewal() {
    let logged_in = Laptop::new(LOGIN);
    logged_in.log_in(&[]);
    for laptop in [logged_in, with_refresh_token()] {
        let mut clients = [(); 4].map(|()| laptop.serve());
        clients.iter_mut().for_each(|client| drop(works(client, "get_me")));
        laptop.provider.grants();
        laptop.provider.state().access_token = None;
        std::thread::scope(|threads| {
            for client in &mut clients {
                threads.spawn(|| works(client, "get_me"));
            }
        });
        assert_eq!(laptop.provider.grants(), ["refresh_token"]);
    }
}

#[test]
fn a_replaced_refresh_token_survives_a_restart_until_the_settings_have_another() {
    let laptop = with_refresh_token();
    laptop.provider.state().life = Some(0.001);
    for _ in 0..3 {
        laptop.call(0);
    }
    assert_eq!(laptop.provider.grants(), ["refresh_token"; 3]);

    laptop.provider.state().refresh_token = Some("a-newer-refresh-token".into());
    laptop.configure(&format!("{REFRESH} = 'a-newer-refresh-token'"));
    laptop.call(0);
    laptop.call(0);
}

#[test]
fn a_refresh_token_that_cannot_be_saved_is_kept_in_memory_with_one_warning() {
    let laptop = with_refresh_token();
    laptop.write("mcpgen", "a file where the state folder would be");
    // The pull and the server each have credentials of their own.
    let source = "source.url = 'URL/api.json'";
    laptop.write("mcpgen.toml", &format!("{source}\n{REFRESH} = 'the-first-refresh-token'"));
    laptop.provider.state().is_private = true;
    let mut client = laptop.serve();
    for _ in 0..3 {
        works(&mut client, "get_me");
        laptop.provider.state().access_token = None;
    }
    assert_eq!(client.finish().matches("kept in memory").count(), 1);
}

#[test]
fn a_grant_that_works_once_is_not_sent_twice() {
    for (error, tries) in [("invalid_grant", 1), ("unauthorized_client", 1), ("invalid_client", 2)]
    {
        let laptop = with_refresh_token();
        laptop.provider.state().refusals = vec![(400, error)];
        laptop.call(if tries == 1 { 1 } else { 0 });
        assert_eq!(laptop.provider.grants().len(), tries, "{error}");
    }
}

#[test]
fn an_ended_login_is_told_from_a_provider_that_is_unwell() {
    let laptop = Laptop::new(LOGIN);
    laptop.provider.state().life = Some(0.001);
    laptop.log_in(&[]);
    laptop.provider.state().refusals = vec![(503, "")];
    let said = laptop.call(1);
    assert!(said.contains("Try again later") && !said.contains("mcpgen login"), "{said}");
    laptop.call(0);

    laptop.provider.state().refresh_token = None;
    assert_has(&laptop.call(1), &["has ended", "`mcpgen login`"]);
}

#[test]
fn other_settings_cannot_send_a_login_elsewhere() {
    let (laptop, other) = (Laptop::new(""), Backend::start(|_| Reply::json("{}")));
    let describe = |own_server: &str| {
        let mut description = description(json!({}));
        description["servers"] = json!([{"url": "URL"}]);
        description["paths"]["/me"]["servers"] = json!([{"url": own_server}]);
        laptop.write("api.json", &description.to_string());
    };
    let configure =
        |keys: &str| laptop.write("mcpgen.toml", &format!("source.spec = 'api.json'\n{keys}"));
    describe("URL");
    configure(LOGIN);
    laptop.log_in(&[]);
    laptop.call(0);
    laptop.provider.state().access_token = None;

    for settings in [
        format!("backend.base_url = '{}'\n{LOGIN}", other.url),
        format!("{LOGIN}token_url = '{}'", other.url),
        format!("{LOGIN}scopes = ['other']"),
        LOGIN.replace("URL", &other.url),
        LOGIN.replace("'cli'", "'other'"),
    ] {
        configure(&settings);
        assert_has(&laptop.call(1), &["Nobody is logged in"]);
    }
    configure(LOGIN);
    describe(&other.url);
    assert_has(&laptop.call(1), &["not made for", &other.url]);
    assert_eq!(other.take(), []);
}

#[test]
fn a_saved_login_is_private_and_has_a_version() {
    let laptop = Laptop::new(&format!("{LOGIN}client_secret = 'the-secret-of-the-client'"));
    laptop.log_in(&[]);
    let file = laptop.saved().remove(0);
    #[cfg(unix)]
    for (path, mode) in [(&*file, 0o600), (file.parent().unwrap(), 0o700)] {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, mode);
    }
    let text = fs::read_to_string(&file).unwrap();
    assert!(!text.contains("the-secret-of-the-client"));

    let later = text.replace(r#""mcpgen_login": 1"#, r#""mcpgen_login": 2"#);
    for (text, said) in [(&*later, "later mcpgen"), (&text[..text.len() - 9], "damaged")] {
        fs::write(&file, text).unwrap();
        let printed = laptop.call(1);
        assert_has(&printed, &[said, file.file_name().unwrap().to_str().unwrap()]);
        assert!(!printed.contains("token-number"));
    }
    laptop.log_in(&[]);
    laptop.call(0);
}

#[test]
fn an_approval_outlasts_a_renewal_and_not_a_new_login() {
    let laptop = Laptop::new(&format!("policy.approve = ['effect:write']\n{LOGIN}"));
    laptop.log_in(&[]);
    let mut client = laptop.serve();
    for is_new_login in [false, true] {
        let id = error_of(&client.call("put_me", json!({})))["approval"].take();
        laptop.mcpgen(&["approvals", "allow", id.as_str().unwrap()]).exits(0);
        match is_new_login {
            true => drop(laptop.log_in(&[])),
            false => laptop.provider.state().access_token = None,
        }
        works(&mut client, "get_me");
        let result = client.call("put_me", json!({"_approval": id}));
        assert_eq!(result.to_string().contains("needs_approval"), is_new_login, "{result}");
    }
}

#[test]
fn a_process_that_ends_first_saves_the_renewal_that_outlasted_its_call() {
    let logged_in = Laptop::new(LOGIN);
    logged_in.log_in(&[]);
    for laptop in [logged_in, with_refresh_token()] {
        laptop.provider.state().access_token = None;
        laptop.provider.state().token_delay = std::time::Duration::from_millis(1500);
        assert_has(
            &laptop.mcpgen(&["call", "get_me", "--timeout", "1s"]).exits(1).out,
            &["timeout"],
        );
        laptop.call(0);
    }
}

#[test]
fn a_dead_refresh_token_from_the_settings_is_named() {
    let laptop = with_refresh_token();
    laptop.provider.state().refresh_token = None;
    assert_has(&laptop.call(1), &["invalid_grant", "put a new `refresh_token`"]);
}
