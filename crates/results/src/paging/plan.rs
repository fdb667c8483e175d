//! Which of an operation's arguments turn its pages.

use mcpgen_catalog::spelling::fold;
use mcpgen_catalog::{Location, Operation, Schema};
use mcpgen_core::json_text::scan;
use mcpgen_core::pins::LooseName;
use mcpgen_rules::Paging;
use mcpgen_schema::Document;
use serde_json::{Map, Value};

use super::Arguments;
use super::relay::Relay;

// Names of arguments as `fold` writes them. Where a tool has several, the earliest here is taken.
const CURSORS: &[&str] = &[
    "pagetoken",
    "nextpagetoken",
    "cursor",
    "startcursor",
    "nextcursor",
    "pagecursor",
    "nexttoken",
    "continuationtoken",
    "continuation",
    "xmscontinuation",
    "xmscontinuationtoken",
    "paginationtoken",
    "skiptoken",
    "continue",
    "marker",
    "startingafter",
    "pageafter",
    "afterid",
    "after",
];
const BACKWARD_CURSORS: &[&str] = &["endingbefore", "pagebefore", "beforeid", "before"];
const PAGES: &[&str] = &["page", "pagenumber", "pagenum", "pageno", "pageindex"];
const OFFSETS: &[&str] = &["offset", "pageoffset", "skip", "startat"];
const SIZES: &[&str] = &[
    "perpage",
    "pagesize",
    "limit",
    "pagelimit",
    "maxresults",
    "maxpagesize",
    "maximumpagesize",
    "itemsperpage",
    "hitsperpage",
    "pagelen",
    "maxitems",
    "size",
    "top",
    "take",
    "first",
    "count",
];

/// Parts of the names of other arguments that a next URL may move, as in `since` or `max_id`. The
/// rest are never taken from a URL: it repeats filters in its own spelling, and may hold a key.
const BOUNDS: &[&str] = &[
    "since", "until", "after", "before", "start", "from", "last", "next", "maxid", "minid",
    "cursor",
];

/// Objects among the arguments whose fields may be paging arguments.
const GROUPS: &[&str] = &["body", "page", "paging", "pagination"];

/// How one tool pages. It depends on no call, so it is worked out once.
#[derive(Debug, Default)]
pub struct PagingPlan {
    pub(super) cursor: Option<PagingArgument>,
    pub(super) backward_cursor: Option<PagingArgument>,
    pub(super) page: Option<PagingArgument>,
    pub(super) offset: Option<PagingArgument>,
    pub(super) size: Option<PagingArgument>,
    /// What a next URL can set, by the name in its query.
    pub(super) query: Vec<(String, PagingArgument)>,
    /// The names that an HTTP request may have without a link's token, pinned ones included.
    pub(super) declared: Option<Vec<LooseName>>,
    /// Whether the description says that its replies have a next link.
    pub(super) is_linked: bool,
    /// Whether it holds only for calls that give a size, since the tool runs any function.
    pub(super) needs_size: bool,
    pub(super) next_cursor_field: Option<String>,
    pub(super) items_field: Option<String>,
    /// Takes the place of all the above.
    pub(super) relay: Option<Relay>,
}

/// An argument, or a field of one, that holds a number or a text.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct PagingArgument {
    path: Vec<String>,
    takes_integer: bool,
    takes_text: bool,
    takes_date: bool,
    pub default: Option<u64>,
    pub minimum: Option<u64>,
    maximum: Option<u64>,
    said_to_start_at_zero: bool,
}

impl PagingPlan {
    /// `input` must lack the pinned arguments, which no next call can change.
    pub fn new(
        operation: &Operation,
        input: &Document,
        configured: Option<&Paging>,
    ) -> Option<Self> {
        let connection = operation.binding.graphql().and_then(|it| it.connection.as_ref());
        if let Some(connection) = connection.filter(|_| configured.is_none()) {
            let offset = Self::by_convention(&candidates(input, input.root(), &[])).offset;
            let relay = Some(Relay::new(connection, input, offset));
            return Some(Self { relay, ..Self::default() });
        }
        let parameters = operation.binding.parameters();
        let parameter = |argument: &PagingArgument| {
            parameters.iter().find(|p| p.argument() == argument.path[0])
        };
        let mut candidates = candidates(input, input.root(), &[]);
        candidates
            .retain(|argument| parameter(argument).is_none_or(|p| p.location != Location::Path));

        let mut plan = Self::by_convention(&candidates);
        plan.adopt_pagination_opts(input);
        if let Some(route) = operation.binding.http() {
            let fixed = route.path.split_once('?').map_or("", |(_, query)| query);
            let fixed = form_urlencoded::parse(fixed.as_bytes()).map(|(name, _)| name);
            let names = parameters.iter().map(|it| it.name.as_str().into()).chain(fixed);
            plan.declared = Some(names.map(|name| LooseName::new([name])).collect());
            plan.is_linked = route.next_link;
        }
        if let Some(configured) = configured {
            plan.configure(configured, input);
        }
        let in_query = |argument: PagingArgument| {
            let name = &parameter(&argument).filter(|p| p.location == Location::Query)?.name;
            let fields: String =
                argument.path[1..].iter().map(|field| format!("[{field}]")).collect();
            Some((format!("{name}{fields}"), argument))
        };
        candidates.retain(|argument| {
            let name = argument.name();
            plan.positions().chain(&plan.size).any(|known| known == argument)
                || BOUNDS.iter().any(|bound| name.contains(bound))
        });
        plan.query = candidates.into_iter().filter_map(in_query).collect();
        // Any reply over HTTP may have a total or a link.
        (plan.positions().next().is_some() || plan.declared.is_some()).then_some(plan)
    }

