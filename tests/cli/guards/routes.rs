//! A value that keeps its slashes stays on its tool's route.

use serde_json::json;

use crate::support::*;

#[test]
fn a_value_with_slashes_reaches_no_other_described_route_and_passes_no_pin() {
    let backend = Backend::start(|_| Reply::json("{}"));
    let get = |id| json!({"get": {"operationId": id}});
    let paths = json!({
        "{href}": get("pot"),
        "/v1/{name=kilns/*}": get("kiln"),
        "/tenants/{tenant}/keys/": get("keys"),
        "/admin": get("admin"),
    });
    let settings = "source.exclude = ['admin']\n\
                    tools.keys.pin.tenant = 'east'\ntools.kiln.pin.name = 'kilns/3'";
    let deployment = Deployment::of_paths(paths, &backend, settings);
    let mut client = deployment.serve(&[]);
    for href in ["/tenants/west/keys/", "Tenants/west/keys", "/v1/kilns/4", "/admin", "/a/../admin"]
    {
        let error = error_of(&client.call("pot", json!({ "href": href })));
        assert_eq!(error["code"], "invalid_arguments", "{href}");
    }
    assert_eq!(error_of(&client.call("kiln", json!({"name": "kilns/4"})))["code"], "blocked");

    client.call("pot", json!({"href": "/pots/41/"}));
    client.call("kiln", json!({}));
    let sent = Vec::from_iter(backend.take().into_iter().map(|request| request.target));
    assert_eq!(sent, ["/pots/41/", "/v1/kilns/3"]);
}
