//! Reads back an XML body that was built from fields, since its hints give them other names.

use quick_xml::Reader;
use quick_xml::events::attributes::Attribute;
use quick_xml::events::{BytesStart, Event};

use super::fields::Field;

/// The text of each element as `outer.inner`, and each attribute as `outer@name`. The root's name
/// and all prefixes are left out. Values stay escaped, since they are only compared.
pub(super) fn read(document: &str) -> Vec<Field> {
    let (mut reader, mut fields) = (Reader::from_str(document), Vec::new());
    // Each open element's path and its text so far. It has no text of its own if it has children.
    let mut open: Vec<(String, Option<String>)> = Vec::new();
    loop {
        let text = match reader.read_event() {
            Ok(Event::Start(start)) => {
                let path = open.last_mut().map_or_else(String::new, |(outer, text)| {
                    text.take_if(|text| text.is_empty());
                    let name = start.local_name().into_inner();
                    if outer.is_empty() { name.to_owned() } else { format!("{outer}.{name}") }
                });
                fields.extend(attributes(&start, &path));
                open.push((path, Some(String::new())));
                continue;
            }
            Ok(Event::End(_)) => {
                if let Some((path, Some(text))) = open.pop() {
                    fields.push(Field::new(&path, &text));
                }
                continue;
            }
            Ok(Event::Text(text)) => text.into_inner().into_owned(),
            Ok(Event::CData(text)) => text.into_inner().into_owned(),
            Ok(Event::GeneralRef(name)) => format!("&{};", name.into_inner()),
            _ => return fields,
        };
        if let Some((_, so_far)) = open.last_mut() {
            so_far.get_or_insert_default().push_str(&text);
        }
    }
}

fn attributes(start: &BytesStart<'_>, path: &str) -> Vec<Field> {
    let all = start.attributes().flatten().filter(|it| it.key.as_namespace_binding().is_none());
    let field = |attribute: Attribute<'_>| {
        Field::new(&format!("{path}@{}", attribute.key.local_name().into_inner()), &attribute.value)
    };
    all.map(field).collect()
}
