use mcpgen_catalog::Effect::{self, Destructive, Read, Write};

use super::{check, lower_text};

fn description(path: &str, item: &str) -> String {
    format!(
        "openapi: 3.1.0\npaths: {{'{path}': {{{item}}}}}\n\
         components: {{securitySchemes: {{o: {{type: oauth2}}}}}}"
    )
}

/// The effect of the path's GET, with the reason that its warning gives.
#[track_caller]
fn check_get(path: &str, item: &str, effect: Effect, reason: &str) {
    let pulled = lower_text(&description(path, item)).unwrap();
    let get = pulled.catalog.operations.iter().find(|it| it.binding.route().0 == "GET").unwrap();
    assert_eq!((get.effect, get.idempotent), (effect, effect == Read), "{item}");
    let warning = pulled.warnings.iter().find(|it| it.message.contains("counts as a write"));
    assert_eq!(warning.is_some(), effect != Read, "{item}");
    assert!(warning.is_none_or(|it| it.message.contains(reason)), "{item}: {warning:?}");
}

#[test]
fn a_get_is_a_write_when_its_own_words_say_so() {
    #[rustfmt::skip]
    let cases = [
        ("/a", "operationId: auth_revoke", Destructive, "name"),
        ("/a", "operationId: deletePadUsingGET", Destructive, "name"),
        ("/a", "operationId: setTextUsingGET", Write, "name"),
        ("/a", "operationId: updateContactList", Write, "name"),
        ("/a", "operationId: createToken, summary: Returns a token", Write, "name"),
        ("/a", "operationId: GET_PurgeQueue", Destructive, "name"),
        ("/#Action=DeleteQueue", "operationId: getRoot", Destructive, "name"),
        ("/jobs/{id}:cancel", "", Write, "name"),
        ("/users/{id}/delete", "operationId: getUsersIdDelete", Destructive, "path"),
        ("/a", "operationId: views_open, summary: Open a view", Write, "summary"),
        ("/a", "operationId: a, description: '<p> Modifies settings.</p>'", Write, "summary"),
        ("/a", "operationId: getTx, summary: Send transaction", Write, "summary"),
        ("/a", "operationId: vm_stop, summary: Stop VM", Write, "summary"),
        ("/a", "operationId: users_set_presence, summary: Set presence", Write, "summary"),
        ("/settings/update", "summary: Update settings", Write, "summary"),
        ("/jobs/{id}/stop", "operationId: get_jobs_id_stop, summary: Stop the job", Write, "summary"),
        ("/a", "operationId: flushCache", Write, "name"),
        ("/a", "operationId: dropTable", Destructive, "name"),
        ("/a", "operationId: cancelPlan, summary: Deletes the plan", Destructive, "summary"),
        ("/a", "operationId: a, security: [{o: ['steps:execute']}]", Write, "scope"),
        ("/a", "operationId: a, security: [{o: ['write:pots']}]", Write, "scope"),
    ];
    for (path, get, effect, reason) in cases {
        check_get(path, &format!("get: {{{get}}}"), effect, reason);
    }
}

#[test]
fn a_read_with_alarming_words_stays_a_read() {
    #[rustfmt::skip]
    let cases = [
        ("/a", "operationId: listDeleteMarkers"),
        ("/a", "operationId: repos/get-remove-token, summary: Get a token to delete a runner"),
        ("/a", "operationId: deleted_users, summary: Revoked and deleted users"),
        ("/a", "operationId: run_get"),
        ("/a", "operationId: ChangeOrders_QueryItem"),
        ("/a", "operationId: stages_user_delete_list"),
        ("/a", "operationId: update_history, summary: List updates"),
        ("/a", "operationId: orders, summary: Open orders"),
        ("/a", "operationId: clients_canDelete, summary: Check whether it can be deleted"),
        ("/a", "operationId: getReport, summary: Runs the report"),
        ("/archive", ""),
        ("/open-orders", "summary: Open orders"),
        ("/orders/open", "summary: Open orders"),
        ("/add_ons/{id}", "operationId: getAddOn, summary: Add-ons of an account"),
        ("/a", "operationId: merge_requests"),
        ("/a", "operationId: listRegisters, summary: Registers of a store"),
        ("/a", "operationId: repo_archive, summary: Archive of a repository"),
        ("/delete-requests", "operationId: a, summary: Lists them"),
        ("/#Action=GetQueueUrl", "operationId: GET_GetQueueUrl"),
        ("/a", "operationId: getDestroyStatus, security: [{o: ['pots:delete']}]"),
        ("/a", "operationId: a, security: [{o: ['pots:write']}, {o: ['pots:read']}]"),
        ("/a", "operationId: a, security: [{o: ['write:pots', 'read:pots']}]"),
        ("/a", "operationId: a, security: [{o: [pots.read_write]}]"),
        ("/a", "operationId: a, security: [{o: []}]"),
    ];
    for (path, get) in cases {
        check_get(path, &format!("get: {{{get}}}"), Read, "");
    }
    check_get("/a", "summary: Create and manage pots, get: {operationId: pots}", Read, "");
}

