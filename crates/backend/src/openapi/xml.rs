//! Builds an XML body from a value.

use std::borrow::Cow;

use mcpgen_catalog::{XmlKind, XmlNode};
use mcpgen_core::{Error, Result};
use quick_xml::Writer;
use quick_xml::events::{BytesCData, BytesEnd, BytesStart, BytesText, Event};
use serde_json::Value;

use super::style;

const SCHEMA_INSTANCE: &str = "http://www.w3.org/2001/XMLSchema-instance";
/// A layout may lead back to itself with no step into the value.
const MAX_DEPTH: usize = 200;
const MAX_ATTRIBUTES: usize = 1_000;

/// What a value that the description does not declare becomes.
static UNDECLARED: XmlNode = XmlNode {
    kind: None,
    name: None,
    prefix: None,
    namespace: None,
    fields: Vec::new(),
    first_items: Vec::new(),
    rest: None,
    inner: None,
};

/// The document, whose root is the first node of the layout.
pub(super) fn write(layout: &[XmlNode], value: &Value) -> Result<String> {
    style::check_size("body", value)?;
    let mut document = Content::default();
    let root =
        Place { layout, node: layout.first().unwrap_or(&UNDECLARED), name: "body", depth: 0 };
    root.add(value, &mut document)?;
    if !matches!(document.children[..], [Child::Element(..)]) || !document.attributes.is_empty() {
        return Err(refusal("must give exactly one root element"));
    }
    let mut writer = Writer::new(Vec::new());
    print(&document, &mut writer).map_err(|cause| Error::internal(cause.to_string()))?;
    Ok(String::from_utf8_lossy(writer.get_ref()).into_owned())
}

/// What is in an element. It is gathered first, since attributes may be declared after children.
#[derive(Default)]
struct Content<'a> {
    attributes: Vec<(String, Cow<'a, str>)>,
    children: Vec<Child<'a>>,
}

