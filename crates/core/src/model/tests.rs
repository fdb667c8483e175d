use std::cell::Cell;
use std::collections::BTreeMap;

use mcpgen_macros::Model;
use serde_json::{Map, Number, Value, json};

use crate::{DecodeError, File, Maybe, Model};

#[derive(Debug, PartialEq, Model)]
struct Issue {
    #[model(rename = "issueId")]
    id: u64,
    #[model(required)]
    parent: Option<Box<Issue>>,
    labels: Option<Vec<Label>>,
    assignee: Maybe<String>,
    weight: Option<Number>,
    span: Option<(i64, String)>,
    votes: Option<BTreeMap<String, Option<i128>>>,
    attachment: Option<File>,
    r#type: Option<Value>,
    #[model(extra)]
    extra: Map<String, Value>,
}

#[derive(Debug, PartialEq, Model)]
enum Label {
    #[model(rename = "*")]
    Any,
    #[model(json = "-1")]
    Minus1,
    Id(i64),
    Ratio(Number),
    Named(Named),
    Painted(Painted),
}

#[derive(Debug, PartialEq, Model)]
struct Named {
    name: Option<String>,
}

#[derive(Debug, PartialEq, Model)]
struct Painted {
    name: Maybe<String>,
    color: Option<Color>,
    #[model(extra)]
    extra: BTreeMap<String, i64>,
}

#[derive(Debug, PartialEq, Model)]
enum Color {
    #[model(rename = "red")]
    Red,
    #[model(json = "[0, 1]")]
    Pair,
}

#[derive(Debug, PartialEq, Model)]
#[model(lenient)]
struct Reply {
    items: Vec<i64>,
    count: Option<i64>,
    state: State,
    #[model(extra)]
    extra: Map<String, Value>,
}

#[derive(Debug, PartialEq, Model)]
enum State {
    #[model(rename = "open")]
    Open,
    #[model(other)]
    Other(String),
}

fn any_label(rng: &mut fastrand::Rng) -> Value {
    let forms = [
        json!("*"),
        json!(-1),
        json!(rng.i64(..)),
        json!(rng.u64(..)),
        json!(f64::from(rng.u8(..))),
        json!({}),
        json!({"name": "bug"}),
        json!({"name": null}),
        json!({"name": "bug", "color": [0, 1]}),
        json!({"name": "bug", "order": rng.i64(..)}),
    ];
    rng.choice(forms).unwrap()
}

fn any_issue(rng: &mut fastrand::Rng) -> Value {
    let parent = if rng.bool() { any_issue(rng) } else { Value::Null };
    let mut issue = json!({"issueId": rng.u64(..), "parent": parent});
    let form = if rng.bool() { "base64" } else { "text" };
    let optional = [
        ("labels", (0..rng.usize(..4)).map(|_| any_label(rng)).collect()),
        ("assignee", json!(rng.bool().then_some("ann"))),
        ("weight", if rng.bool() { json!(2) } else { json!(2.0) }),
        ("span", json!([rng.i64(..), ""])),
        ("votes", json!({"up": u64::MAX, "down": i64::MIN, "none": null})),
        ("attachment", json!({form: "", "filename": "a"})),
        ("type", json!(rng.bool().then_some([1]))),
        ("undeclared", json!(rng.bool().then_some(0.5))),
    ];
    for (key, value) in optional.into_iter().filter(|_| rng.bool()) {
        issue[key] = value;
    }
    issue
}

#[test]
fn valid_input_survives_the_codec_and_serde() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let sent = any_issue(&mut rng);
        assert_eq!(Issue::from_json(&sent).unwrap().to_json(), sent);
        let through_serde: Issue = serde_json::from_str(&sent.to_string()).unwrap();
        assert_eq!(serde_json::to_value(through_serde).unwrap(), sent);
    }
}

