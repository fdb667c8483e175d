//! Writes structs, enums and aliases.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::scope::{Scope, applied};
use super::{doc_lines, identifier};
use crate::emit::naming;
use crate::emit::plan::{Content, Field, Item, Origin, Shape, Type, Variant};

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
        let head = quote!(#docs #[derive(#derives)]);
        match &item.shape {
            Shape::Newtype(ty) => {
                let ty = self.spell(ty, Some(item.class));
                vec![quote!(#head pub struct #name(pub #ty);)]
            }
            Shape::Enum { variants, fallback } => {
                let variants = self.variants(item, variants, fallback.as_ref());
                vec![quote!(#head pub enum #name { #variants })]
            }
            Shape::Struct { fields, extra } => {
                let names: Vec<_> = naming::fields(fields).iter().map(|n| identifier(n)).collect();
                let body = self.fields(item, fields, extra.as_ref(), &names);
                let lenient = self.printer.received[item.class].then(|| quote!(#[model(lenient)]));
                let declaration = quote!(#head #lenient pub struct #name { #body });
                let constructor = (item.sent && !self.has_default(item))
                    .then(|| self.constructor(item, fields, extra.as_ref(), &names));
                [declaration].into_iter().chain(constructor).collect()
            }
        }
    }

    fn derives(&mut self, item: &Item) -> TokenStream {
        let default = self.has_default(item).then(|| quote!(Default,));
        let (copy, comparison) = match &item.shape {
            Shape::Enum { variants, fallback } if variants.iter().all(|v| v.held().is_none()) => {
                (fallback.is_none().then(|| quote!(Copy,)), Some(quote!(PartialEq, Eq,)))
            }
            // Whole replies are seldom compared, and the derive is the dearest to compile.
            _ => (None, item.sent.then(|| quote!(PartialEq,))),
        };
        let model = self.runtime("Model");
        quote!(Debug, Clone, #copy #default #comparison #model)
    }

    /// Whether people build it and have no choice to make about what it requires.
    fn has_default(&self, item: &Item) -> bool {
        item.sent
            && match &item.shape {
                Shape::Struct { fields, .. } => !fields.iter().any(|field| self.is_asked(field)),
                shape => shape.is_constant(),
            }
    }

    /// Whether a constructor takes the field.
    fn is_asked(&self, field: &Field) -> bool {
        let items = &self.printer.plan.items;
        let is_fixed =
            matches!(field.ty, Type::Named(named) if items[named.item].shape.is_constant());
        field.required && !is_fixed
    }

    /// `names` has one more than `fields`, for `extra`.
    fn fields(
        &mut self,
        item: &Item,
        fields: &[Field],
        extra: Option<&Type>,
        names: &[Ident],
    ) -> TokenStream {
        let mut body: TokenStream =
            fields.iter().zip(names).map(|(field, name)| self.field(item, field, name)).collect();
        if let Some(values) = extra {
            let (name, map) = (&names[fields.len()], self.map(values));
            body.extend(quote! {
                /// Any other keys.
                #[model(extra)]
                pub #name: #map,
            });
        }
        body
    }

    fn field(&mut self, item: &Item, field: &Field, name: &Ident) -> TokenStream {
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
        fields: &[Field],
        extra: Option<&Type>,
        names: &[Ident],
    ) -> TokenStream {
        let (mut parameters, mut values) = (Vec::new(), Vec::new());
        for (field, name) in fields.iter().zip(names) {
            if self.is_asked(field) && field.ty == Type::String {
                parameters.push(quote!(#name: impl Into<String>));
                values.push(quote!(#name: #name.into()));
            } else if self.is_asked(field) {
                let ty = self.spell(&field.ty, Some(item.class));
                parameters.push(quote!(#name: #ty));
                values.push(quote!(#name));
            } else {
                let value = self.unasked_value(field);
                values.push(quote!(#name: #value));
            }
        }
        let extra = extra.and(names.last()).map(|name| quote!(#name: Default::default()));
        let name = identifier(&item.name);
        quote! {
            impl #name {
                /// Takes what is required and leaves out the rest.
                #[inline]
                pub fn new(#(#parameters),*) -> Self {
                    Self { #(#values,)* #extra }
                }
            }
        }
    }

    fn unasked_value(&mut self, field: &Field) -> TokenStream {
        if field.required {
            quote!(Default::default())
        } else if field.ty.split_null().1 {
            let maybe = self.runtime("Maybe");
            quote!(#maybe::Absent)
        } else {
            quote!(None)
        }
    }

    fn variants(
        &mut self,
        item: &Item,
        variants: &[Variant],
        fallback: Option<&Type>,
    ) -> TokenStream {
        let names = naming::variants(variants);
        let default = self.has_default(item).then(|| quote!(#[default]));
        let mut body = TokenStream::new();
        for (variant, name) in variants.iter().zip(&names) {
            let option = match &variant.content {
                Content::Text(text) => (text != name).then(|| quote!(rename = #text)),
                Content::Json(json) => Some(quote!(json = #json)),
                Content::Value(_) => None,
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
    let lines = match item.origin {
        Origin::Arguments => doc_lines(&format!("The arguments of `{}`.", item.owner)),
        Origin::Definition | Origin::Inline => doc_lines(&item.description),
    };
    quote!(#(#[doc = #lines])*)
}

fn options(options: impl IntoIterator<Item = TokenStream>) -> Option<TokenStream> {
    let options = Vec::from_iter(options);
    (!options.is_empty()).then(|| quote!(#[model(#(#options),*)]))
}