enum Child<'a> {
    Element(String, Content<'a>),
    Text(Cow<'a, str>),
    Cdata(Cow<'a, str>),
}

#[derive(Clone, Copy)]
struct Place<'a> {
    layout: &'a [XmlNode],
    node: &'a XmlNode,
    /// The name that holds if the node has none: its field's, or that of the element around it.
    name: &'a str,
    depth: usize,
}

impl<'a> Place<'a> {
    /// Adds what a value becomes to the element around it.
    fn add(self, value: &'a Value, parent: &mut Content<'a>) -> Result<()> {
        if self.depth > MAX_DEPTH {
            return Err(refusal(format!("is nested more than {MAX_DEPTH} levels deep as XML")));
        }
        let implied = if value.is_array() { XmlKind::None } else { XmlKind::Element };
        match self.node.kind.unwrap_or(implied) {
            XmlKind::Element => {
                let (name, mut content) = (self.qualified_name()?, Content::default());
                content.declare(self.node.prefix.as_deref(), self.node.namespace.as_deref())?;
                if value.is_null() {
                    content.declare(Some("xsi"), Some(SCHEMA_INSTANCE))?;
                    content.set("xsi:nil".into(), "true".into())?;
                } else {
                    Self { name: self.own_name(), ..self }.add_inside(value, &mut content)?;
                }
                parent.children.push(Child::Element(name, content));
            }
            _ if value.is_null() => {}
            XmlKind::Attribute => {
                // An attribute with no prefix is in no namespace.
                if let Some(prefix) = &self.node.prefix {
                    parent.declare(Some(prefix), self.node.namespace.as_deref())?;
                }
                parent.set(self.qualified_name()?, self.text(value)?)?;
            }
            XmlKind::Text => parent.children.push(Child::Text(self.text(value)?)),
            XmlKind::Cdata => parent.children.push(Child::Cdata(self.text(value)?)),
            XmlKind::None => self.add_inside(value, parent)?,
        }
        Ok(())
    }

    /// Adds a value's fields, items or text.
    fn add_inside(self, value: &'a Value, content: &mut Content<'a>) -> Result<()> {
        let XmlNode { fields, first_items, rest, inner, .. } = self.node;
        match value {
            _ if inner.is_some() => self.below(*inner, self.name).add(value, content),
            Value::Object(members) => {
                // XML schemas fix the order of elements, so the description's counts.
                for (name, node) in fields {
                    if let Some(member) = members.get(name) {
                        self.below(Some(*node), name).add(member, content)?;
                    }
                }
                let is_declared = |key: &str| fields.iter().any(|(name, _)| name == key);
                let mut others = members.iter().filter(|(key, _)| !is_declared(key));
                others.try_for_each(|(key, member)| self.below(*rest, key).add(member, content))
            }
            Value::Array(items) => items.iter().enumerate().try_for_each(|(index, item)| {
                self.below(first_items.get(index).copied().or(*rest), self.name).add(item, content)
            }),
            _ => self.text(value).map(|text| content.children.push(Child::Text(text))),
        }
    }

    fn below(self, node: Option<usize>, name: &'a str) -> Self {
        let node = node.and_then(|index| self.layout.get(index)).unwrap_or(&UNDECLARED);
        Self { node, name, depth: self.depth + 1, ..self }
    }

    fn own_name(self) -> &'a str {
        self.node.name.as_deref().unwrap_or(self.name)
    }

    /// A key may be any text, and must not become markup.
    fn qualified_name(self) -> Result<String> {
        let name = match &self.node.prefix {
            Some(prefix) => format!("{prefix}:{}", self.own_name()),
            None => self.own_name().to_owned(),
        };
        let is_word = |word: &str| {
            word.starts_with(|c: char| c.is_alphabetic() || c == '_')
                && word.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.'))
        };
        match name.splitn(2, ':').all(is_word) {
            true => Ok(name),
            false => Err(refusal(format!("{name:?} cannot be a name in XML"))),
        }
    }

    /// A scalar's text. A list of them is joined by spaces, as XML Schema's lists are.
    fn text(self, value: &'a Value) -> Result<Cow<'a, str>> {
        let text = match value {
            Value::Array(_) => {
                Vec::from_iter(style::items(value).map(style::plain)).join(" ").into()
            }
            _ => style::plain(value),
        };
        let is_banned = |c| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}');
        match text.chars().find(|c| is_banned(*c)) {
            Some(c) => Err(refusal(format!("{:?} holds {c:?}, which XML cannot carry", self.name))),
            None => Ok(text),
        }
    }
}

impl<'a> Content<'a> {
    fn declare(&mut self, prefix: Option<&str>, namespace: Option<&'a str>) -> Result<()> {
        let name = prefix.map_or("xmlns".into(), |prefix| format!("xmlns:{prefix}"));
        namespace.map_or(Ok(()), |namespace| self.set(name, namespace.into()))
    }

    fn set(&mut self, name: String, value: Cow<'a, str>) -> Result<()> {
        match self.attributes.iter().find(|(known, _)| *known == name) {
            Some((_, known)) if *known == value => {}
            Some(_) => return Err(refusal(format!("gives the attribute `{name}` two values"))),
            None if self.attributes.len() == MAX_ATTRIBUTES => {
                return Err(refusal(format!("gives an element over {MAX_ATTRIBUTES} attributes")));
            }
            None => self.attributes.push((name, value)),
        }
        Ok(())
    }
}

fn print(content: &Content<'_>, writer: &mut Writer<Vec<u8>>) -> std::io::Result<()> {
    content.children.iter().try_for_each(|child| match child {
        Child::Element(name, content) => {
            let attributes = content.attributes.iter().map(|(name, value)| (&**name, &**value));
            writer.write_event(Event::Start(BytesStart::new(name).with_attributes(attributes)))?;
            print(content, writer)?;
            writer.write_event(Event::End(BytesEnd::new(name)))
        }
        // A parser would turn a carriage return in a CDATA section into a line feed.
        Child::Cdata(text) if !text.contains('\r') => {
            BytesCData::escaped(text).try_for_each(|it| writer.write_event(Event::CData(it)))
        }
        Child::Text(text) | Child::Cdata(text) => {
            writer.write_event(Event::Text(BytesText::new(text)))
        }
    })
}

fn refusal(reason: impl Into<String>) -> Error {
    Error::invalid_argument("body", reason.into())
}
