//! Reads the item under `#[derive(Model)]`.

use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Error, Fields, Ident, LitStr, Result, Type};

pub(super) struct Item {
    pub(super) name: Ident,
    pub(super) lenient: bool,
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
    let lenient = Options::parse(&input.attrs, &["lenient"])?.has("lenient");
    let form = match &input.data {
        Data::Struct(data) if holds_one_value(&data.fields) => Form::Newtype,
        Data::Struct(data) => fields(&data.fields)?,
        Data::Enum(data) if !data.variants.is_empty() => Form::Enum(variants(data)?),
        _ => {
            let message = "a `Model` is a struct, or an enum with at least one variant";
            return Err(Error::new_spanned(input.ident, message));
        }
    };
    Ok(Item { name: input.ident, lenient, form })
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
        let options = Options::parse(&field.attrs, &["rename", "required", "extra"])?;
        if !options.has("extra") {
            let key = options.text("rename").unwrap_or_else(|| name.unraw().to_string());
            let required = options.has("required");
            let presence = if required { Presence::Required } else { presence(&field.ty) };
            fields.push(Field { name, key, presence });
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
            let options = Options::parse(&variant.attrs, &["rename", "json"])?;
            let text = options.text("rename").unwrap_or_else(|| name.unraw().to_string());
            let constant = options.text("json").map_or(Constant::Text(text), Constant::Json);
            variants.constants.push((name, constant));
        } else if !holds_one_value(&variant.fields) {
            return Err(Error::new_spanned(name, "a variant holds one unnamed value, or none"));
        } else if !Options::parse(&variant.attrs, &["other"])?.has("other") {
            variants.alternatives.push(name);
        } else if variants.fallback.replace(name).is_some() {
            return Err(Error::new_spanned(&variant.ident, "only one variant can be `other`"));
        }
    }
    Ok(variants)
}

/// What `#[model(...)]` says: each word, with its text if it takes one.
struct Options(Vec<(&'static str, Option<String>)>);

impl Options {
    fn parse(attributes: &[Attribute], allowed: &[&'static str]) -> Result<Self> {
        let mut options = Vec::new();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("model")) {
            attribute.parse_nested_meta(|meta| {
                let Some(&word) = allowed.iter().find(|word| meta.path.is_ident(word)) else {
                    return Err(meta.error(format!("expected `{}`", allowed.join("` or `"))));
                };
                let text = match word {
                    "rename" | "json" => Some(meta.value()?.parse::<LitStr>()?.value()),
                    _ => None,
                };
                options.push((word, text));
                Ok(())
            })?;
        }
        Ok(Self(options))
    }

    fn has(&self, word: &str) -> bool {
        self.0.iter().any(|(given, _)| *given == word)
    }

    fn text(&self, word: &str) -> Option<String> {
        self.0.iter().find(|(given, _)| *given == word)?.1.clone()
    }
}