#[test]
fn a_union_takes_the_variant_that_recognizes_most() {
    #[derive(Model)]
    enum Loose {
        Anything(Map<String, Value>),
        Named(Named),
    }
    assert!(matches!(Loose::from_json(&json!({"name": "a"})), Ok(Loose::Named(_))));
    assert!(matches!(Loose::from_json(&json!({"name": "a", "b": 1})), Ok(Loose::Anything(_))));
    assert_eq!(Label::from_json(&json!(3)), Ok(Label::Id(3)));
    assert_eq!(Label::from_json(&json!({})), Ok(Label::Named(Named { name: None })));
}

thread_local!(static VISITS: Cell<usize> = const { Cell::new(0) });

struct Counted;

impl Model for Counted {
    fn from_json(_: &Value) -> Result<Self, DecodeError> {
        VISITS.set(VISITS.get() + 1);
        Ok(Self)
    }

    fn to_json(&self) -> Value {
        json!(0)
    }
}

#[test]
fn a_recursive_union_is_decided_once_for_each_value() {
    #[derive(Model)]
    enum Tree {
        Left(Branch),
        Right(Branch),
        Itself(Box<Tree>),
    }
    #[derive(Model)]
    struct Branch {
        visit: Counted,
        child: Option<Box<Tree>>,
    }
    const DEPTH: usize = 16;
    for (leaf, valid) in [(json!({"visit": 0}), true), (json!(false), false)] {
        let tree = (0..DEPTH).fold(leaf, |child, _| json!({"visit": 0, "child": child}));
        VISITS.set(0);
        assert_eq!(Tree::from_json(&tree).ok().map(|t| t.to_json()), valid.then_some(tree));
        assert!(VISITS.get() < 2 * DEPTH * DEPTH, "{} visits", VISITS.get());
    }
}

#[test]
fn an_error_gives_the_path_and_not_the_value() {
    let message = |value: Value| Issue::from_json(&value).unwrap_err().to_string();
    assert_eq!(message(json!("secret")), "expected an object, found a string");
    assert_eq!(message(json!({"issueId": 1})), "parent: a required field is missing");
    assert_eq!(
        message(json!({"issueId": -1})),
        "issueId: expected an integer from 0 to 18446744073709551615"
    );
    assert_eq!(
        message(
            json!({"issueId": 1, "parent": {"issueId": 2, "parent": null, "labels": [1, "x"]}})
        ),
        "parent.labels[1]: expected a form of Label, found a string"
    );
    let unlisted = Color::from_json(&json!("blue")).unwrap_err();
    assert_eq!(unlisted.to_string(), r#"expected one of "red", [0,1]"#);
}

#[test]
fn a_whole_float_is_an_integer() {
    assert_eq!(i64::from_json(&json!(3.0)), Ok(3));
    assert_eq!(Color::from_json(&json!([0.0, 1.0])), Ok(Color::Pair));
    assert!(i64::from_json(&json!(3.5)).is_err());
    assert!(i64::from_json(&json!(1e18)).is_err());
}

#[test]
fn null_where_it_is_not_allowed_means_absent() {
    assert_eq!(Named::from_json(&json!({"name": null})).unwrap().to_json(), json!({}));
}

#[test]
fn a_lenient_type_makes_the_best_of_a_broken_reply() {
    let reply = Reply::from_json(&json!({"items": null, "count": "7", "state": "new"})).unwrap();
    assert_eq!((reply.count, reply.state.to_string()), (None, "new".to_owned()));
    assert_eq!(reply.to_json(), json!({"items": [], "count": "7", "state": "new"}));
    assert!(Reply::from_json(&json!({"items": []})).is_err());
    assert!(Named::from_json(&json!({"name": 7})).is_err());
}

#[test]
fn a_field_wins_over_an_extra_key_of_its_name() {
    let extra = BTreeMap::from([("name".to_owned(), 1)]);
    assert_eq!(Painted { name: Maybe::Null, color: None, extra }.to_json(), json!({"name": null}));
}

#[test]
fn a_newtype_is_its_content() {
    #[derive(Model)]
    struct Nest(Vec<Nest>);
    assert_eq!(Nest::from_json(&json!([[], [[]]])).unwrap().to_json(), json!([[], [[]]]));
}
