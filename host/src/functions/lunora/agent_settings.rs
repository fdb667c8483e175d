//! Which agents are offered. None is, unless they are both allowed and named.

use std::collections::HashSet;
use std::time::Duration;

use mcpgen_catalog::names::{MAX_LENGTH, snake_case};
use mcpgen_config::Lunora;
use mcpgen_runtime::Tool;

use super::agents::{self, Agent, ThreadsInUse};
use super::is_on;
use super::variables::{AGENT_TIMEOUT, AGENTS, ALLOW_AGENTS};

const USUAL_BUDGET: Duration = Duration::from_secs(60);

pub(super) fn tools(
    variable: &dyn Fn(&str) -> Option<String>,
    settings: &Lunora,
    notices: &mut Vec<String>,
) -> Vec<Tool> {
    let switch = variable(ALLOW_AGENTS).map(|word| is_on(&word));
    if switch.or(settings.allow_agents) != Some(true) {
        return Vec::new();
    }
    let named = match variable(AGENTS) {
        Some(list) => pairs(&list, notices),
        None => settings
            .agents
            .iter()
            .map(|(name, it)| (name.clone(), it.description.clone()))
            .collect(),
    };
    let budget = variable(AGENT_TIMEOUT).and_then(|text| milliseconds(&text));
    let budget = budget.or(settings.agent_timeout.map(|it| it.0)).unwrap_or(USUAL_BUDGET);
    let (mut taken, threads) = (HashSet::new(), ThreadsInUse::default());
    let agent = |(name, description): (String, String)| {
        let renamed = settings.agents.get(&name).and_then(|agent| agent.tool.clone());
        // `@lunora/mcp` keeps the name as it is written, and prompts may still call it that.
        let alias = renamed.is_none().then(|| format!("agent_{name}"));
        let tool = renamed.unwrap_or_else(|| format!("agent_{}", snake_case(&name)));
        if tool == "agent_" || tool.len() > MAX_LENGTH || !taken.insert(tool.clone()) {
            notices.push(format!(
                "the agent `{name}` is skipped, since `{tool}` is taken or unusable as a name; \
                 set its `tool` under [lunora.agents]"
            ));
            return None;
        }
        Some(Agent { name, budget, threads: threads.clone() }.tool(tool, alias, description))
    };
    let mut tools: Vec<_> = named.into_iter().filter_map(agent).collect();
    if tools.is_empty() {
        notices.push("agents are allowed, and none is named; set LUNORA_MCP_AGENTS".into());
    } else {
        tools.push(agents::status_tool());
    }
    tools
}

/// Reads `name:description;name:description`.
fn pairs(list: &str, notices: &mut Vec<String>) -> Vec<(String, String)> {
    let pair = |entry: &str| match entry.split_once(':').map(|(a, b)| (a.trim(), b.trim())) {
        Some((name, description)) if !name.is_empty() && !description.is_empty() => {
            Some((name.to_owned(), description.to_owned()))
        }
        _ => {
            notices.push(format!(
                "LUNORA_MCP_AGENTS: skipped {entry:?}, which is not name:description"
            ));
            None
        }
    };
    list.split(';').map(str::trim).filter(|entry| !entry.is_empty()).filter_map(pair).collect()
}

fn milliseconds(text: &str) -> Option<Duration> {
    let number = text.parse::<f64>().ok().filter(|number| *number > 0.0)?;
    Duration::try_from_secs_f64(number / 1000.0).ok()
}
