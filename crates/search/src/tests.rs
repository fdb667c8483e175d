use crate::*;

/// Name, title, and method with path.
const TOOLS: &[(&str, &str, &str)] = &[
    ("books_list", "List books", "GET /v1/books"),
    ("books_get", "Get a book", "GET /v1/books/{id}"),
    ("books_create", "Create a book", "POST /v1/books"),
    ("books_update", "Update a book", "PATCH /v1/books/{id}"),
    ("books_delete", "Delete a book", "DELETE /v1/books/{id}"),
    ("books_create_review", "Review a book", "POST /v1/books/{id}/reviews"),
    ("books_list_reviews_legacy", "", "GET /v1/books/{id}/ratings"),
    ("books_list_reviews_by_date", "", "GET /v1/books/{id}/reviews"),
    ("post_loans", "", "POST /v1/loans"),
    ("post_loans_loan", "", "POST /v1/loans/{loan}"),
    ("post_loans_loan_cancel", "", "POST /v1/loans/{loan}/cancel"),
    ("list_purchase_orders", "List purchase orders", "GET /v1/orders"),
    ("get_purchase_order", "Get a purchase order", "GET /v1/orders/{id}"),
    ("create_purchase_order", "Create a purchase order", "POST /v1/orders"),
    ("delete_purchase_order", "Delete a purchase order", "DELETE /v1/orders/{id}"),
    ("set_purchase_order_state", "Set a purchase order's state", "PUT /v1/orders/{id}/state"),
    ("create_subscription", "", "POST /v1/subscriptions"),
    ("get_organization", "", "GET /v1/organization"),
    ("enable_webhook", "", "PUT /v1/webhooks/{id}/enabled"),
    ("disable_webhook", "", "DELETE /v1/webhooks/{id}/enabled"),
    ("read_fine", "Read Fine", "GET /v1/fines/{id}"),
    ("read_fines", "Read Fines", "POST /v1/fines/filter"),
    ("printLabel", "打印标签", " "),
];

fn values(tool: &str) -> Vec<String> {
    let takes_states = ["set_purchase_order_state", "list_purchase_orders"].contains(&tool);
    ["OPEN", "CANCELLED", "SHIPPED"].into_iter().filter(|_| takes_states).map(Into::into).collect()
}

fn candidates() -> impl Iterator<Item = Candidate<'static>> {
    TOOLS.iter().map(|&(name, title, route)| {
        let (method, path) = route.split_once(' ').unwrap();
        let effect = if method == "GET" { Effect::Read } else { Effect::Write };
        Candidate { name, title, description: "", tags: &[], method, path, effect }
    })
}

fn search(query: &str, admit: &dyn Fn(usize) -> bool) -> Vec<&'static str> {
    let index = Index::new(candidates().map(|tool| (tool, values(tool.name))));
    index.search(query, 5, admit).into_iter().map(|at| TOOLS[at].0).collect()
}

#[test]
fn the_right_tool_comes_first() {
    for (query, tool) in [
        ("add a book", "books_create"),
        ("how do I remove a book", "books_delete"),
        ("show a book", "books_get"),
        ("show the books", "books_list"),
        ("which books are there", "books_list"),
        ("purchase order", "get_purchase_order"),
        ("book edit", "books_update"),
        ("write a review of a book", "books_create_review"),
        ("reviews of a book", "books_list_reviews_by_date"),
        ("list fines", "read_fines"),
        ("make a loan", "post_loans"),
        ("change a loan", "post_loans_loan"),
        ("abort a loan", "post_loans_loan_cancel"),
        ("create a PO", "create_purchase_order"),
        ("cancel purchase order", "set_purchase_order_state"),
        ("ship a purchase order", "set_purchase_order_state"),
        ("open a purchase order", "create_purchase_order"),
        ("show cancelled orders", "list_purchase_orders"),
        ("subscribe", "create_subscription"),
        ("org", "get_organization"),
        ("organizaton", "get_organization"),
        ("turn off a web hook", "disable_webhook"),
        ("books_list_reviews_legacy", "books_list_reviews_legacy"),
        ("print labels", "printLabel"),
        ("标签", "printLabel"),
    ] {
        assert_eq!(search(query, &|_| true).first(), Some(&tool), "{query}");
    }
}

