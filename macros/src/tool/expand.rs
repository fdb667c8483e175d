//! The code that stands beside a tool's function.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, ItemFn, LitStr, Meta, ReturnType};

use super::Kind;
use super::options::Options;
use super::signature::Signature;

pub(super) fn tool(function: &ItemFn, options: &Options, signature: &Signature<'_>) -> TokenStream {
    let body = if options.operation { generated } else { written };
    let (tool, private) = (body(function, options, signature), quote!(::mcpgen_runtime::__private));
    let body = match (options.kind, &options.uri) {
        (Kind::Prompt, _) => quote!(#private::prompt({ #tool })),
        (_, Some(uri)) => {
            let check = quote_spanned!(uri.span()=> const _: () = ::mcpgen_runtime::__private::check_uri(#uri););
            let mime_type = optional(options.mime_type.as_ref().map(|it| quote!(#it)));
            quote!(#check #private::resource({ #tool }, #uri, #mime_type))
        }
        _ => tool,
    };
    companion(options.kind, function, options.name.as_ref(), &body)
}

pub(super) fn stand_in(kind: Kind, function: &ItemFn, error: Error) -> TokenStream {
    let error = error.into_compile_error();
    let companion = companion(kind, function, None, &quote!(::core::unreachable!()));
    quote!(#error #companion)
}

/// A struct with braces lives only among types, so it can share the function's name.
fn companion(
    kind: Kind,
    function: &ItemFn,
    tool_name: Option<&LitStr>,
    body: &TokenStream,
) -> TokenStream {
    let tool_name = tool_name.map(LitStr::value).unwrap_or_default();
    let (visibility, name) = (&function.vis, &function.sig.ident);
    let (method, returned) = match kind {
        Kind::Tool => (quote!(tool), quote!(Tool)),
        Kind::Prompt => (quote!(prompt), quote!(Prompt)),
        Kind::Resource => (quote!(resource), quote!(Resource)),
    };
    let doc = format!("The function as a {kind}, to give to a server.");
    quote! {
        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code)]
        #visibility struct #name {}

        #[allow(deprecated)]
        impl #name {
            #[doc(hidden)]
            #[allow(dead_code)]
            #visibility const NAME: &'static str = #tool_name;

            #[doc = #doc]
            #visibility fn #method() -> ::mcpgen_runtime::#returned {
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
            ::core::result::Result::Ok(::mcpgen_runtime::__private::arguments_of(#function(#cx, #decoded)))
        })
    }
}

fn written(function: &ItemFn, options: &Options, signature: &Signature<'_>) -> TokenStream {
    let Options { name, title, price, idempotent, replace, raw_schema, calls, .. } = options;
    let (cx, arguments) = locals();
    let docs = function.attrs.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(doc) if doc.path.is_ident("doc") => Some(&doc.value),
        _ => None,
    });
    let effect = options.effect.clone().unwrap_or_else(|| Ident::new("Write", Span::call_site()));
    let output = optional(options.output.as_ref().map(
        |kind| quote_spanned!(kind.span()=> ::mcpgen_runtime::__private::output_schema::<#kind>()),
    ));
    let price = optional(price.as_ref().map(|price| quote!(#price.into())));
    let (input, decoded) = input(options, signature);
    let run = run(options.kind, function, signature, decoded);
    let check = quote_spanned! {name.span()=>
        const _: () = ::mcpgen_runtime::__private::check_name(#name);
    };
    quote! {
        #check
        #[allow(unused_imports)]
        use ::mcpgen_runtime::__private::{AsJson as _, AsJsonResource as _, Displayed as _, Infallible as _, OwnArguments as _};
        ::mcpgen_runtime::__private::written(
            ::mcpgen_runtime::__private::Written {
                name: #name.into(),
                alias: ::core::option::Option::None,
                title: #title.into(),
                description: ::mcpgen_runtime::__private::description(&[#(#docs),*]),
                effect: ::mcpgen_runtime::Effect::#effect,
                idempotent: #idempotent,
                input: #input,
                output: #output,
                raw_schema: #raw_schema,
                replaces: #replace,
                kind: ::mcpgen_runtime::__private::ToolKind::Ordinary,
                timeout: ::core::option::Option::None,
                price: #price,
                calls: ::std::vec![#(#calls::NAME),*],
                item: ::core::option::Option::None,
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
fn run(
    kind: Kind,
    function: &ItemFn,
    signature: &Signature<'_>,
    decoded: Option<TokenStream>,
) -> TokenStream {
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
    let convert = match kind {
        Kind::Tool => Ident::new("into_output", place),
        Kind::Prompt => Ident::new("into_prompt", place),
        Kind::Resource => Ident::new("into_resource", place),
    };
    let answer = quote_spanned!(place=> #returned.split().map_err(|failure| failure.into_error())?.#convert());
    match wait {
        Some(_) => quote_spanned!(name.span()=> async move { #decode #answer }),
        None => quote!(::mcpgen_runtime::__private::blocking(move || { #decode #answer })),
    }
}

fn optional(value: Option<TokenStream>) -> TokenStream {
    let Some(value) = value else { return quote!(::core::option::Option::None) };
    quote!(::core::option::Option::Some(#value))
}
