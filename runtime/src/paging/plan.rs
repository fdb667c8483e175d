//! Which of an operation's arguments turn its pages.

use mcpgen_catalog::{Location, Operation};
use serde_json::{Map, Value};

use super::{Paging, fold};
use crate::schema::Document;

/// Names as [`fold`] writes them, the surest first.
const CURSORS: &[&str] = &[
    "pagetoken",
    "nextpagetoken",
    "cursor",
    "startcursor",
    "nextcursor",
    "pagecursor",
    "nexttoken",
    "continuationtoken",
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

/// Arguments whose fields may turn pages.
const GROUPS: &[&str] = &["body", "page", "paging", "pagination"];

/// How one tool pages. It depends on no call, so it is worked out once.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub(super) cursor: Option<Slot>,
    pub(super) backward_cursor: Option<Slot>,
    pub(super) page: Option<Slot>,
    pub(super) offset: Option<Slot>,
    pub(super) size: Option<Slot>,
    /// What a next URL can set, by the name in its query.
    pub(super) query: Vec<(String, Slot)>,
    pub(super) next_cursor_field: Option<String>,
    pub(super) items_field: Option<String>,
}

/// An argument, or a field of one, that holds a number or a text.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Slot {
    path: Vec<String>,
    takes_integer: bool,
    takes_text: bool,
    takes_date: bool,
    pub default: Option<u64>,
    pub minimum: Option<u64>,
    maximum: Option<u64>,
    said_to_start_at_zero: bool,
}

impl Plan {
    /// `input` must lack the pinned arguments, which no next call can change.
    pub(crate) fn new(
        operation: &Operation,
        input: &Document,
        configured: Option<&Paging>,
    ) -> Option<Self> {
        let parameters = operation.binding.parameters();
        let parameter = |slot: &Slot| parameters.iter().find(|p| p.argument() == slot.path[0]);
        let mut slots = Vec::new();
        collect(input, input.root(), &[], &mut slots);
        slots.retain(|slot| parameter(slot).is_none_or(|p| p.location != Location::Path));

        let mut plan = Self::by_convention(&slots);
        if let Some(configured) = configured {
            plan.configure(configured, input);
        }
        let in_query = |slot: Slot| {
            let name = &parameter(&slot).filter(|p| p.location == Location::Query)?.name;
            let fields: String = slot.path[1..].iter().map(|field| format!("[{field}]")).collect();
            Some((format!("{name}{fields}"), slot))
        };
        slots.retain(|slot| {
            let name = slot.name();
            plan.positions().chain(&plan.size).any(|known| known == slot)
                || BOUNDS.iter().any(|bound| name.contains(bound))
        });
        plan.query = slots.into_iter().filter_map(in_query).collect();
        (plan.positions().next().is_some() || !plan.query.is_empty()).then_some(plan)
    }

    /// The arguments that say where a page starts.
    pub(super) fn positions(&self) -> impl Iterator<Item = &Slot> {
        [&self.cursor, &self.page, &self.offset].into_iter().flatten()
    }

    fn by_convention(slots: &[Slot]) -> Self {
        let find = |names: &[&str], fits: fn(&Slot) -> bool| {
            let named = |name| slots.iter().find(|slot| slot.name() == name && fits(slot));
            names.iter().copied().find_map(named).cloned()
        };
        let page = find(PAGES, |slot| slot.takes_integer);
        let offset = find(OFFSETS, |slot| slot.takes_integer && !slot.takes_text);
        let is_counted = page.is_some() || offset.is_some();
        let is_filter = |slot: &Slot| slot.name() == "after" && (slot.takes_date || is_counted);
        Self {
            // A page or an offset that takes text is a token by another name.
            cursor: (find(CURSORS, |_| true).filter(|slot| !is_filter(slot)))
                .or_else(|| find(&["page"], |slot| !slot.takes_integer))
                .or_else(|| find(&["offset"], |slot| slot.takes_text)),
            backward_cursor: find(BACKWARD_CURSORS, |_| true),
            page,
            offset,
            size: find(SIZES, |_| true),
            ..Self::default()
        }
    }

    fn configure(&mut self, paging: &Paging, input: &Document) {
        let slot = |path: &Option<String>| Slot::at(input, path.as_deref()?);
        if paging.cursor.is_some() || paging.page.is_some() || paging.offset.is_some() {
            (self.cursor, self.page) = (slot(&paging.cursor), slot(&paging.page));
            self.offset = slot(&paging.offset);
        }
        self.size = slot(&paging.size).or(self.size.take());
        self.next_cursor_field.clone_from(&paging.next_cursor);
        self.items_field.clone_from(&paging.items);
    }
}

fn collect(input: &Document, schema: &Value, path: &[String], slots: &mut Vec<Slot>) {
    for (name, property) in properties(input, schema) {
        let path = [path, std::slice::from_ref(name)].concat();
        if path.len() < 3 && GROUPS.contains(&fold(name).as_str()) {
            collect(input, property, &path, slots);
        }
        slots.extend(Slot::new(input, property, path));
    }
}