    /// Whether the description gives reason to expect links with a token that it does not declare.
    pub fn expects_tokens(operation: &Operation) -> bool {
        let is_odata = operation.binding.parameters().iter().any(|it| it.name == "$top");
        is_odata || operation.binding.http().is_some_and(|route| route.next_link)
    }

    pub(super) fn is_position(&self, argument: &PagingArgument) -> bool {
        self.positions().any(|position| position == argument)
    }

    /// Makes a call start at a cursor. A connection counts an offset from its cursor, so one that
    /// stayed would skip rows on every page.
    pub(super) fn start_at(
        &self,
        argument: &PagingArgument,
        cursor: &str,
        arguments: &mut Arguments,
    ) -> Option<()> {
        self.relay.iter().flat_map(|it| &it.offset).for_each(|offset| offset.clear(arguments));
        argument.set(arguments, cursor)
    }

    /// The arguments that say where a page starts.
    pub(super) fn positions(&self) -> impl Iterator<Item = &PagingArgument> {
        [&self.cursor, &self.page, &self.offset].into_iter().flatten()
    }

    fn by_convention(candidates: &[PagingArgument]) -> Self {
        let find = |names: &[&str], fits: fn(&PagingArgument) -> bool| {
            let named =
                |name| candidates.iter().find(|argument| argument.name() == name && fits(argument));
            names.iter().copied().find_map(named).cloned()
        };
        let page = find(PAGES, |argument| argument.takes_integer);
        let offset = find(OFFSETS, |argument| argument.takes_integer && !argument.takes_text);
        let is_counted = page.is_some() || offset.is_some();
        let is_filter = |argument: &PagingArgument| {
            argument.name() == "after" && (argument.takes_date || is_counted)
        };
        Self {
            // A page or an offset that takes text is a token by another name.
            cursor: (find(CURSORS, |_| true).filter(|argument| !is_filter(argument)))
                .or_else(|| find(&["page"], |argument| !argument.takes_integer))
                .or_else(|| find(&["offset"], |argument| argument.takes_text)),
            backward_cursor: find(BACKWARD_CURSORS, |_| true),
            page,
            offset,
            size: find(SIZES, |_| true),
            ..Self::default()
        }
    }

    fn configure(&mut self, paging: &Paging, input: &Document) {
        let argument = |path: &Option<String>| PagingArgument::at(input, path.as_deref()?);
        if paging.cursor.is_some() || paging.page.is_some() || paging.offset.is_some() {
            (self.cursor, self.page) = (argument(&paging.cursor), argument(&paging.page));
            self.offset = argument(&paging.offset);
        }
        self.size = argument(&paging.size).or(self.size.take());
        self.next_cursor_field.clone_from(&paging.next_cursor);
        self.items_field.clone_from(&paging.items);
    }
}

/// The properties that take a number or a text, also inside those that are [`GROUPS`].
fn candidates(input: &Document, schema: &Value, path: &[String]) -> Vec<PagingArgument> {
    let mut found = Vec::new();
    for (name, property) in properties(input, schema) {
        let path = [path, std::slice::from_ref(name)].concat();
        if path.len() < 3 && GROUPS.contains(&fold(name).as_str()) {
            found.extend(candidates(input, property, &path));
        }
        found.extend(PagingArgument::new(input, property, path));
    }
    found
}

pub(super) fn properties<'d>(
    input: &'d Document,
    schema: &'d Value,
) -> impl Iterator<Item = (&'d String, &'d Value)> {
    forms(input, schema).into_iter().filter_map(|form| form["properties"].as_object()).flatten()
}

/// A schema, with what it refers to and its alternatives.
fn forms<'d>(input: &'d Document, schema: &'d Value) -> Vec<&'d Value> {
    const MAX_FORMS: usize = 64;
    input.forms(&[schema], &["anyOf"]).take(MAX_FORMS).collect()
}

