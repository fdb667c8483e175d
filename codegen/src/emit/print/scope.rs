//! Spells types within one module, and collects the imports that this takes.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use proc_macro2::TokenStream;
use quote::quote;

use super::{Printer, identifier};
use crate::emit::plan::{SHARED, Type};

const RUNTIME: &str = "mcpgen_runtime";
const JSON: &str = "mcpgen_runtime::serde_json";
const COLLECTIONS: &str = "std::collections";

pub(super) struct Scope<'a> {
    pub(super) printer: &'a Printer<'a>,
    module: usize,
    declared: HashSet<&'a str>,
    imports: BTreeMap<&'static str, BTreeSet<&'a str>>,
}

impl<'a> Scope<'a> {
    pub(super) fn new(printer: &'a Printer<'a>, module: usize) -> Self {
        let names = printer.members[module].iter().map(|&item| &*printer.plan.items[item].name);
        Self { printer, module, declared: names.collect(), imports: BTreeMap::new() }
    }

    /// Spells a type. `holder` is the class that holds it directly, and that may have to box it.
    pub(super) fn spell(&mut self, ty: &Type, holder: Option<usize>) -> TokenStream {
        match ty {
            Type::Any | Type::Untyped => self.import(JSON, "Value"),
            Type::Bool => quote!(bool),
            Type::I64 => quote!(i64),
            Type::U64 => quote!(u64),
            Type::I128 => quote!(i128),
            Type::Number => self.import(JSON, "Number"),
            Type::String => quote!(String),
            Type::File => self.runtime("File"),
            Type::List(item) => applied(&quote!(Vec), &self.spell(item, None)),
            Type::Map(values) => {
                let map = match **values {
                    Type::Any | Type::Untyped => self.import(JSON, "Map"),
                    _ => self.import(COLLECTIONS, "BTreeMap"),
                };
                let values = self.spell(values, None);
                quote!(#map<String, #values>)
            }
            Type::Nullable(inner) => applied(&quote!(Option), &self.spell(inner, holder)),
            Type::Tuple(items) => {
                let items = items.iter().map(|item| self.spell(item, holder));
                quote!((#(#items,)*))
            }
            Type::Named(named) => {
                let boxed = holder.is_some_and(|by| self.printer.layout.is_boxed(by, named.class));
                let path = self.path(named.item);
                if boxed { applied(&quote!(Box), &path) } else { path }
            }
        }
    }

    pub(super) fn path(&mut self, item: usize) -> TokenStream {
        let plan = self.printer.plan;
        let (name, home) = (identifier(&plan.items[item].name), plan.items[item].module);
        let module = identifier(&plan.modules[home].name);
        match home {
            _ if home == self.module => quote!(#name),
            SHARED => {
                self.imports.entry("super").or_default().insert(&plan.modules[home].name);
                quote!(#module::#name)
            }
            _ => quote!(super::#module::#name),
        }
    }

    pub(super) fn runtime(&mut self, name: &'static str) -> TokenStream {
        self.import(RUNTIME, name)
    }

    /// Where the backend has a `File` or a `Model` of its own, ours goes by its full path.
    fn import(&mut self, home: &'static str, name: &'static str) -> TokenStream {
        let identifier = identifier(name);
        if self.declared.contains(name) {
            let home = module_path(home);
            return quote!(#home::#identifier);
        }
        self.imports.entry(home).or_default().insert(name);
        quote!(#identifier)
    }

    /// The `use` lines, in their customary groups.
    pub(super) fn imports(&self) -> [TokenStream; 3] {
        let import = |home: &&str| {
            let names: Vec<_> = self.imports.get(home)?.iter().map(|n| identifier(n)).collect();
            let home = module_path(home);
            Some(match &*names {
                [only] => quote!(use #home::#only;),
                _ => quote!(use #home::{#(#names),*};),
            })
        };
        [&[COLLECTIONS][..], &[JSON, RUNTIME], &["super"]]
            .map(|homes| homes.iter().filter_map(import).collect())
    }
}

pub(super) fn applied(generic: &TokenStream, argument: &TokenStream) -> TokenStream {
    quote!(#generic<#argument>)
}

fn module_path(path: &str) -> TokenStream {
    let segments = path.split("::").map(|segment| quote::format_ident!("{segment}"));
    quote!(#(#segments)::*)
}
