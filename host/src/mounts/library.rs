//! A mounted MCP server's prompts and resources.

use std::collections::HashSet;
use std::sync::Arc;

use mcpgen_catalog::names::{MAX_LENGTH, Naming, Unnamed};
use mcpgen_catalog::{Catalog, Effect, Subject};
use mcpgen_runtime::internal::{MountedLibrary, mounted_uri_prefix, output_of_messages};
use mcpgen_runtime::{Context, Output, PromptMessage, Result, Server, Tool, ToolBuilder};
use rmcp::model::{
    ClientRequest, ContentBlock, GetPromptRequest, GetPromptRequestParams, ListPromptsRequest,
    ListResourceTemplatesRequest, ListResourcesRequest, PaginatedRequestParams, Prompt,
    ReadResourceRequest, ReadResourceRequestParams, Resource, ResourceContents, ResourceTemplate,
    Role, ServerResult,
};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::call::McpBackend;
use super::connection::Session;
use super::relay::from_block;
use super::settings::MountSettings;
use super::tools::{pages, redact};

/// What the rules call all of a mount's resources, after the mount's name.
const RESOURCES: &str = "resources";

/// What a server lists, without our secrets.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Library {
    /// Each under the name that it is served by, after the mount's.
    prompts: Vec<(String, Prompt)>,
    /// It may read more of them than it lists.
    has_resources: bool,
    resources: Vec<Resource>,
    templates: Vec<ResourceTemplate>,
}

/// Asks one server for its lists.
struct Lister<'a> {
    mount: &'a str,
    session: &'a Session,
    server: &'a Server,
}

impl Library {
    /// Asks only for what the server announces. A list that cannot be read stays as it was.
    pub(super) async fn relisted(&self, mount: &str, session: &Session, server: &Server) -> Self {
        let (lister, has) = (Lister { mount, session, server }, &session.info.capabilities);
        let (has_prompts, has_resources) = (has.prompts.is_some(), has.resources.is_some());
        let (prompts, resources, templates) = tokio::join!(
            lister.list(has_prompts, "prompts", |page| ListPromptsRequest::with_param(page).into()),
            lister.list(has_resources, "resources", |page| ListResourcesRequest::with_param(page)
                .into()),
            lister.list(has_resources, "resourceTemplates", |page| {
                ListResourceTemplatesRequest::with_param(page).into()
            }),
        );
        Self {
            prompts: prompts.map_or_else(|| self.prompts.clone(), |prompts| self.named(prompts)),
            has_resources,
            resources: resources.unwrap_or_else(|| self.resources.clone()),
            templates: templates.unwrap_or_else(|| self.templates.clone()),
        }
    }

    /// As for tools, a newcomer never takes over a name that clients know.
    fn named(&self, mut prompts: Vec<Prompt>) -> Vec<(String, Prompt)> {
        let mut seen = HashSet::new();
        prompts.retain(|prompt| seen.insert(prompt.name.clone()));
        let known = self.prompts.iter().map(|(name, prompt)| (prompt.name.clone(), name.clone()));
        let previous = Catalog { excluded: known.collect(), ..Catalog::default() };
        let unnamed = prompts.iter().map(|it| Unnamed { id: Some(&it.name), address: &it.name });
        let names = Naming::new(MAX_LENGTH, Some(&previous)).assign(&Vec::from_iter(unnamed));
        names.into_iter().zip(prompts).collect()
    }

    /// What the mount's `include` and `exclude` choose among.
    pub(super) fn subjects(&self) -> impl Iterator<Item = Subject<'_>> {
        let prompts = self.prompts.iter().map(|(name, _)| subject(name, "prompts/get"));
        prompts.chain(self.has_resources.then(|| subject(RESOURCES, "resources/read")))
    }

    /// The functions that pass each get and read on.
    pub(super) fn served(&self, settings: &MountSettings, backend: McpBackend) -> MountedLibrary {
        let (table, backend) = (&settings.table, Arc::new(backend));
        let start = |name: &str, method| {
            let builder = Tool::builder(name);
            let builder = settings.timeout().into_iter().fold(builder, ToolBuilder::timeout);
            subject(name, method).passes(&table.include, &table.exclude).then_some(builder)
        };
        let prompts = self.prompts.iter().filter_map(|(name, prompt)| {
            let builder = start(name, "prompts/get")?
                .title(prompt.title.clone().unwrap_or_default())
                .description(prompt.description.clone().unwrap_or_default())
                .input_schema(schema_of(prompt));
            let (backend, name) = (backend.clone(), prompt.name.clone());
            Some(builder.handler(move |cx, given| get(backend.clone(), cx, name.clone(), given)))
        });
        let prompts = prompts.collect();
        let reader = start(RESOURCES, "resources/read").filter(|_| self.has_resources).map(|it| {
            let schema = json!({"type": "object", "properties": {"uri": {"type": "string"}}});
            it.input_schema(schema).handler(move |cx, given| read(backend.clone(), cx, given))
        });
        let prefix = mounted_uri_prefix(&settings.name);
        let shown = |mut item: Value, key: &str| {
            for (key, prefix) in [(key, prefix.clone()), ("name", format!("{}_", settings.name))] {
                item[key] = (prefix + item[key].as_str().unwrap_or_default()).into();
            }
            item
        };
        let resources = self.resources.iter().map(|it| shown(json!(it), "uri"));
        let templates = self.templates.iter().map(|it| shown(json!(it), "uriTemplate"));
        MountedLibrary { prompts, reader, listed: resources.chain(templates).collect() }
    }
}

