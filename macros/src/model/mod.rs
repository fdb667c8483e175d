//! `#[derive(Model)]`.
//!
//! A large API expands this thousands of times, so the expansion is kept to tables and
//! assignments, with no `?` for each field and no generic function of its own.

mod parse;
mod setters;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{DeriveInput, Ident};

use self::parse::{Constant, Field, Form, Item, Presence, Variants};

pub(crate) fn derive(input: TokenStream) -> TokenStream {
    let item = syn::parse2::<DeriveInput>(input).and_then(parse::item);
    item.map_or_else(syn::Error::into_compile_error, |item| expand(&item))
}

/// The parts of an expansion that depend on the item's form. `__m` is the runtime's support module.
struct Codec {
    items: TokenStream,
    from_json: TokenStream,
    to_json: TokenStream,
}

fn expand(Item { name, lenient, setters, schema, form }: &Item) -> TokenStream {
    let Codec { items, from_json, to_json } = match form {
        Form::Struct { fields, extra } => struct_codec(fields, extra.as_ref(), *lenient),
        Form::Newtype => Codec {
            items: quote!(),
            from_json: quote!(__m::Model::from_json(value).map(Self)),
            to_json: quote!(__m::Model::to_json(&self.0)),
        },
        Form::Enum(variants) => enum_codec(name, variants),
    };
    // Most result types are never decoded, and `inline` puts off their machine code until one is.
    let is_reply = *lenient || matches!(form, Form::Enum(Variants { fallback: Some(_), .. }));
    let on_demand = is_reply.then(|| quote!(#[inline]));
    let setters = match form {
        Form::Struct { fields, .. } if *setters => Some(setters::expand(name, fields)),
        _ => None,
    };
    let schema = schema.as_ref().map(|place| json_schema(name, place, form));
    quote! {
        const _: () = {
            use ::mcpgen_runtime::__private::model as __m;
            #items
            #setters
            #schema

            #[automatically_derived]
            impl __m::Model for #name {
                #on_demand
                fn from_json(value: &__m::Value) -> __m::Decoded<Self> { #from_json }
                #on_demand
                fn to_json(&self) -> __m::Value { #to_json }
            }

            #[automatically_derived]
            impl __m::Serialize for #name {
                fn serialize<__S: __m::Serializer>(&self, to: __S) -> __m::Result<__S::Ok, __S::Error> {
                    __m::serialize(self, to)
                }
            }

            #[automatically_derived]
            impl<'de> __m::Deserialize<'de> for #name {
                fn deserialize<__D: __m::Deserializer<'de>>(from: __D) -> __m::Result<Self, __D::Error> {
                    __m::deserialize(from)
                }
            }
        };
    }
}

