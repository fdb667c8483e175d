//! What stands between the attribute's parentheses.

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::{Error, Ident, LitStr, Path, Result, Token, Type};

use super::Kind;

#[derive(Default)]
pub(super) struct Options {
    pub kind: Kind,
    /// Set by the attribute, or else from the name of the function.
    pub name: Option<LitStr>,
    pub title: String,
    pub price: Option<String>,
    /// The variant of `Effect`.
    pub effect: Option<Ident>,
    pub idempotent: bool,
    pub replace: bool,
    pub raw_schema: bool,
    pub output: Option<Type>,
    /// The functions of the operations and tools that it calls.
    pub calls: Vec<Path>,
    pub uri: Option<LitStr>,
    pub mime_type: Option<LitStr>,
    /// Whether the function is generated, and the lock says the rest.
    pub operation: bool,
}

impl Options {
    pub(super) fn parse(kind: Kind, attribute: TokenStream, function: &Ident) -> Result<Self> {
        let mut options = Self { kind, ..Self::default() };
        let mut seen = Vec::new();
        let parser = syn::meta::parser(|meta| {
            let key = meta.path.require_ident()?.clone();
            if seen.contains(&key) {
                return Err(meta.error(format!("`{key}` is given twice")));
            }
            options.set(&key, &meta)?;
            seen.push(key);
            Ok(())
        });
        parser.parse2(attribute)?;

        if options.operation && seen.len() > 1 {
            let message = "`operation` marks generated functions, and takes no other setting";
            return Err(Error::new_spanned(seen.iter().find(|key| *key != "operation"), message));
        }
        if kind == Kind::Resource && options.uri.is_none() {
            let message =
                "a resource needs its address: `#[mcp_resource(uri = \"team://readme\")]`";
            return Err(Error::new(proc_macro2::Span::call_site(), message));
        }
        options.name.get_or_insert(LitStr::new(&function.unraw().to_string(), function.span()));
        Ok(options)
    }

    fn set(&mut self, key: &Ident, meta: &ParseNestedMeta<'_>) -> Result<()> {
        match key.to_string().as_str() {
            setting if !self.kind.takes(setting) => return Err(meta.error(self.kind.expected())),
            "uri" => self.uri = Some(meta.value()?.parse()?),
            "mime_type" => self.mime_type = Some(meta.value()?.parse()?),
            "read" => self.set_effect("Read", key)?,
            "write" => self.set_effect("Write", key)?,
            "destructive" => self.set_effect("Destructive", key)?,
            "idempotent" => self.idempotent = true,
            "replace" => self.replace = true,
            "raw_schema" => self.raw_schema = true,
            "name" => self.name = Some(meta.value()?.parse()?),
            "title" => self.title = meta.value()?.parse::<LitStr>()?.value(),
            "price" => self.price = Some(price(meta)?),
            "output" => self.output = Some(meta.value()?.parse()?),
            "calls" => meta.parse_nested_meta(|callee| {
                self.calls.push(callee.path);
                Ok(())
            })?,
            "operation" => {
                self.operation = true;
                if meta.input.peek(Token![=]) {
                    self.name = Some(meta.value()?.parse()?);
                }
            }
            _ => return Err(meta.error(self.kind.expected())),
        }
        Ok(())
    }

    fn set_effect(&mut self, variant: &str, key: &Ident) -> Result<()> {
        let message = "a tool has one effect: `read`, `write` or `destructive`";
        match self.effect.replace(Ident::new(variant, key.span())) {
            None => Ok(()),
            Some(_) => Err(Error::new_spanned(key, message)),
        }
    }
}

fn price(meta: &ParseNestedMeta<'_>) -> Result<String> {
    let literal: LitStr = meta.value()?.parse()?;
    let text = literal.value();
    let number = text.strip_prefix('$').unwrap_or(&text);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    if is_digits(whole) && is_digits(fraction) {
        return Ok(text);
    }
    Err(Error::new_spanned(literal, "a price is a decimal number, such as \"$0.01\""))
}
