//! Parts the items that have one shape, and yet cannot be one Rust type.

use std::collections::HashMap;

use super::plan::{CodePlan, Type};

/// Items stay in one class only if they are spelled alike, have the same schema where they show
/// it, and hold the same classes.
pub(super) fn split(plan: &mut CodePlan<'_>) {
    let mut classes: Vec<_> = (0..plan.items.len()).collect();
    let mut firsts = HashMap::new();
    // An item that shares a class comes after all that it holds, apart from those that share none.
    for (index, item) in plan.items.iter_mut().enumerate() {
        item.shape.types_mut().into_iter().for_each(|ty| reclass(ty, &classes));
        let schema = item.schema.as_ref().map(|schema| schema.text.clone());
        let key = (item.class, item.shape.clone(), item.spelling.clone(), schema);
        classes[index] = *firsts.entry(key).or_insert(index);
    }
    for (item, &class) in plan.items.iter_mut().zip(&classes) {
        item.class = class;
        item.shape.types_mut().into_iter().for_each(|ty| reclass(ty, &classes));
    }
    for function in plan.modules.iter_mut().flat_map(|module| &mut module.functions) {
        let types = function.arguments.iter_mut().chain(&mut function.result);
        types.for_each(|ty| reclass(ty, &classes));
    }
}

fn reclass(ty: &mut Type, classes: &[usize]) {
    match ty {
        Type::Named(named) => named.class = classes[named.item],
        Type::List(inner) | Type::Map(inner) | Type::Nullable(inner) => reclass(inner, classes),
        Type::Tuple(parts) => parts.iter_mut().for_each(|part| reclass(part, classes)),
        _ => {}
    }
}
