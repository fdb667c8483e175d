//! The GraphQL types that a catalog keeps.

use std::collections::{BTreeMap, HashSet};

use crate::{Catalog, GraphqlRequest, GraphqlType};

impl Catalog {
    /// A type of the GraphQL schema, if a root field reaches it. It is parsed at each call.
    pub fn graphql_type(&self, name: &str) -> Option<GraphqlType> {
        serde_json::from_str(self.graphql.get(name)?.text()).ok()
    }

    /// Keeps the GraphQL types that a selection under some root field could reach. Of the others,
    /// and of the root types, it keeps what the documents select, so that the rest cannot drift.
    pub fn retain_graphql_types(&mut self) {
        let (mut of_fields, mut of_documents, mut selected) = (vec![], vec![], HashSet::new());
        for binding in self.operations.iter().filter_map(|it| it.binding.graphql()) {
            match &binding.request {
                GraphqlRequest::Field(field) => of_fields.push(field.type_name.clone()),
                GraphqlRequest::Document(document) => {
                    of_documents.push(document.type_name.clone());
                    selected.extend(document.outline.split([' ', ':']));
                }
            }
        }
        let cut = |mut whole: GraphqlType| {
            whole.fields.retain(|field| selected.contains(&*field.name));
            whole
        };
        let mut kept = BTreeMap::new();
        while let Some(name) = of_fields.pop() {
            let Some(found) = self.graphql_type(&name) else { continue };
            if found.is_root {
                of_documents.push(name);
            } else {
                of_fields.extend(found.referents().map(String::from));
                kept.extend(self.graphql.remove_entry(&name));
            }
        }
        of_documents.extend(selected.iter().map(|word| (*word).to_owned()));
        while let Some(name) = of_documents.pop() {
            let Some(found) = self.graphql_type(&name).map(cut) else { continue };
            of_documents.extend(found.fields.iter().map(|field| field.type_name().to_owned()));
            self.graphql.remove(&name);
            kept.insert(name, found.stored());
        }
        self.graphql = kept;
    }
}
