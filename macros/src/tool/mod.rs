//! `#[mcp_tool]`, and `#[mcp_prompt]` and `#[mcp_resource]`, whose functions are read the same way.

mod expand;
mod kind;
mod options;
mod signature;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, ItemFn};

pub(crate) use self::kind::Kind;
use self::options::Options;
use self::signature::Signature;

/// After a mistake the function is still emitted, with a stand-in for its tool, so that the user
/// sees that one error and none that follow from it.
pub(crate) fn expand(kind: Kind, attribute: TokenStream, item: TokenStream) -> TokenStream {
    let Ok(function) = syn::parse2::<ItemFn>(item.clone()) else {
        let error = Error::new(
            proc_macro2::Span::call_site(),
            format!("`#[mcp_{kind}]` goes on a function"),
        );
        return error.into_compile_error().into_iter().chain(item).collect();
    };
    if let Some(receiver) = function.sig.receiver() {
        let message = format!("a {kind} is a free function; share values through `Context::state`");
        let error = Error::new_spanned(receiver, message).into_compile_error();
        return quote!(#error #item);
    }
    let options = Options::parse(kind, attribute, &function.sig.ident);
    let tool = match (options, Signature::read(kind, &function)) {
        (Ok(options), Ok(signature)) => expand::tool(&function, &options, &signature),
        (Err(mut first), Err(second)) => {
            first.combine(second);
            expand::stand_in(kind, &function, first)
        }
        (Err(error), _) | (_, Err(error)) => expand::stand_in(kind, &function, error),
    };
    quote!(#item #tool)
}