fn struct_codec(fields: &[Field], extra: Option<&Ident>, lenient: bool) -> Codec {
    let names: Vec<_> = fields.iter().map(|field| &field.name).collect();
    let slots: Vec<_> = (0..fields.len()).map(|index| format_ident!("__{index}")).collect();
    let table = fields.iter().map(|Field { key, presence, .. }| {
        let required = *presence == Presence::Required;
        quote!((#key, #required))
    });
    let values = fields.iter().zip(&slots).map(|(field, slot)| match field.presence {
        Presence::Required => quote!(__m::filled(#slot)),
        Presence::Option => quote!(#slot),
        Presence::Maybe => quote!(__m::Option::unwrap_or_default(#slot)),
    });
    let (declare_extra, fill_extra, assign_extra, lend_extra) = match extra {
        Some(name) => (
            quote!(let mut __extra = ::core::default::Default::default();),
            quote!(__m::Some(&mut __extra)),
            quote!(#name: __extra),
            quote!(__m::Some(&self.#name)),
        ),
        None => (quote!(), quote!(__m::None), quote!(), quote!(__m::None)),
    };
    Codec {
        items: quote! {
            const __SHAPE: &__m::Struct = &__m::Struct { fields: &[#(#table),*], lenient: #lenient };
        },
        from_json: quote! {
            #(let mut #slots = __m::None;)*
            #declare_extra
            match __SHAPE.read(value, &mut [#(&mut #slots),*], #fill_extra) {
                __m::Ok(()) => __m::Ok(Self { #(#names: #values,)* #assign_extra }),
                __m::Err(error) => __m::Err(error),
            }
        },
        to_json: quote!(__SHAPE.write(&[#(&self.#names),*], #lend_extra)),
    }
}

fn enum_codec(name: &Ident, variants: &Variants) -> Codec {
    let Variants { constants, alternatives, fallback } = variants;
    let units: Vec<_> = constants.iter().map(|(unit, _)| unit).collect();
    let holders: Vec<_> = alternatives.iter().chain(fallback).collect();
    let table = constants.iter().map(|(_, constant)| match constant {
        Constant::Text(text) => quote!(__m::Constant::Text(#text)),
        Constant::Json(json) => quote!(__m::Constant::Json(#json)),
    });
    let display = alternatives.is_empty().then(|| display(name));
    let mut items = quote!(const __CONSTANTS: &[__m::Constant] = &[#(#table),*]; #display);

    let count = units.len() + holders.len();
    let mut numbers = (0..count).map(|n| if n + 1 < count { quote!(#n) } else { quote!(_) });
    let unit_numbers: Vec<_> = numbers.by_ref().take(units.len()).collect();
    let from_json = if holders.is_empty() {
        quote! {
            match __m::constant_index(__CONSTANTS, value) {
                #(__m::Ok(#unit_numbers) => __m::Ok(Self::#units),)*
                __m::Err(error) => __m::Err(error),
            }
        }
    } else {
        let (name, alternatives, fallback) =
            (name.to_string(), alternatives.len(), fallback.is_some());
        // A static, since the runtime tells unions apart by their addresses.
        items.extend(quote! {
            static __UNION: __m::Union = __m::Union {
                name: #name, constants: __CONSTANTS, alternatives: #alternatives, fallback: #fallback,
            };
        });
        quote! {
            let mut chosen = __m::None;
            __m::read_union(&__UNION, value, &mut |variant| {
                chosen = __m::Some(match variant {
                    #(#unit_numbers => Self::#units,)*
                    #(#numbers => match __m::Model::from_json(value) {
                        __m::Ok(held) => Self::#holders(held),
                        __m::Err(error) => return __m::Err(error),
                    },)*
                });
                __m::Ok(())
            })?;
            __m::Ok(__m::filled(chosen))
        }
    };
    let indices = 0..units.len();
    let to_json = if holders.is_empty() {
        quote!(__m::constant(__CONSTANTS, match self { #(Self::#units => #indices,)* }))
    } else {
        quote! {
            match self {
                #(Self::#units => __m::constant(__CONSTANTS, #indices),)*
                #(Self::#holders(held) => __m::Model::to_json(held),)*
            }
        }
    };
    Codec { items, from_json, to_json }
}

/// Always inline, so that the type can be all of a tool's arguments as well as one of them.
fn json_schema(name: &Ident, place: &str, form: &Form) -> TokenStream {
    let (text, is_struct) = (name.to_string(), matches!(form, Form::Struct { .. }));
    quote! {
        #[automatically_derived]
        impl __m::JsonSchema for #name {
            #[inline]
            fn inline_schema() -> bool { true }
            #[inline]
            fn schema_name() -> __m::Name { __m::Name::Borrowed(#text) }
            #[inline]
            fn schema_id() -> __m::Name { __m::Name::Borrowed(::core::any::type_name::<Self>()) }
            #[inline]
            fn json_schema(generator: &mut __m::SchemaGenerator) -> __m::Schema {
                ::mcpgen_runtime::__private::LockedSchema {
                    lock: super::MCPGEN_LOCK,
                    module: ::core::module_path!(),
                    place: #place,
                    is_struct: #is_struct,
                }.of::<Self>(generator)
            }
        }
    }
}

fn display(name: &Ident) -> TokenStream {
    quote! {
        #[automatically_derived]
        impl ::core::fmt::Display for #name {
            #[inline]
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                __m::display(self, f)
            }
        }
    }
}
