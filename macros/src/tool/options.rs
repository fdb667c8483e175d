//! What stands between the attribute's parentheses.

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::{Error, Ident, LitStr, Result, Token, Type};

const MAX_NAME_CHARS: usize = 64;

#[derive(Default)]
pub(super) struct Options {
    pub name: String,
    pub title: String,
    pub price: String,
    /// The variant of `Effect`.
    pub effect: Option<Ident>,
    pub idempotent: bool,
    pub replace: bool,
    pub raw_schema: bool,
    pub output: Option<Type>,
    /// Whether the function is generated, and the lock says the rest.
    pub operation: bool,
}

impl Options {
    pub(super) fn parse(attribute: TokenStream, function: &Ident) -> Result<Self> {
        let mut options = Self::default();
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
        if options.name.is_empty() {
            options.name = function.unraw().to_string();
            if !is_tool_name(&options.name) {
                let message = format!("{}; set one with `name = \"...\"`", name_rule());
                return Err(Error::new_spanned(function, message));
            }
        }
        Ok(options)
    }

    fn set(&mut self, key: &Ident, meta: &ParseNestedMeta<'_>) -> Result<()> {
        match key.to_string().as_str() {
            "read" => self.set_effect("Read", key)?,
            "write" => self.set_effect("Write", key)?,
            "destructive" => self.set_effect("Destructive", key)?,
            "idempotent" => self.idempotent = true,
            "replace" => self.replace = true,
            "raw_schema" => self.raw_schema = true,
            "name" => self.name = tool_name(meta)?,
            "title" => self.title = meta.value()?.parse::<LitStr>()?.value(),
            "price" => self.price = price(meta)?,
            "output" => self.output = Some(meta.value()?.parse()?),
            "operation" => {
                self.operation = true;
                if meta.input.peek(Token![=]) {
                    self.name = tool_name(meta)?;
                }
            }
            _ => {
                return Err(meta.error(
                    "expected `read`, `write`, `destructive`, `idempotent`, `replace`, \
                     `raw_schema`, `name = \"...\"`, `title = \"...\"`, `price = \"...\"` or `output = Type`",
                ));
            }
        }
        Ok(())
    }

    fn set_effect(&mut self, variant: &str, key: &Ident) -> Result<()> {
        match self.effect.replace(Ident::new(variant, key.span())) {
            None => Ok(()),
            Some(_) => Err(Error::new_spanned(
                key,
                "a tool has one effect: `read`, `write` or `destructive`",
            )),
        }
    }
}

fn tool_name(meta: &ParseNestedMeta<'_>) -> Result<String> {
    let literal: LitStr = meta.value()?.parse()?;
    Some(literal.value())
        .filter(|name| is_tool_name(name))
        .ok_or_else(|| Error::new_spanned(&literal, name_rule()))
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

fn is_tool_name(name: &str) -> bool {
    (1..=MAX_NAME_CHARS).contains(&name.len())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

fn name_rule() -> String {
    format!("a tool's name has 1 to {MAX_NAME_CHARS} of the characters a-z, 0-9 and _")
}
