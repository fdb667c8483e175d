//! Takes the comments out of settings, since people keep old secrets in them.

use toml_edit::visit_mut::{self, VisitMut};
use toml_edit::{DocumentMut, Item, KeyMut, Table, Value};

pub(super) fn remove(file: &mut DocumentMut) {
    Remover.visit_document_mut(file);
    file.set_trailing("");
}

struct Remover;

impl VisitMut for Remover {
    fn visit_table_mut(&mut self, table: &mut Table) {
        table.decor_mut().clear();
        visit_mut::visit_table_mut(self, table);
    }

    fn visit_table_like_kv_mut(&mut self, mut key: KeyMut<'_>, item: &mut Item) {
        key.leaf_decor_mut().clear();
        key.dotted_decor_mut().clear();
        self.visit_item_mut(item);
    }

    fn visit_value_mut(&mut self, value: &mut Value) {
        value.decor_mut().clear();
        match value {
            Value::Array(items) => items.set_trailing(""),
            Value::InlineTable(table) => table.set_trailing(""),
            _ => {}
        }
        visit_mut::visit_value_mut(self, value);
    }
}
