//! The syntax of a selection: fields, aliases, literal arguments and inline fragments.

use mcpgen_core::json_text::{long_numbers, string_end};
use mcpgen_core::text::{Length, head};
use serde_json::Value;

const MAX_NAME_BYTES: usize = 200;

/// One entry of a selection. `F` is a field as it was written, or once it has been checked.
#[derive(Debug, Clone)]
pub(crate) enum Item<F> {
    Field(F),
    Fragment { on: String, items: Vec<Item<F>> },
}

#[derive(Debug, Clone)]
pub(crate) struct Field<'t> {
    /// Its key in the result: its alias, or else its name.
    pub key: &'t str,
    pub name: &'t str,
    pub(super) arguments: Members<'t>,
    pub items: Vec<Item<Field<'t>>>,
}

pub(super) type Members<'t> = Vec<(&'t str, Literal<'t>)>;

#[derive(Debug, Clone)]
pub(super) enum Literal<'t> {
    Null,
    Boolean(bool),
    /// It may be a long number.
    Number(Value),
    Text(String),
    /// The value of an enum.
    Word(&'t str),
    List(Vec<Literal<'t>>),
    Object(Members<'t>),
}

#[derive(Clone, Copy)]
pub(super) struct Limits {
    bytes: usize,
    /// Of braces and brackets.
    depth: usize,
    fields: usize,
}

impl Limits {
    pub(super) const CALLER: Self = Self { bytes: 16 << 10, depth: 16, fields: 500 };
    /// For what a pull has written.
    pub(super) const STORED: Self = Self { bytes: usize::MAX, depth: 128, fields: usize::MAX };
}

impl<'t> Field<'t> {
    pub(super) fn named(name: &'t str) -> Self {
        Self { key: name, name, arguments: Vec::new(), items: Vec::new() }
    }
}

impl<F> Item<F> {
    /// The fields that fill one object of the result, be they in fragments or not.
    pub(crate) fn fields(items: &[Self]) -> Vec<&F> {
        let fields = items.iter().flat_map(|item| match item {
            Self::Field(field) => vec![field],
            Self::Fragment { items, .. } => Self::fields(items),
        });
        fields.collect()
    }
}

type Parsed<T> = Result<T, String>;

/// Reads a whole text as one selection, with or without its outer braces.
pub(super) fn selection(text: &str, limits: Limits) -> Parsed<Vec<Item<Field<'_>>>> {
    if text.len() > limits.bytes {
        return Err(format!("it has over {} bytes; select less", limits.bytes));
    }
    let mut parser = Parser { rest: text, limits, depth: 0, fields: 0 };
    let items = if parser.is_at("{") { parser.braced()? } else { parser.items()? };
    match parser.skip().is_empty() {
        true => Ok(items),
        false => Err(parser.expected("the end of the selection")),
    }
}

struct Parser<'t> {
    rest: &'t str,
    limits: Limits,
    depth: usize,
    fields: usize,
}