impl PagingArgument {
    fn new(input: &Document, schema: &Value, path: Vec<String>) -> Option<Self> {
        let forms = forms(input, schema);
        let takes = |name| forms.iter().any(|form| Schema::has_type(form, name));
        let has_format = |name: &str| forms.iter().any(|form| form["format"] == name);
        let number = |keyword| forms.iter().find_map(|form| whole_number(&form[keyword]));
        let description = fold(schema["description"].as_str().unwrap_or_default());
        let argument = Self {
            path,
            takes_integer: takes("integer") || takes("number"),
            takes_text: takes("string") || forms.iter().all(|form| form.get("type").is_none()),
            takes_date: has_format("date") || has_format("date-time"),
            default: number("default"),
            minimum: number("minimum"),
            maximum: number("maximum"),
            said_to_start_at_zero: ["zerobased", "0based", "zeroindexed", "0indexed"]
                .iter()
                .any(|words| description.contains(words)),
        };
        (argument.takes_integer || argument.takes_text).then_some(argument)
    }

    /// An argument that no schema describes. Without `takes_integer`, it takes text.
    pub(super) fn assumed(path: &[&str], takes_integer: bool) -> Self {
        let path = path.iter().map(|&step| step.to_owned()).collect();
        Self { path, takes_integer, takes_text: !takes_integer, ..Self::default() }
    }

    /// The argument at a dotted path. An argument's own name may hold dots.
    pub(super) fn at(input: &Document, dotted: &str) -> Option<Self> {
        let (mut schema, mut rest, mut path) = (input.root(), dotted, Vec::new());
        while !rest.is_empty() {
            let step = |(name, property): (&String, _)| {
                Some((name.clone(), property, scan::after(rest, name)?))
            };
            let name;
            (name, schema, rest) = properties(input, schema).find_map(step)?;
            path.push(name);
        }
        Self::new(input, schema, path)
    }

    /// Its name as [`fold`] writes it. `page.number` and `page[number]` are both `pagenumber`.
    pub(super) fn name(&self) -> String {
        let start = self.path.iter().position(|step| step == "page");
        let name = fold(&self.path[start.unwrap_or(self.path.len() - 1)..].concat());
        name.strip_prefix("pagination").filter(|&rest| rest != "token").unwrap_or(&name).to_owned()
    }

    /// Whether it filters by time, and so says nothing of where a page starts.
    pub(super) fn is_date(&self) -> bool {
        self.takes_date || self.name().ends_with("date")
    }

    /// The largest page size that the backend is sure not to lower silently.
    pub(super) fn surely_allowed(&self) -> u64 {
        const USUAL: u64 = 25;
        self.maximum.unwrap_or(self.default.unwrap_or(0).max(USUAL)).max(1)
    }

    /// The number of the first page. It is 0 if anything suggests so, since it is better to repeat
    /// a page than to skip one.
    pub(super) fn first(&self, given: Option<u64>) -> u64 {
        let stated = self.default.filter(|&first| first <= 1);
        let has_zero = self.said_to_start_at_zero || [self.minimum, given].contains(&Some(0));
        stated.unwrap_or(u64::from(!has_zero))
    }

    pub(super) fn get<'a>(&self, arguments: &'a Arguments) -> Option<&'a Value> {
        let (first, rest) = self.path.split_first()?;
        let value = rest.iter().try_fold(arguments.get(first)?, |value, name| value.get(name))?;
        (!value.is_null()).then_some(value)
    }

    pub(super) fn number(&self, arguments: &Arguments) -> Option<u64> {
        whole_number(self.get(arguments)?)
    }

    /// Sets the argument, as a number or as text. Fails if it takes only numbers and this is none.
    pub(super) fn set(&self, arguments: &mut Arguments, text: &str) -> Option<()> {
        let number = text.parse::<serde_json::Number>().ok().filter(|n| n.to_string() == text);
        let value = match number {
            Some(number) if self.takes_integer => number.into(),
            _ => self.takes_text.then(|| text.into())?,
        };
        let (holder, name) = self.holder(arguments)?;
        holder.insert(name.clone(), value);
        Some(())
    }

    pub(super) fn clear(&self, arguments: &mut Arguments) {
        if self.get(arguments).is_some()
            && let Some((holder, name)) = self.holder(arguments)
        {
            holder.shift_remove(name);
        }
    }

    fn holder<'a>(&self, mut arguments: &'a mut Arguments) -> Option<(&'a mut Arguments, &String)> {
        let (name, parents) = self.path.split_last()?;
        for parent in parents {
            let value = arguments.entry(parent).or_insert(Value::Null);
            if value.is_null() {
                *value = Map::new().into();
            }
            arguments = value.as_object_mut()?;
        }
        Some((arguments, name))
    }
}

fn whole_number(value: &Value) -> Option<u64> {
    let from_float = || value.as_f64().filter(|n| *n >= 0.0 && n.fract() == 0.0).map(|n| n as u64);
    value.as_u64().or_else(from_float).or_else(|| value.as_str()?.parse().ok())
}
