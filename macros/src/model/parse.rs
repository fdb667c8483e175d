//! Reads the item under `#[derive(Model)]`.

use std::collections::HashMap;

use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Error, Fields, Ident, LitStr, Result, Type};

pub(super) struct Item {
    pub(super) name: Ident,
    pub(super) lenient: bool,
    pub(super) setters: bool,
    pub(super) schema: Option<String>,
    pub(super) form: Form,
}

pub(super) enum Form {
    Struct { fields: Vec<Field>, extra: Option<Ident> },
    Newtype,
    Enum(Variants),
}

pub(super) struct Field {
    pub(super) name: Ident,
    pub(super) key: String,
    pub(super) ty: Type,
    pub(super) presence: Presence,
}

#[derive(PartialEq)]
pub(super) enum Presence {
    Required,
    Option,
    Maybe,
}

#[derive(Default)]
pub(super) struct Variants {
    pub(super) constants: Vec<(Ident, Constant)>,
    pub(super) alternatives: Vec<Ident>,
    pub(super) fallback: Option<Ident>,
}

pub(super) enum Constant {
    Text(String),
    Json(String),
}

pub(super) fn item(input: DeriveInput) -> Result<Item> {
    if !input.generics.params.is_empty() {
        return Err(Error::new_spanned(input.generics, "a `Model` cannot be generic"));
    }
    let mut options = options(&input.attrs, &["lenient", "setters", "schema"])?;
    let [lenient, setters] = ["lenient", "setters"].map(|word| options.contains_key(word));
    let form = match &input.data {
        Data::Struct(data) if holds_one_value(&data.fields) => Form::Newtype,
        Data::Struct(data) => fields(&data.fields)?,
        Data::Enum(data) if !data.variants.is_empty() => Form::Enum(variants(data)?),
        _ => {
            let message = "a `Model` is a struct, or an enum with at least one variant";
            return Err(Error::new_spanned(input.ident, message));
        }
    };
    Ok(Item { name: input.ident, lenient, setters, schema: options.remove("schema"), form })
}

fn holds_one_value(fields: &Fields) -> bool {
    matches!(fields, Fields::Unnamed(_)) && fields.len() == 1
}

fn fields(declared: &Fields) -> Result<Form> {
    let (mut fields, mut extra) = (Vec::new(), None);
    for field in declared {
        let Some(name) = field.ident.clone() else {
            return Err(Error::new_spanned(field, "name the fields, or keep only one"));
        };
        let mut options = options(&field.attrs, &["rename", "required", "extra"])?;
        if !options.contains_key("extra") {
            let key = options.remove("rename").unwrap_or_else(|| name.unraw().to_string());
            let required = options.contains_key("required");
            let presence = if required { Presence::Required } else { presence(&field.ty) };
            fields.push(Field { name, key, ty: field.ty.clone(), presence });
        } else if extra.replace(name).is_some() {
            return Err(Error::new_spanned(&field.ident, "only one field can be `extra`"));
        }
    }
    Ok(Form::Struct { fields, extra })
}

fn presence(ty: &Type) -> Presence {
    let Type::Path(ty) = ty else { return Presence::Required };
    match ty.path.segments.last().filter(|last| !last.arguments.is_empty()) {
        Some(last) if last.ident == "Option" => Presence::Option,
        Some(last) if last.ident == "Maybe" => Presence::Maybe,
        _ => Presence::Required,
    }
}

fn variants(data: &syn::DataEnum) -> Result<Variants> {
    let mut variants = Variants::default();
    for variant in &data.variants {
        let name = variant.ident.clone();
        if matches!(variant.fields, Fields::Unit) {
            let mut options = options(&variant.attrs, &["rename", "json"])?;
            let text = options.remove("rename").unwrap_or_else(|| name.unraw().to_string());
            let constant = options.remove("json").map_or(Constant::Text(text), Constant::Json);
            variants.constants.push((name, constant));
        } else if !holds_one_value(&variant.fields) {
            return Err(Error::new_spanned(name, "a variant holds one unnamed value, or none"));
        } else if !options(&variant.attrs, &["other"])?.contains_key("other") {
            variants.alternatives.push(name);
        } else if variants.fallback.replace(name).is_some() {
            return Err(Error::new_spanned(&variant.ident, "only one variant can be `other`"));
        }
    }
    Ok(variants)
}

/// What `#[model(...)]` says: each word, with its text, which is empty if it takes none.
fn options(
    attributes: &[Attribute],
    allowed: &[&'static str],
) -> Result<HashMap<&'static str, String>> {
    let mut options = HashMap::new();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("model")) {
        attribute.parse_nested_meta(|meta| {
            let Some(&word) = allowed.iter().find(|word| meta.path.is_ident(word)) else {
                return Err(meta.error(format!("expected `{}`", allowed.join("` or `"))));
            };
            let text = match word {
                "rename" | "json" | "schema" => meta.value()?.parse::<LitStr>()?.value(),
                _ => String::new(),
            };
            options.entry(word).or_insert(text);
            Ok(())
        })?;
    }
    Ok(options)
}
