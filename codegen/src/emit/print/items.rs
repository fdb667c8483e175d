//! Writes structs, enums and aliases.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::scope::{Scope, applied};
use super::{doc_lines, identifier};
use crate::emit::plan::{
    Constructor, Item, MadeFor, Payload, StructField, Type, TypeShape, Variant,
};

impl Scope<'_> {
    /// The type, and its constructor if it has one.
    pub(super) fn item(&mut self, index: usize) -> Vec<TokenStream> {
        let item = &self.printer.plan.items[index];
        let (name, docs) = (identifier(&item.name), item_docs(item));
        let original = self.printer.originals[item.class];
        if original != index {
            let original = self.path(original);
            return vec![quote!(#docs pub type #name = #original;)];
        }
        let derives = self.derives(item);
        let options = self.item_options(item);
        let head = quote!(#docs #[derive(#derives)] #options);
        match &item.shape {
            TypeShape::Newtype(ty) => {
                let ty = self.spell(ty, Some(item.class));
                vec![quote!(#head pub struct #name(pub #ty);)]
            }
            TypeShape::Enum { variants, fallback } => {
                let variants = self.variants(item, variants, fallback.as_ref());
                vec![quote!(#head pub enum #name { #variants })]
            }
            TypeShape::Struct { fields, extra } => {
                let names: Vec<_> = item.spelling.members.iter().map(|n| identifier(n)).collect();
                let extra_name = extra.as_ref().and(names.last());
                let fields: Vec<_> = fields.iter().zip(&names).collect();
                let mut body: Vec<_> =
                    fields.iter().map(|(field, name)| self.field(item, field, name)).collect();
                if let Some(map) = extra.as_ref().map(|map| self.spell(map, None)) {
                    body.push(quote! {
                        /// Any other keys.
                        #[model(extra)]
                        pub #extra_name: #map,
                    });
                }
                let declaration = quote!(#head pub struct #name { #(#body)* });
                let constructor = (item.spelling.constructor.as_ref())
                    .map(|constructor| self.constructor(item, constructor, &fields, extra_name));
                [declaration].into_iter().chain(constructor).collect()
            }
        }
    }

    fn item_options(&self, item: &Item) -> Option<TokenStream> {
        let mut words = Vec::new();
        if let TypeShape::Struct { fields, .. } = &item.shape {
            words.extend(self.printer.received[item.class].then(|| quote!(lenient)));
            let has_optional = fields.iter().any(|field| !field.required);
            words.extend((self.printer.rich && has_optional).then(|| quote!(setters)));
        }
        let schema = item.schema.as_ref().map(|it| it.place.as_ref().unwrap_or(&it.text));
        options(words.into_iter().chain(schema.map(|schema| quote!(schema = #schema))))
    }

    fn derives(&mut self, item: &Item) -> TokenStream {
        let default = self.has_default(item).then(|| quote!(Default,));
        let (copy, comparison) = match &item.shape {
            TypeShape::Enum { variants, fallback }
                if variants.iter().all(|v| v.held().is_none()) =>
            {
                (fallback.is_none().then(|| quote!(Copy,)), Some(quote!(PartialEq, Eq,)))
            }
            _ => (None, (item.sent || self.printer.rich).then(|| quote!(PartialEq,))),
        };
        let model = self.runtime("Model");
        quote!(Debug, Clone, #copy #default #comparison #model)
    }

    /// Whether people build it and have no choice to make about what it requires.
    fn has_default(&self, item: &Item) -> bool {
        match &item.shape {
            _ if !item.sent && !self.printer.rich => false,
            TypeShape::Struct { fields, .. } => !fields.iter().any(|field| self.is_asked(field)),
            shape => shape.is_constant(),
        }
    }

    fn is_asked(&self, field: &StructField) -> bool {
        field.is_asked(&self.printer.plan.items)
    }

    fn field(&mut self, item: &Item, field: &StructField, name: &Ident) -> TokenStream {
        let (inner, nullable) = field.ty.split_null();
        let inner = self.spell(inner, Some(item.class));
        let ty = match (field.required, nullable) {
            (true, false) => inner,
            (false, true) => applied(&self.runtime("Maybe"), &inner),
            _ => applied(&quote!(Option), &inner),
        };
        let (key, docs) = (&field.key, doc_lines(&field.description));
        let renamed = (syn::ext::IdentExt::unraw(name) != key).then(|| quote!(rename = #key));
        let required = (field.required && nullable).then(|| quote!(required));
        let options = options(renamed.into_iter().chain(required));
        quote!(#(#[doc = #docs])* #options pub #name: #ty,)
    }

    fn constructor(
        &mut self,
        item: &Item,
        constructor: &Constructor,
        fields: &[(&StructField, &Ident)],
        extra: Option<&Ident>,
    ) -> TokenStream {
        let (mut parameters, mut values) = (Vec::new(), Vec::new());
        for ((field, name), plain) in fields.iter().zip(&item.spelling.members) {
            let position = constructor.parameters.iter().position(|it| it == plain);
            if self.is_asked(field) && field.ty == Type::String {
                parameters.push((position, quote!(#name: impl Into<String>)));
                values.push(quote!(#name: #name.into()));
            } else if self.is_asked(field) {
                let ty = self.spell(&field.ty, Some(item.class));
                parameters.push((position, quote!(#name: #ty)));
                values.push(quote!(#name));
            } else if field.required {
                values.push(quote!(#name: Default::default()));
            } else if field.ty.split_null().1 {
                let maybe = self.runtime("Maybe");
                values.push(quote!(#name: #maybe::Absent));
            } else {
                values.push(quote!(#name: None));
            }
        }
        let extra = extra.map(|name| quote!(#name: Default::default()));
        parameters.sort_by_key(|(position, _)| *position);
        let parameters = parameters.into_iter().map(|(_, parameter)| parameter);
        let (name, new) = (identifier(&item.name), identifier(&constructor.name));
        let reason = (new != "new").then(|| {
            quote! {
                ///
                /// It is numbered because calls that were written for other fields would fit it.
            }
        });
        quote! {
            impl #name {
                /// Takes what is required and leaves out the rest.
                #reason
                #[inline]
                pub fn #new(#(#parameters),*) -> Self {
                    Self { #(#values,)* #extra }
                }
            }
        }
    }

    fn variants(
        &mut self,
        item: &Item,
        variants: &[Variant],
        fallback: Option<&Type>,
    ) -> TokenStream {
        let names = &item.spelling.members;
        let default = self.has_default(item).then(|| quote!(#[default]));
        let mut body = TokenStream::new();
        for (variant, name) in variants.iter().zip(names) {
            let option = match &variant.payload {
                Payload::Text(text) => (text != name).then(|| quote!(rename = #text)),
                Payload::Json(json) => Some(quote!(json = #json)),
                Payload::Value(_) => None,
            };
            let held = variant.held().map(|ty| self.spell(ty, Some(item.class))).into_iter();
            let (name, docs, options) =
                (identifier(name), doc_lines(&variant.description), options(option));
            body.extend(quote!(#(#[doc = #docs])* #default #options #name #((#held))*,));
        }
        if let Some(ty) = fallback {
            let (name, ty) = (identifier(&names[variants.len()]), self.spell(ty, None));
            body.extend(quote! {
                /// A value that the backend's description does not list.
                #[model(other)]
                #name(#ty),
            });
        }
        body
    }
}

fn item_docs(item: &Item) -> TokenStream {
    let lines = match item.made_for {
        MadeFor::Arguments => doc_lines(&format!("The arguments of `{}`.", item.owner)),
        MadeFor::Definition | MadeFor::Inline => doc_lines(&item.description),
    };
    quote!(#(#[doc = #lines])*)
}

fn options(options: impl IntoIterator<Item = TokenStream>) -> Option<TokenStream> {
    let options = Vec::from_iter(options);
    (!options.is_empty()).then(|| quote!(#[model(#(#options),*)]))
}
