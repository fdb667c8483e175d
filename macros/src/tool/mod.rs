//! `#[mcp_tool]`.

mod expand;
mod options;
mod signature;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, ItemFn};

use self::options::Options;
use self::signature::Signature;

/// After a mistake the function is still emitted, with a stand-in for its tool, so that the user
/// sees that one error and none that follow from it.
pub(crate) fn expand(attribute: TokenStream, item: TokenStream) -> TokenStream {
    let Ok(function) = syn::parse2::<ItemFn>(item.clone()) else {
        let error = Error::new(proc_macro2::Span::call_site(), "`#[mcp_tool]` goes on a function");
        return error.into_compile_error().into_iter().chain(item).collect();
    };
    if let Some(receiver) = function.sig.receiver() {
        let message = "a tool is a free function; share values through `Context::state`";
        let error = Error::new_spanned(receiver, message).into_compile_error();
        return quote!(#error #item);
    }
    let tool = match (Options::parse(attribute, &function.sig.ident), Signature::read(&function)) {
        (Ok(options), Ok(signature)) => expand::tool(&function, &options, &signature),
        (Err(mut first), Err(second)) => {
            first.combine(second);
            expand::stand_in(&function, first)
        }
        (Err(error), _) | (_, Err(error)) => expand::stand_in(&function, error),
    };
    quote!(#item #tool)
}