#[test]
fn an_article_changes_nothing() {
    for (verb, object) in [("review", "book"), ("cancel", "loan"), ("ship", "purchase order")] {
        let found = search(&format!("{verb} a {object}"), &|_| true);
        assert!(found.len() > 1);
        assert_eq!(search(&format!("{verb} {object}"), &|_| true), found);
    }
}

#[test]
fn a_long_request_is_ranked_by_what_it_is_about() {
    let tools = [
        ("my_profile", "Shows who is signed in."),
        ("search", "Searches the web for pages."),
        ("harbour", "Tide tables and berths for sailing boats."),
    ];
    let base = candidates().last().unwrap();
    let described =
        |(name, description)| (Candidate { name, title: "", description, ..base }, Vec::new());
    let index = Index::new(tools.map(described).into_iter());
    let query = "I'm looking for a berth, as I sail my boat on Sunday. Can you tell me the tides?";
    assert_eq!(index.search(query, 1, &|_| true), [2]);
}

#[test]
fn a_required_word_must_be_in_the_name() {
    assert_eq!(search("+reviews create book", &|_| true).len(), 3);
    assert_eq!(search("+scrip", &|_| true), ["create_subscription"]);
    assert!(search("+shelf book", &|_| true).is_empty());
}

#[test]
fn tools_that_are_not_admitted_take_no_place() {
    let found = search("book", &|at| at > 2);
    assert_eq!(found.len(), 5);
    assert!(TOOLS[..3].iter().all(|tool| !found.contains(&tool.0)));
    assert!(search("books_get", &|_| false).is_empty());
}

#[test]
fn unrelated_words_find_nothing() {
    for query in ["zeppelin", "the of", "", "+", "…"] {
        assert!(search(query, &|_| true).is_empty(), "{query}");
    }
}

#[test]
fn any_text_can_be_indexed_and_sought() {
    let pieces =
        ["a", "s", "ing", "É", "ß", "İ", "本", "_", " ", "+", "/", "{", "post_", "y", "ee"];
    let mut rng = fastrand::Rng::with_seed(6);
    for _ in 0..300 {
        let text: String = (0..rng.usize(..8)).map(|_| rng.choice(pieces).unwrap()).collect();
        let tool =
            Candidate { name: &text, title: &text, path: &text, ..candidates().last().unwrap() };
        let found =
            Index::new([(tool, vec![text.clone()])].into_iter()).search(&text, 5, &|_| true);
        assert!(found.len() <= 1 && areas([tool].into_iter(), 9).len() <= 9, "{text}");
    }
}

#[test]
fn words_split_where_names_join_them() {
    let words: Vec<_> = split("getHTTPProxy listIDs v2_items").collect();
    assert_eq!(words, ["get", "HTTP", "Proxy", "list", "IDs", "v2", "items"]);
}

#[test]
fn forms_of_a_word_share_a_stem() {
    for forms in [
        "merge merges merged merging",
        "policy policies",
        "status statuses",
        "star starred",
        "vm vms",
    ] {
        let stems: Vec<_> = forms.split(' ').map(stem).collect();
        assert!(stems.iter().all(|other| *other == stems[0]), "{stems:?}");
    }
    assert!(stem("settings") != stem("set") && stem("news") != stem("new"));
}

#[test]
fn areas_come_from_tags_paths_or_names() {
    assert_eq!(areas(candidates(), 30), "books, orders, loans, fines");
    let tags = [["Lending".to_owned()], ["Stock".to_owned()]];
    let tagged = candidates()
        .enumerate()
        .map(|(at, tool)| Candidate { tags: &tags[usize::from(at > 2)], ..tool });
    assert_eq!(areas(tagged, 100), "Stock, Lending");
    let unrouted = candidates().map(|tool| Candidate { path: "", ..tool });
    assert_eq!(areas(unrouted, 22), "books, purchase, loans");
    assert_eq!(areas([].into_iter(), 100), "");
}
