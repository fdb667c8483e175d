//! The parameters that a tool's function may have.

use syn::{Error, FnArg, GenericParam, ItemFn, Result, Type};

use super::Kind;

const EXPECTED: &str = "takes an optional `&Context` and then at most one struct of \
                        arguments: `fn name(cx: &Context, args: Args)`";

/// Types that are plainly not a JSON object. Others are found out when the server starts.
const NOT_OBJECTS: &[&str] = &[
    "String", "Vec", "Option", "bool", "char", "f32", "f64", "i8", "i16", "i32", "i64", "i128",
    "isize", "u8", "u16", "u32", "u64", "u128", "usize",
];

pub(super) struct Signature<'a> {
    /// The type of the first parameter, if it is the context.
    pub context: Option<&'a Type>,
    pub arguments: Option<&'a Type>,
}

impl<'a> Signature<'a> {
    pub(super) fn read(what: Kind, function: &'a ItemFn) -> Result<Self> {
        let mut generics = function.sig.generics.params.iter();
        if let Some(generic) = generics.find(|param| !matches!(param, GenericParam::Lifetime(_))) {
            return Err(Error::new_spanned(
                generic,
                format!("a {what} cannot be generic: it has one schema"),
            ));
        }
        let mut types = (function.sig.inputs.iter())
            .filter_map(|input| match input {
                FnArg::Typed(parameter) => Some(ungrouped(&parameter.ty)),
                FnArg::Receiver(_) => None,
            })
            .peekable();
        let context = types.next_if(|kind| is_context(kind));
        let arguments = types.next();
        if let Some(arguments) = arguments {
            check_arguments(arguments)?;
        }
        match types.next() {
            Some(surplus) => Err(Error::new_spanned(surplus, format!("a {what} {EXPECTED}"))),
            None => Ok(Self { context, arguments }),
        }
    }
}

fn check_arguments(kind: &Type) -> Result<()> {
    let message = match (kind, last_name(kind).as_deref()) {
        (_, Some("Context")) => "take the context by reference: `&Context`",
        (Type::Reference(_), _) => "take the arguments by value, as a struct that owns its fields",
        (Type::Path(_), name) if !name.is_some_and(|name| NOT_OBJECTS.contains(&name)) => {
            return Ok(());
        }
        _ => "put the arguments in a struct that derives `Deserialize` and `JsonSchema`",
    };
    Err(Error::new_spanned(kind, message))
}

/// By its name, with room for an alias such as `McpContext`.
fn is_context(kind: &Type) -> bool {
    let Type::Reference(reference) = kind else { return false };
    last_name(ungrouped(&reference.elem)).is_some_and(|name| name.ends_with("Context"))
}

fn last_name(kind: &Type) -> Option<String> {
    let Type::Path(path) = kind else { return None };
    Some(path.path.segments.last()?.ident.to_string())
}

/// A type that comes from a `macro_rules!` argument is wrapped in an invisible group.
fn ungrouped(kind: &Type) -> &Type {
    match kind {
        Type::Group(group) => ungrouped(&group.elem),
        _ => kind,
    }
}
