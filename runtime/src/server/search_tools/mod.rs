//! `find_tools` and `call_tool`, which stand in for a list that is too long for a model.

mod call_tool;
mod find_tools;

use mcpgen_rules::ToolMode;

use crate::context::caller::Caller;
use crate::directory::Directory;

pub(super) fn add_to(mut directory: Directory) -> Directory {
    let has_scripts = directory.view(&Caller::default()).has_scripts();
    let may_search = directory.policy.rules.mode != ToolMode::All;
    let find = (may_search || has_scripts).then(|| find_tools::tool(has_scripts));
    let tools = find.into_iter().chain(may_search.then(call_tool::tool));
    let entries = tools.flat_map(|tool| directory.policy.built_in(tool));
    directory.search_tools = entries.collect();
    directory
}
