//! An introspection result, as the definitions that its SDL would have.

use apollo_compiler::ast::{self, Definition, DirectiveLocation, OperationType, Type};
use apollo_compiler::parser::Parser;
use apollo_compiler::{Name, Node, name};
use serde_json::Value;

use crate::source::limits::MAX_DEPTH;

/// Why the result is no schema.
type Read<T> = Result<T, String>;

/// Where a directive may stand in an operation. The others are of no use to a client.
const LOCATIONS: [DirectiveLocation; 7] = [
    DirectiveLocation::Query,
    DirectiveLocation::Mutation,
    DirectiveLocation::Field,
    DirectiveLocation::FragmentDefinition,
    DirectiveLocation::FragmentSpread,
    DirectiveLocation::InlineFragment,
    DirectiveLocation::VariableDefinition,
];

pub(super) fn document(schema: &Value) -> Read<ast::Document> {
    let kinds = [
        (OperationType::Query, "queryType"),
        (OperationType::Mutation, "mutationType"),
        (OperationType::Subscription, "subscriptionType"),
    ];
    let roots = kinds.into_iter().filter(|(_, key)| !schema[key].is_null());
    let roots = roots.map(|(kind, key)| Ok(Node::new((kind, name_of(&schema[key])?))));
    let mut document = ast::Document::new();
    document.definitions.push(Definition::SchemaDefinition(Node::new(ast::SchemaDefinition {
        description: description(schema),
        directives: Default::default(),
        root_operations: roots.collect::<Read<_>>()?,
    })));
    for ty in items(&schema["types"]) {
        let name = name_of(ty)?;
        if !name.starts_with("__") {
            let read = definition(ty, name.clone());
            document.definitions.push(read.map_err(|cause| format!("in `{name}`, {cause}"))?);
        }
    }
    for directive in items(&schema["directives"]) {
        let is_listed =
            |at: &DirectiveLocation| items(&directive["locations"]).any(|it| it == at.name());
        let locations: Vec<_> = LOCATIONS.into_iter().filter(is_listed).collect();
        if !locations.is_empty() {
            let directive = ast::DirectiveDefinition {
                description: None,
                name: name_of(directive)?,
                arguments: each(&directive["args"], input)?,
                // It is not asked for, and the server judges a repeated one.
                repeatable: true,
                locations,
            };
            document.definitions.push(Definition::DirectiveDefinition(directive.into()));
        }
    }
    Ok(document)
}

fn definition(ty: &Value, name: Name) -> Read<Definition> {
    let (description, directives) = (description(ty), directives(ty));
    Ok(match ty["kind"].as_str().unwrap_or_default() {
        "SCALAR" => {
            let scalar = ast::ScalarTypeDefinition { description, name, directives };
            Definition::ScalarTypeDefinition(scalar.into())
        }
        "OBJECT" => Definition::ObjectTypeDefinition(Node::new(ast::ObjectTypeDefinition {
            description,
            name,
            implements_interfaces: each(&ty["interfaces"], name_of)?,
            directives,
            fields: each(&ty["fields"], field)?,
        })),
        "INTERFACE" => {
            Definition::InterfaceTypeDefinition(Node::new(ast::InterfaceTypeDefinition {
                description,
                name,
                implements_interfaces: each(&ty["interfaces"], name_of)?,
                directives,
                fields: each(&ty["fields"], field)?,
            }))
        }
        "UNION" => {
            let members = each(&ty["possibleTypes"], name_of)?;
            let union = ast::UnionTypeDefinition { description, name, directives, members };
            Definition::UnionTypeDefinition(union.into())
        }
        "ENUM" => {
            let values = each(&ty["enumValues"], enum_value)?;
            let listed = ast::EnumTypeDefinition { description, name, directives, values };
            Definition::EnumTypeDefinition(listed.into())
        }
        "INPUT_OBJECT" => {
            let fields = each(&ty["inputFields"], input)?;
            let object = ast::InputObjectTypeDefinition { description, name, directives, fields };
            Definition::InputObjectTypeDefinition(object.into())
        }
        _ => return Err("`kind` is missing or unknown".into()),
    })
}

fn field(field: &Value) -> Read<Node<ast::FieldDefinition>> {
    Ok(Node::new(ast::FieldDefinition {
        description: description(field),
        name: name_of(field)?,
        arguments: each(&field["args"], input)?,
        ty: type_of(&field["type"])?,
        directives: directives(field),
    }))
}

fn input(input: &Value) -> Read<Node<ast::InputValueDefinition>> {
    let default = Some(&input["defaultValue"]).filter(|it| !it.is_null());
    // Some servers misprint a default. It is then not documented, and still is one.
    let default =
        default.map(|it| it.as_str().and_then(literal).unwrap_or(ast::Value::Null.into()));
    Ok(Node::new(ast::InputValueDefinition {
        description: description(input),
        name: name_of(input)?,
        ty: type_of(&input["type"])?.into(),
        default_value: default,
        directives: directives(input),
    }))
}

/// The parser reads no value by itself, so this gives it one inside a definition.
fn literal(text: &str) -> Option<Node<ast::Value>> {
    let mut parser = Parser::new().recursion_limit(MAX_DEPTH).token_limit(10_000);
    let document = parser.parse_ast(format!("input A {{ a: A = {text}\n}}"), "").ok()?;
    match &*document.definitions {
        [Definition::InputObjectTypeDefinition(only)] if only.fields.len() == 1 => {
            only.fields[0].default_value.clone()
        }
        _ => None,
    }
}

fn enum_value(value: &Value) -> Read<Node<ast::EnumValueDefinition>> {
    let (description, directives) = (description(value), directives(value));
    Ok(ast::EnumValueDefinition { description, value: name_of(value)?, directives }.into())
}

fn type_of(ty: &Value) -> Read<Type> {
    match ty["kind"].as_str() {
        _ if ty.is_null() => Err("a type is cut short; introspect with more `ofType`".into()),
        Some("NON_NULL") => Ok(type_of(&ty["ofType"])?.non_null()),
        Some("LIST") => Ok(type_of(&ty["ofType"])?.list()),
        _ => Ok(Type::Named(name_of(ty)?)),
    }
}

/// `@deprecated` and `@oneOf`, which introspection tells as fields.
fn directives(owner: &Value) -> ast::DirectiveList {
    let reason = owner["deprecationReason"].as_str().map(|reason| {
        Node::new(ast::Argument { name: name!("reason"), value: ast::Value::from(reason).into() })
    });
    let deprecated = (owner["isDeprecated"] == true)
        .then(|| ast::Directive { name: name!("deprecated"), arguments: Vec::from_iter(reason) });
    let one_of = (owner["isOneOf"] == true).then(|| ast::Directive::new(name!("oneOf")));
    deprecated.into_iter().chain(one_of).collect()
}

fn name_of(owner: &Value) -> Read<Name> {
    let name = owner["name"].as_str().ok_or("something has no `name`")?;
    Name::new(name).map_err(|_| format!("`{name:.100}` is not a GraphQL name"))
}

fn description(owner: &Value) -> Option<Node<str>> {
    owner["description"].as_str().map(Node::new_str)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn each<T>(list: &Value, read: fn(&Value) -> Read<T>) -> Read<Vec<T>> {
    items(list).map(read).collect()
}
