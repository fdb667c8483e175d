//! Asks a GraphQL server for its schema.

use serde_json::{Value, json};
use url::Url;

use super::introspected;
use crate::source::error::{Problem, PullError};
use crate::source::fetch::FetchRequest;
use crate::source::load::{Loader, ProbeReply};
use crate::source::node::Document;

/// Where a site may have its endpoint, under the given URL.
const USUAL_PLACES: [&str; 3] = ["graphql", "api/graphql", "v1/graphql"];

const TURNED_OFF: &str = "this GraphQL server has introspection turned off; give its schema (SDL \
    or a saved introspection result) with --spec, and the server with --base-url";
const REFUSED: &str = "this GraphQL server refuses to describe itself; if it wants a credential, \
    set MCPGEN_PULL_TOKEN, and if introspection is off, give its schema (SDL or a saved \
    introspection result) with --spec, and the server with --base-url";

/// The URL, if its path says that it is a GraphQL endpoint.
pub(in crate::source) fn endpoint_of(url: &Url) -> Option<Url> {
    let last = url.path().trim_end_matches('/').rsplit('/').next()?;
    matches!(last, "graphql" | "graphql.json").then(|| url.clone())
}

pub(in crate::source) fn probe(loader: &Loader, url: &Url) -> Result<Document, PullError> {
    let is_named = endpoint_of(url).is_some();
    let mut failure = match introspect(loader, url, is_named) {
        Err(error) if !is_named && is_elsewhere(&error) => error,
        outcome => return outcome,
    };
    for place in USUAL_PLACES {
        let mut endpoint = url.clone();
        endpoint.set_path(&format!("{}/{place}", url.path().trim_end_matches('/')));
        match introspect(loader, &endpoint, false) {
            Err(error) if error.wants_credentials() && !failure.wants_credentials() => {
                failure = error;
            }
            Err(error) if is_elsewhere(&error) => {}
            outcome => return outcome,
        }
    }
    Err(failure)
}

/// Whether the reply shows no GraphQL server, so that one may be at another path.
fn is_elsewhere(error: &PullError) -> bool {
    matches!(error.problem, Problem::Status(_) | Problem::NotFrom(_))
}

/// Asks for everything. A server that refuses is asked for what every server has, and its answer
/// says how much more it can tell. So a passing fault never leads to a poorer lock.
fn introspect(loader: &Loader, url: &Url, is_named: bool) -> Result<Document, PullError> {
    let ask = |query: &str| {
        let body = json!({ "query": query });
        loader.ask(url, "", FetchRequest { body: Some(&body), ..FetchRequest::GET })
    };
    let mut asked = Question::NEWEST;
    let mut reply = ask(&asked.text())?;
    if whole_schema(&reply).is_none() && errors(&reply).is_some() && !is_turned_away(&reply) {
        asked = Question::OLDEST;
        reply = ask(&asked.text())?;
    }
    if let Some(better) = whole_schema(&reply).and_then(|schema| asked.improved_by(schema)) {
        reply = ask(&better.text())?;
    }
    if whole_schema(&reply).is_some() {
        return Ok(reply.document.found_at(url));
    }
    let said = errors(&reply).map(|errors| errors.to_string().to_lowercase()).unwrap_or_default();
    if said.contains("introspection") || said.contains("__schema") {
        return Err(Problem::Undescribed(TURNED_OFF).at(reply.document.name));
    }
    let may_be_graphql = (!said.is_empty() || reply.document.value.get("data").is_some())
        && !(is_turned_away(&reply) || reply.status.is_server_error());
    // Other APIs have `data` and `errors` too.
    if may_be_graphql
        && (is_named || ask("{ __typename }")?.document.value["data"]["__typename"].is_string())
    {
        return Err(Problem::Undescribed(REFUSED).at(reply.document.name));
    }
    Err(reply.not_from("a GraphQL server"))
}

fn errors(reply: &ProbeReply) -> Option<&Value> {
    let errors = reply.document.value.get("errors");
    errors.filter(|errors| errors.as_array().is_some_and(|all| !all.is_empty()))
}

/// Beside errors, a schema may lack anything.
fn whole_schema(reply: &ProbeReply) -> Option<&Value> {
    introspected(&reply.document.value).filter(|_| errors(reply).is_none())
}

/// Whether the status has nothing to do with the query.
fn is_turned_away(reply: &ProbeReply) -> bool {
    matches!(reply.status.as_u16(), 401 | 403 | 404 | 429 | 502..)
}

/// What an introspection query asks beyond the specification of 2018.
#[derive(Clone, Copy, PartialEq)]
struct Question {
    description: bool,
    deprecated_inputs: bool,
    one_of: bool,
    /// How many list and non-null marks a type may have. Many servers limit a query's depth.
    wrappers: usize,
}

impl Question {
    const NEWEST: Self =
        Self { description: true, deprecated_inputs: true, one_of: true, wrappers: 9 };
    const OLDEST: Self =
        Self { description: false, deprecated_inputs: false, one_of: false, wrappers: 7 };
    /// Enough for the deepest list that is read.
    const MOST_WRAPPERS: usize = 33;

    /// The question to ask next, if the answer to this one shows that there is more to know.
    fn improved_by(self, schema: &Value) -> Option<Self> {
        let named = |list: &'_ Value, name: &str| {
            list.as_array()?.iter().position(|item| item["name"] == name)
        };
        let has = |ty, field| {
            let types = &schema["types"];
            named(types, ty).and_then(|at| named(&types[at]["fields"], field)).is_some()
        };
        let better = Self {
            description: self.description || has("__Schema", "description"),
            deprecated_inputs: self.deprecated_inputs || has("__InputValue", "isDeprecated"),
            one_of: self.one_of || has("__Type", "isOneOf"),
            wrappers: if has_cut_type(schema) { Self::MOST_WRAPPERS } else { self.wrappers },
        };
        (better != self).then_some(better)
    }

    fn text(self) -> String {
        let when = |is_asked, text| if is_asked { text } else { "" };
        let description = when(self.description, "description");
        let all = when(self.deprecated_inputs, "(includeDeprecated: true)");
        let deprecation = when(self.deprecated_inputs, "isDeprecated deprecationReason");
        let one_of = when(self.one_of, "isOneOf");
        let wrapped = " ofType { kind name".repeat(self.wrappers) + &" }".repeat(self.wrappers);
        format!(
            "query IntrospectionQuery {{ __schema {{ {description} \
               queryType {{ name }} mutationType {{ name }} subscriptionType {{ name }} \
               directives {{ name locations args{all} {{ ...Input }} }} \
               types {{ kind name description {one_of} \
                 fields(includeDeprecated: true) {{ name description isDeprecated \
                   deprecationReason args{all} {{ ...Input }} type {{ ...Type }} }} \
                 inputFields{all} {{ ...Input }} interfaces {{ name }} possibleTypes {{ name }} \
                 enumValues(includeDeprecated: true) {{ name description isDeprecated \
                   deprecationReason }} }} }} }} \
             fragment Input on __InputValue {{ name description defaultValue {deprecation} \
               type {{ ...Type }} }} \
             fragment Type on __Type {{ kind name{wrapped} }}"
        )
    }
}

/// Whether some type has more marks than the query asked for.
fn has_cut_type(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_cut_type),
        Value::Object(members) => {
            let wraps = matches!(value["kind"].as_str(), Some("LIST" | "NON_NULL"));
            (wraps && value["ofType"].is_null()) || members.values().any(has_cut_type)
        }
        _ => false,
    }
}
