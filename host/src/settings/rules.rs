//! What flags and `mcpgen.toml` say about tools, as the runtime's rules.

use mcpgen_config::{self as file, Config, ConfigError};
use mcpgen_runtime::internal::{Paging, Rate, Rules, StatusTool, ToolMode, ToolRule, Wait};

use crate::flags::ServerFlags;

pub(super) fn apply(
    rules: &mut Rules,
    flags: &ServerFlags,
    config: &Config,
) -> Result<(), ConfigError> {
    (rules.include, rules.exclude) = flags.filter.with(&config.source);
    rules.deny.clone_from(&config.policy.deny);
    rules.approve.clone_from(&config.policy.approve);
    rules.allow.clone_from(&config.policy.allow);
    rules.keep_listed.clone_from(&config.server.keep_listed);
    rules.max_result_chars = config.server.max_result_chars;
    rules.mode = match flags.tools.or(config.server.tools) {
        None | Some(file::ToolMode::Auto) => ToolMode::Auto,
        Some(file::ToolMode::All) => ToolMode::All,
        Some(file::ToolMode::Search) => ToolMode::Search,
    };

    let (limits, written) = (&mut rules.limits, &config.limits);
    let rate = |file::Rate { calls, per }| Rate { calls, per };
    limits.concurrency = written.concurrency.map_or(limits.concurrency, Into::into);
    limits.caller_concurrency =
        written.caller_concurrency.map_or(limits.caller_concurrency, Into::into);
    limits.rate = written.rate.map_or(limits.rate, rate);
    limits.caller_rate = written.caller_rate.map_or(limits.caller_rate, rate);

    for (selector, tool) in &config.tools.0 {
        rules.tools.push((selector.clone(), rule(tool, config)?));
    }
    Ok(())
}

fn rule(tool: &file::Tool, config: &Config) -> Result<ToolRule, ConfigError> {
    Ok(ToolRule {
        name: tool.name.clone(),
        description: tool.description.clone(),
        effect: tool.effect,
        timeout: tool.timeout.map(|seconds| seconds.0),
        pins: tool.pins(config)?,
        fields: tool.fields.clone(),
        mask: tool.mask.clone(),
        max_result_chars: tool.max_result_chars,
        paging: tool.paging.clone().map(paging),
        wait: tool.wait.clone().map(|written| wait(written, config)).transpose()?,
        price: tool.price.clone(),
    })
}

fn paging(file::Paging { cursor, page, offset, size, next_cursor, items }: file::Paging) -> Paging {
    Paging { cursor, page, offset, size, next_cursor, items }
}

fn wait(wait: file::Wait, config: &Config) -> Result<Wait, ConfigError> {
    let status = match (wait.tool, wait.done.is_empty()) {
        (Some(_), true) => return Err(config.error("`wait` needs the states that are `done`")),
        (Some(tool), false) => {
            let id = wait.id.unwrap_or_else(|| "id".to_owned());
            let argument = wait.argument.unwrap_or_else(|| id.rsplit('.').take(1).collect());
            Some(StatusTool { tool, id, argument })
        }
        (None, _) if wait.id.is_some() || wait.argument.is_some() => {
            return Err(config.error("`wait` has an id and no `tool` to give it to"));
        }
        (None, _) => None,
    };
    Ok(Wait {
        disabled: wait.enabled == Some(false),
        status,
        state: wait.state,
        done: wait.done,
        budget: wait.budget.map(|seconds| seconds.0),
        interval: wait.interval.map(|seconds| seconds.0),
    })
}