fn properties<'d>(
    input: &'d Document,
    schema: &'d Value,
) -> impl Iterator<Item = (&'d String, &'d Value)> {
    forms(input, schema).into_iter().filter_map(|form| form["properties"].as_object()).flatten()
}

/// A schema, with what it refers to and its alternatives.
fn forms<'d>(input: &'d Document, schema: &'d Value) -> Vec<&'d Value> {
    const MAX_FORMS: usize = 16;
    let mut forms = vec![schema];
    for index in 0..MAX_FORMS {
        let Some(&form) = forms.get(index) else { break };
        forms.extend(form["$ref"].as_str().and_then(|reference| input.resolve(reference)));
        forms.extend(form["anyOf"].as_array().into_iter().flatten());
    }
    forms
}

impl Slot {
    fn new(input: &Document, schema: &Value, path: Vec<String>) -> Option<Self> {
        let forms = forms(input, schema);
        let takes = |name: &str| {
            let listed =
                |types: &Value| types.as_array().is_some_and(|all| all.contains(&name.into()));
            forms.iter().any(|form| form["type"] == name || listed(&form["type"]))
        };
        let number = |keyword| forms.iter().find_map(|form| whole_number(&form[keyword]));
        let description = fold(schema["description"].as_str().unwrap_or_default());
        let slot = Self {
            path,
            takes_integer: takes("integer") || takes("number"),
            takes_text: takes("string") || forms.iter().all(|form| form.get("type").is_none()),
            takes_date: forms
                .iter()
                .any(|it| it["format"] == "date" || it["format"] == "date-time"),
            default: number("default"),
            minimum: number("minimum"),
            maximum: number("maximum"),
            said_to_start_at_zero: ["zerobased", "0based", "zeroindexed", "0indexed"]
                .iter()
                .any(|words| description.contains(words)),
        };
        (slot.takes_integer || slot.takes_text).then_some(slot)
    }

    /// The slot at a dotted path. An argument's own name may hold dots.
    pub(super) fn at(input: &Document, dotted: &str) -> Option<Self> {
        let (mut schema, mut rest, mut path) = (input.root(), dotted, Vec::new());
        while !rest.is_empty() {
            let step = |(name, property): (&String, _)| {
                Some((name.clone(), property, crate::shape::scan::after(rest, name)?))
            };
            let name;
            (name, schema, rest) = properties(input, schema).find_map(step)?;
            path.push(name);
        }
        Self::new(input, schema, path)
    }

    /// As [`fold`] writes it. `page.number` and `page[number]` are both `pagenumber`.
    pub(super) fn name(&self) -> String {
        let start = self.path.iter().position(|step| step == "page");
        let name = fold(&self.path[start.unwrap_or(self.path.len() - 1)..].concat());
        name.strip_prefix("pagination").filter(|&rest| rest != "token").unwrap_or(&name).to_owned()
    }

    /// The largest size of a page that the backend will not lower without saying so.
    pub(super) fn surely_allowed(&self) -> u64 {
        const USUAL: u64 = 25;
        self.maximum.unwrap_or(self.default.unwrap_or(0).max(USUAL)).max(1)
    }

    /// The number of the first page. Any sign of 0 counts: better to repeat a page than to skip one.
    pub(super) fn first(&self, given: Option<u64>) -> u64 {
        let stated = self.default.filter(|&first| first <= 1);
        let has_zero = self.said_to_start_at_zero || [self.minimum, given].contains(&Some(0));
        stated.unwrap_or(u64::from(!has_zero))
    }

    pub(super) fn get<'a>(&self, arguments: &'a Map<String, Value>) -> Option<&'a Value> {
        let (first, rest) = self.path.split_first()?;
        let value = rest.iter().try_fold(arguments.get(first)?, |value, name| value.get(name))?;
        (!value.is_null()).then_some(value)
    }

    pub(super) fn number(&self, arguments: &Map<String, Value>) -> Option<u64> {
        whole_number(self.get(arguments)?)
    }

    /// Stores a value in the type that the argument takes, if it can be had in it.
    pub(super) fn set(&self, arguments: &mut Map<String, Value>, text: &str) -> Option<()> {
        let number = text.parse::<serde_json::Number>().ok().filter(|n| n.to_string() == text);
        let value = match number {
            Some(number) if self.takes_integer => number.into(),
            _ => self.takes_text.then(|| text.into())?,
        };
        let (holder, name) = self.holder(arguments)?;
        holder.insert(name.clone(), value);
        Some(())
    }

    pub(super) fn clear(&self, arguments: &mut Map<String, Value>) {
        if self.get(arguments).is_some()
            && let Some((holder, name)) = self.holder(arguments)
        {
            holder.shift_remove(name);
        }
    }

    fn holder<'a>(
        &self,
        mut arguments: &'a mut Map<String, Value>,
    ) -> Option<(&'a mut Map<String, Value>, &String)> {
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
