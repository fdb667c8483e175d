//! The code that stands beside a tool's function.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, ItemFn, Meta, ReturnType};

use super::options::Options;
use super::signature::Signature;

pub(super) fn tool(function: &ItemFn, options: &Options, signature: &Signature<'_>) -> TokenStream {
    let body = if options.operation {
        generated(function, options, signature)
    } else {
        written(function, options, signature)
    };
    companion(function, &body)
}

pub(super) fn stand_in(function: &ItemFn, error: Error) -> TokenStream {
    let error = error.into_compile_error();
    let companion = companion(function, &quote!(::core::unreachable!()));
    quote!(#error #companion)
}

/// A struct with braces lives only among types, so it can share the function's name.
fn companion(function: &ItemFn, body: &TokenStream) -> TokenStream {
    let (visibility, name) = (&function.vis, &function.sig.ident);
    quote! {
        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code)]
        #visibility struct #name {}

        #[allow(deprecated)]
        impl #name {
            /// The function as a tool, to give to a server.
            #visibility fn tool() -> ::mcpgen_runtime::Tool {
                #body
            }
        }
    }
}

/// Names that the user's own cannot clash with.
fn locals() -> (Ident, Ident) {
    (Ident::new("__cx", Span::mixed_site()), Ident::new("__arguments", Span::mixed_site()))
}

fn generated(function: &ItemFn, options: &Options, signature: &Signature<'_>) -> TokenStream {
    let (function, name, (cx, arguments)) = (&function.sig.ident, &options.name, locals());
    let decoded =
        signature.arguments.map(|_| quote!(::mcpgen_runtime::Model::from_json(#arguments)?));
    quote! {
        ::mcpgen_runtime::__private::generated(#name, |#cx, #arguments| {
            ::core::result::Result::Ok(#function(#cx, #decoded).into_arguments())
        })
    }
}

fn written(function: &ItemFn, options: &Options, signature: &Signature<'_>) -> TokenStream {
    let Options { name, title, price, idempotent, replace, raw_schema, .. } = options;
    let (cx, arguments) = locals();
    let docs = function.attrs.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(doc) if doc.path.is_ident("doc") => Some(&doc.value),
        _ => None,
    });
    let effect = options.effect.clone().unwrap_or_else(|| Ident::new("Write", Span::call_site()));
    let output = match &options.output {
        Some(kind) => quote_spanned! {kind.span()=>
            ::core::option::Option::Some(::mcpgen_runtime::__private::output_schema::<#kind>())
        },
        None => quote!(::core::option::Option::None),
    };
    let (input, decoded) = input(options, signature);
    let run = run(function, signature, decoded);
    quote! {
        #[allow(unused_imports)]
        use ::mcpgen_runtime::__private::{AsJson as _, Infallible as _, OwnArguments as _};
        ::mcpgen_runtime::__private::written(
            ::mcpgen_runtime::__private::Attributes {
                name: #name,
                title: #title,
                docs: &[#(#docs),*],
                effect: ::mcpgen_runtime::Effect::#effect,
                idempotent: #idempotent,
                input: #input,
                output: #output,
                raw_schema: #raw_schema,
                replaces: #replace,
                price: #price,
            },
            |#cx, #arguments| #run,
        )
    }
}

/// The schema, and the expression that decodes the arguments.
fn input(options: &Options, signature: &Signature<'_>) -> (TokenStream, Option<TokenStream>) {
    let (_, arguments) = locals();
    let private = quote!(::mcpgen_runtime::__private);
    let Some(kind) = signature.arguments else {
        return (quote!(::core::option::Option::Some(#private::no_arguments())), None);
    };
    if options.replace {
        let probe = quote!(#private::Replacing::<#kind>(::core::marker::PhantomData));
        let schema = quote_spanned!(kind.span()=> #probe.schema());
        return (schema, Some(quote_spanned!(kind.span()=> #probe.decode(#arguments)?)));
    }
    let own = quote!(<#kind as #private::ToolArguments>);
    (quote!(::core::option::Option::Some(#own::schema())), Some(quote!(#own::decode(#arguments)?)))
}

/// A future that calls the function and converts what it returns.
fn run(function: &ItemFn, signature: &Signature<'_>, decoded: Option<TokenStream>) -> TokenStream {
    let (name, (cx, arguments)) = (&function.sig.ident, locals());
    let decode = decoded.map(|decoded| quote!(let #arguments = #decoded;));
    let context = signature.context.map(|kind| quote_spanned!(kind.span()=> &#cx));
    let parameters = context.into_iter().chain(signature.arguments.map(|_| quote!(#arguments)));
    let wait = function.sig.asyncness.map(|_| quote!(.await));
    let returned = quote!(::mcpgen_runtime::__private::Returned(#name(#(#parameters),*) #wait));
    let place = match &function.sig.output {
        ReturnType::Type(_, kind) => kind.span(),
        ReturnType::Default => name.span(),
    };
    let answer = quote_spanned!(place=> #returned.split()?.into_output());
    match wait {
        Some(_) => quote_spanned!(name.span()=> async move { #decode #answer }),
        None => quote!(::mcpgen_runtime::__private::blocking(move || { #decode #answer })),
    }
}
