//! Sign-in across a reload of the settings.

use super::support::*;

#[test]
fn a_sign_in_outlasts_a_new_secret_key_and_one_that_failed_to_load() {
    let desk = team("");
    let server = desk.serve();
    let client = Client::new(&server);
    let (tokens, code) = (client.sign_in(ADMIN_KEY), client.code(GUEST_KEY, &[]));

    // The mount fails late, after all that could reseal the credentials is set up.
    let rotated = "server.secret_key = 'the-new-key-5a1c09e7b3d84f62a0c7e19b4d2f8a63'";
    let broken = "mounts.m = { command = 'sleep', args = ['9'], connect_timeout = '100ms' }\n";
    let key = "0123456789abcdef".repeat(4);
    let rotated = format!("{broken}{rotated}\nserver.old_secret_keys = ['{key}']");
    edit(&desk, &format!("server.secret_key = '{key}'"), &rotated);
    assert_has(&server.reload_fails(), &["the mount `m`"]);
    assert_eq!(server.count("under the current secret key"), 0);
    assert_eq!(login_of(&server, &tokens), "admin");

    edit(&desk, broken, "");
    server.reload();
    server.logged("under the current secret key");
    edit(&desk, &format!("'{key}'"), "");
    server.reload();
    assert_eq!(login_of(&server, &tokens), "admin");
    assert_eq!(login_of(&server, &Tokens::of(&client.redeem(&code, &[]))), "guest");
}

#[test]
fn a_reload_gives_a_stranger_no_new_allowance() {
    let desk = team("");
    let server = desk.serve();
    let stranger = server.anonymous().header("x-forwarded-for", "192.0.2.7");
    let taken = || (0..1000).take_while(|_| register(&stranger, json!({})).status == 201).count();
    let allowance = taken();
    server.reload();
    assert!(allowance < 1000 && taken() < allowance / 2);
}