impl Lister<'_> {
    async fn list<Item: DeserializeOwned>(
        &self,
        is_announced: bool,
        key: &str,
        request: fn(PaginatedRequestParams) -> ClientRequest,
    ) -> Option<Vec<Item>> {
        if !is_announced {
            return Some(Vec::new());
        }
        let Self { mount, session, server } = *self;
        let items = pages(session, key, request).await.inspect_err(|cause| {
            // Many servers that have resources refuse to list templates.
            if key != "resourceTemplates" {
                tracing::warn!(mount, "its {key} cannot be listed: {}", server.redact(cause));
            }
        });
        let read = |mut item: Value| {
            item.as_object_mut()?.retain(|key, _| key != "_meta" && key != "icons");
            redact(&mut item, true, server);
            let item = serde_json::from_value(item).ok();
            if item.is_none() {
                tracing::warn!(mount, "one of its {key} is malformed, and is left out");
            }
            item
        };
        Some(items.ok()?.into_iter().filter_map(read).collect())
    }
}

fn subject<'a>(name: &'a str, method: &'a str) -> Subject<'a> {
    Subject { names: [name; 2], tags: &[], method, path: "", effect: Effect::Read, roles: &[] }
}

/// Every argument of a prompt is a text.
fn schema_of(prompt: &Prompt) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for argument in prompt.arguments.iter().flatten() {
        let mut schema = json!({"type": "string"});
        argument.description.iter().for_each(|text| schema["description"] = json!(text));
        properties.insert(argument.name.clone(), schema);
        required.extend((argument.required == Some(true)).then_some(&argument.name));
    }
    json!({"type": "object", "properties": properties, "required": required})
}

async fn get(
    backend: Arc<McpBackend>,
    cx: Context,
    name: String,
    arguments: Map<String, Value>,
) -> Result<Output> {
    let request =
        GetPromptRequest::new(GetPromptRequestParams::new(name).with_arguments(arguments));
    let result = match backend.fetch(request.into(), &cx).await? {
        ServerResult::GetPromptResult(result) => result,
        other => return Err(backend.unusable(&other, "prompt")),
    };
    let messages = result.messages.into_iter().map(|mut message| {
        backend.readdress(&mut message.content);
        let content = from_block(message.content)?;
        Ok(match message.role {
            Role::Assistant => PromptMessage::assistant(content),
            _ => PromptMessage::user(content),
        })
    });
    messages.collect::<Result<_>>().map(output_of_messages)
}

async fn read(backend: Arc<McpBackend>, cx: Context, given: Map<String, Value>) -> Result<Output> {
    let uri = given.get("uri").and_then(Value::as_str).unwrap_or_default();
    let request = ReadResourceRequest::new(ReadResourceRequestParams::new(uri));
    let result = match backend.fetch(request.into(), &cx).await? {
        ServerResult::ReadResourceResult(result) => result,
        other => return Err(backend.unusable(&other, "resource")),
    };
    let prefix = mounted_uri_prefix(&backend.mount);
    let pieces = result.contents.into_iter().map(|mut contents| {
        uri_of(&mut contents).into_iter().for_each(|uri| uri.insert_str(0, &prefix));
        from_block(ContentBlock::resource(contents))
    });
    pieces.collect::<Result<Vec<_>>>().map(Output::from)
}

impl McpBackend {
    /// Gives a link or an embedded resource the URI by which our client can read it. A client
    /// fetches a web address by itself.
    pub(super) fn readdress(&self, block: &mut ContentBlock) {
        let uri = match block {
            ContentBlock::ResourceLink(link) => Some(&mut link.uri),
            ContentBlock::Resource(embedded) => uri_of(&mut embedded.resource),
            _ => None,
        };
        let has_resources = |session: &Session| session.info.capabilities.resources.is_some();
        if let Some(uri) = uri
            && !(uri.starts_with("https://") || uri.starts_with("http://"))
            && self.passes_library
            && self.state.borrow().session.as_ref().is_some_and(has_resources)
        {
            uri.insert_str(0, &mounted_uri_prefix(&self.mount));
        }
    }
}

fn uri_of(contents: &mut ResourceContents) -> Option<&mut String> {
    match contents {
        ResourceContents::TextResourceContents { uri, .. }
        | ResourceContents::BlobResourceContents { uri, .. } => Some(uri),
        _ => None,
    }
}
