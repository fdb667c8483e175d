//! One tool in an answer, at each of its sizes.

use mcpgen_catalog::Effect;
use mcpgen_core::text::abridge;
use mcpgen_schema::{Document, shorten, size};
use serde_json::{Map, Value, json};

use super::{Form, Found};

/// The bytes of a description, and of the names of a result's fields, at each size.
const BRIEF_PROSE: usize = 110;
const DETAILED_PROSE: usize = 320;
const DETAILED_FIELDS: usize = 680;
const WHOLE_PROSE: usize = 8_192;
const WHOLE_FIELDS: usize = 1_500;

/// What the schema of the best match aims at.
const DETAILED_SCHEMA: usize = 1_500;

const MAX_TWINS: usize = 5;

pub(super) struct Entry<'t, 'f> {
    pub tool: Found<'t>,
    /// The names of the same operation under other routes.
    pub twins: Vec<&'t str>,
    form: Form<'f>,
}

impl<'t, 'f> Entry<'t, 'f> {
    pub(super) fn new(tool: Found<'t>, form: Form<'f>) -> Self {
        Self { tool, twins: Vec::new(), form }
    }

    /// The least from which a call can be made.
    pub(super) fn brief(&self) -> Value {
        let mut entry = self.head(self.tidy_description(BRIEF_PROSE));
        if !self.form.is_typescript {
            let arguments = self.tool.input.as_arguments(self.tool.options);
            entry["inputSchema"] = arguments.brief_schema().into();
        }
        entry
    }

    /// The best match of a search.
    pub(super) fn detailed(&self, room: usize) -> Option<Value> {
        let head = self.head(self.tidy_description(DETAILED_PROSE.min(room / 6)));
        self.with_schema(head, DETAILED_FIELDS, DETAILED_SCHEMA, room)
    }

    /// A tool that was asked for by name, and does not fit [whole](Self::whole).
    pub(super) fn selected(&self, room: usize) -> Option<Value> {
        let description = self.description(WHOLE_PROSE.min(room / 4));
        self.with_schema(self.head(description), WHOLE_FIELDS, room, room)
    }

    /// With the schema that calls are checked against.
    pub(super) fn whole(&self) -> Value {
        let Found { name, title, annotations, input, own_arguments, .. } = &self.tool;
        let add = |input: Document, (name, schema): (&String, &Value)| {
            input.with_argument(name, schema.clone())
        };
        let mut entry = json!({
            "name": name,
            "title": title,
            "description": self.description(WHOLE_PROSE),
            "inputSchema": own_arguments.iter().fold(input.clone(), add).standalone(),
            "annotations": annotations,
        });
        self.name_fields(&mut entry, WHOLE_FIELDS);
        entry
    }

    /// With no schema, for declarations to follow.
    pub(super) fn described(&self, room: usize) -> Option<Value> {
        let for_prose = room.saturating_sub(size(&self.head(String::new())));
        let entry = |bytes: usize| self.head(self.description(bytes.min(WHOLE_PROSE)));
        // Escapes make a text longer as JSON.
        [for_prose, for_prose / 2].map(entry).into_iter().find(|entry| size(entry) <= room)
    }

    fn with_schema(
        &self,
        mut entry: Value,
        for_fields: usize,
        aim: usize,
        room: usize,
    ) -> Option<Value> {
        let tidy = |text: &str| self.form.boilerplate.tidy(text);
        let own = &self.tool.own_arguments;
        entry["inputSchema"] = json!({});
        self.name_fields(&mut entry, for_fields.min(room / 4));
        let left = room.checked_sub(size(&entry) + size(own))?;
        let mut shown =
            self.tool.input.as_arguments(self.tool.options).schema(aim, left, &tidy)?.shown;
        if let Some(Value::Object(properties)) = shown.get_mut("properties") {
            properties.extend(own.clone());
        }
        entry["inputSchema"] = shown.into();
        Some(entry)
    }

    fn head(&self, description: String) -> Value {
        // The one hint that says it all, given the defaults of the others.
        let annotations = match self.tool.effect {
            Effect::Read => json!({ "readOnlyHint": true }),
            effect => json!({ "destructiveHint": effect == Effect::Destructive }),
        };
        let mut entry = Map::new();
        entry.insert("name".into(), self.tool.name.into());
        entry.insert("description".into(), description.into());
        entry.insert("annotations".into(), annotations);
        let twins = &self.twins[..self.twins.len().min(MAX_TWINS)];
        entry.extend((!twins.is_empty()).then(|| ("twins".into(), json!(twins))));
        entry.into()
    }

    fn name_fields(&self, entry: &mut Value, room: usize) {
        let result = self.tool.result.as_ref();
        if let Some(names) = result.and_then(|result| result.as_result().field_names(room)) {
            entry["resultFields"] = names.into();
        }
    }

    fn description(&self, max_chars: usize) -> String {
        abridge(&[&*self.tool.preface, &self.tool.description].concat(), max_chars).into_owned()
    }

    fn tidy_description(&self, bytes: usize) -> String {
        let tidied = self.form.boilerplate.tidy(&self.tool.description);
        shorten([&*self.tool.preface, &tidied].concat().trim(), bytes)
    }
}