impl<'t> Parser<'t> {
    fn items(&mut self) -> Parsed<Vec<Item<Field<'t>>>> {
        let mut items = Vec::new();
        while items.is_empty() || !(self.is_at("}") || self.rest.is_empty()) {
            if !self.eat("...") {
                items.push(Item::Field(self.field()?));
            } else if self.is_at("{") {
                items.extend(self.braced()?);
            } else if self.name("`on`")? == "on" {
                let on = self.name("the name of a type")?.to_owned();
                items.push(Item::Fragment { on, items: self.braced()? });
            } else {
                return Err("it has no named fragments; write `... on Type { field }`".into());
            }
        }
        Ok(items)
    }

    fn braced(&mut self) -> Parsed<Vec<Item<Field<'t>>>> {
        self.inside("{", "}", Self::items)
    }

    fn field(&mut self) -> Parsed<Field<'t>> {
        self.fields += 1;
        if self.fields > self.limits.fields {
            return Err(format!("it has over {} fields; select less", self.limits.fields));
        }
        let mut field = Field::named(self.name("a field")?);
        if self.eat(":") {
            field.name = self.name("a field")?;
        }
        if self.is_at("(") {
            field.arguments = self.members("(", ")")?;
        }
        if self.is_at("{") {
            field.items = self.braced()?;
        }
        Ok(field)
    }

    fn members(&mut self, open: &str, close: &str) -> Parsed<Members<'t>> {
        self.inside(open, close, |parser| {
            let mut members = Members::new();
            while !parser.is_at(close) {
                let name = parser.name(&format!("a name or `{close}`"))?;
                if members.iter().any(|(known, _)| *known == name) {
                    return Err(format!("`{name}` is given twice"));
                }
                parser.expect(":")?;
                members.push((name, parser.literal()?));
            }
            Ok(members)
        })
    }

    fn literal(&mut self) -> Parsed<Literal<'t>> {
        Ok(match self.skip().as_bytes() {
            [b'{', ..] => Literal::Object(self.members("{", "}")?),
            [b'[', ..] => Literal::List(self.inside("[", "]", |parser| {
                std::iter::from_fn(|| (!parser.is_at("]")).then(|| parser.literal())).collect()
            })?),
            [b'"', b'"', b'"', ..] => return Err(self.expected("a string in one pair of quotes")),
            text @ [b'"', ..] => {
                let read = |token| serde_json::from_str(token).ok();
                Literal::Text(self.token(string_end(text, 0), "a string as JSON has it", read)?)
            }
            [b'-' | b'0'..=b'9', ..] => {
                let end = self.run(|c| c.is_ascii_alphanumeric() || "+-._".contains(c));
                Literal::Number(self.token(end, "a number", |it| long_numbers::parse(it).ok())?)
            }
            _ => match self.name("a value")? {
                "null" => Literal::Null,
                word => word.parse().map_or(Literal::Word(word), Literal::Boolean),
            },
        })
    }

    fn inside<T>(
        &mut self,
        open: &str,
        close: &str,
        read: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        self.expect(open)?;
        self.depth += 1;
        if self.depth > self.limits.depth {
            return Err(format!("it is nested over {} deep; select less", self.limits.depth));
        }
        let inner = read(self)?;
        self.depth -= 1;
        self.expect(close).map(|()| inner)
    }

    fn name(&mut self, what: &str) -> Parsed<&'t str> {
        let end = self.run(|c| c.is_ascii_alphanumeric() || c == '_');
        let starts_well = |name: &str| name.starts_with(|c: char| !c.is_ascii_digit());
        self.token(end, what, |name| (starts_well(name) && end <= MAX_NAME_BYTES).then_some(name))
    }

    /// The length of what comes next, as far as it is made of such characters.
    fn run(&mut self, belongs: fn(char) -> bool) -> usize {
        self.skip().find(|c| !belongs(c)).unwrap_or(self.rest.len())
    }

    fn token<T>(
        &mut self,
        end: usize,
        what: &str,
        read: impl Fn(&'t str) -> Option<T>,
    ) -> Parsed<T> {
        let split = self.rest.split_at_checked(end);
        let read = split.and_then(|(token, rest)| Some((read(token)?, rest)));
        let (value, rest) = read.ok_or_else(|| self.expected(what))?;
        self.rest = rest;
        Ok(value)
    }

    fn expect(&mut self, sign: &str) -> Parsed<()> {
        if self.eat(sign) { Ok(()) } else { Err(self.expected(&format!("`{sign}`"))) }
    }

    fn eat(&mut self, sign: &str) -> bool {
        self.skip().strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn is_at(&mut self, sign: &str) -> bool {
        self.skip().starts_with(sign)
    }

    /// Passes over white space, commas and comments.
    fn skip(&mut self) -> &'t str {
        loop {
            self.rest = self.rest.trim_start_matches([' ', '\t', '\r', '\n', ',', '\u{feff}']);
            let Some(comment) = self.rest.strip_prefix('#') else { return self.rest };
            self.rest = comment.trim_start_matches(|c| c != '\n' && c != '\r');
        }
    }

    fn expected(&self, what: &str) -> String {
        // Only one word is quoted, since a cut could leave half of a secret.
        let word = self.rest.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
        match self.rest.chars().next() {
            None => format!("expected {what}, but it ends"),
            Some('$') => "it has no variables; write the value itself".into(),
            Some('@') => "it has no directives; leave out the `@` and what follows it".into(),
            Some(sign) if word.is_empty() => format!("expected {what} at `{sign}`"),
            Some(_) => {
                format!("expected {what} at `{}`", head(word, Length::Bytes(MAX_NAME_BYTES)))
            }
        }
    }
}