#[test]
fn a_get_is_a_write_when_a_post_is_its_twin() {
    #[rustfmt::skip]
    let cases = [
        ("GET_ReceiveMail", "Hands over mail", "POST_ReceiveMail", "Hands over mail", Write),
        ("connectGetPodExec", "connect GET requests", "connectPostPodExec", "connect POST requests", Write),
        ("GET_ListQueues", "Your queues", "POST_ListQueues", "Your queues", Read),
        ("format-query", "Format it", "format-query-post", "Format it", Read),
        ("getPots", "Pots", "postPots", "Pots", Read),
        ("pots_get", "All pots", "pots_post", "A new pot", Read),
        ("pots_get", "", "pots_post", "", Read),
    ];
    for (get, get_summary, post, post_summary, effect) in cases {
        let item = format!(
            "get: {{operationId: {get}, summary: '{get_summary}'}}, \
             post: {{operationId: {post}, summary: '{post_summary}'}}"
        );
        check_get("/a", &item, effect, "POST");
    }
    let twins = "get: {operationId: GET_A, summary: Returns it}, \
                 post: {operationId: POST_A, summary: Returns it}";
    check_get("/a", twins, Read, "");
    check_get("/#Action=ListQueues", twins, Read, "");
    let apart = twins.replace(", post:", "}, '/#Action=ReceiveMessage': {post:");
    check_get("/queue#Action=ReceiveMessage", &apart, Write, "POST");
    check_get("/#Action=PromoteReadReplica", twins, Write, "POST");
}

#[test]
fn a_stated_effect_overrules_the_words_without_a_warning() {
    let stated = description("/a", "get: {operationId: createUrl, x-mcp: {effect: read}}");
    check(&stated, &[("/operations/0/effect", "read"), ("/operations/0/idempotent", "true")], &[]);
}

#[test]
fn a_get_that_becomes_a_write_keeps_its_generated_code() {
    let get = "get: {operationId: deletePot, parameters: [{name: id, in: query}]}";
    let catalog = lower_text(&description("/a", get)).unwrap().catalog;
    let mut as_read = catalog.clone();
    as_read.operations[0].set_effect(Read);
    assert_eq!(catalog.operations[0].effect, Destructive);
    assert_eq!(crate::emit::generate(&catalog).files, crate::emit::generate(&as_read).files);
}

#[test]
fn a_put_that_creates_anew_is_not_idempotent() {
    for (path, put, is_idempotent) in [
        ("/invoices", "operationId: createInvoices", false),
        ("/invoices/{id}/history/", "summary: Adds a record", false),
        ("/invoices", "operationId: putInvoices, responses: {201: {}}", false),
        ("/invoices", "operationId: putInvoices, responses: {200: {}, 201: {}}", true),
        ("/settings", "operationId: updateSettings", true),
        ("/invoices/{id}", "operationId: createInvoice", true),
    ] {
        let pulled = lower_text(&description(path, &format!("put: {{{put}}}"))).unwrap();
        assert_eq!(pulled.catalog.operations[0].idempotent, is_idempotent, "{path} {put}");
    }
}

#[test]
fn a_post_is_a_likely_read_only_when_nothing_speaks_against_it() {
    #[rustfmt::skip]
    let cases = [
        ("/runs/filter", "operationId: read_flow_runs, summary: Read Flow Runs", true),
        ("/a", "operationId: documents_post, description: '<p>Lists documents.</p>'", true),
        ("/a", "operationId: query-post, summary: Evaluate a query", true),
        ("/a", "operationId: getListing, summary: Directory listing", true),
        ("/#Action=DescribeQueues", "", true),
        ("/a", "operationId: count_by_flow_run, summary: Count By Flow Run", true),
        ("/pots/search", "responses: {200: {}, 204: {}}", true),
        ("/a", "operationId: markAsRead, summary: Mark a thread as read", false),
        ("/a", "operationId: checks/create", false),
        ("/a", "operationId: resolveIncident, summary: Resolve an incident", false),
        ("/a", "operationId: validateDomain", false),
        ("/a", "operationId: getOrStartRun", false),
        ("/a", "operationId: user, summary: Finds or creates a user", false),
        ("/a", "operationId: system_create, summary: Get system information", false),
        ("/a", "operationId: getReport, summary: Runs the report", false),
        ("/a", "operationId: search_index, summary: Index a document", false),
        ("/a", "operationId: list_update", false),
        ("/a", "operationId: listAndPop", false),
        ("/a", "operationId: search_reindex", false),
        ("/a", "operationId: query_save, summary: Query save", false),
        ("/a", "operationId: getApiKey, summary: Get a new API key", false),
        ("/a", "operationId: getAccessToken", false),
        ("/a", "operationId: query, summary: Query with SQL", false),
        ("/a", "operationId: search, responses: {201: {}}", false),
        ("/a", "operationId: search, responses: {200: {}, 202: {}}", false),
        ("/a", "operationId: readAll, responses: {204: {}}", false),
        ("/pots/delete", "summary: Filter pots", false),
        ("/a", "operationId: search, security: [{o: ['pots:write']}]", false),
        ("/a", "operationId: search, x-mcp: {effect: write}", false),
    ];
    for (path, post, is_likely) in cases {
        let both = description(path, &format!("post: {{{post}}}, patch: {{{post}}}"));
        for operation in lower_text(&both).unwrap().catalog.operations {
            let wanted = (Write, false, is_likely && operation.binding.route().0 == "POST");
            let found = (operation.effect, operation.idempotent, operation.likely_read);
            assert_eq!(found, wanted, "{path} {post}");
        }
    }
}
