//! What the flags allow and forbid, as a session's settings.

use tenuto_protocol::{Budget, PermissionRules, Sandbox, Settings};

use crate::flags::PolicyFlags;

const READ_WORKSPACE: &str = "read(!secrets)";

/// The settings that must be sent for the flags to hold. Each takes the place of the stored one, and so carries over
/// whatever the flags leave out.
pub fn changes(flags: &PolicyFlags, stored: &Settings) -> Settings {
    Settings {
        permission_rules: rules(flags, stored.permission_rules.clone().unwrap_or_default()),
        sandbox: sandbox(flags, stored.sandbox.clone().unwrap_or_default()),
        budget: budget(flags, stored.budget.unwrap_or_default()),
        enable_config_discovery: (flags.untrusted && stored.enable_config_discovery == Some(true)).then_some(false),
        skip_custom_instructions: (flags.untrusted && stored.skip_custom_instructions != Some(true)).then_some(true),
        ..Settings::default()
    }
}

pub fn of_new_session(flags: &PolicyFlags) -> Settings {
    let usual = PermissionRules { allow: Some(vec![READ_WORKSPACE.into()]), ..PermissionRules::default() };
    Settings {
        permission_rules: rules(flags, usual.clone()).or(Some(usual)),
        enable_file_change_tracking: Some(true),
        available_tools: Some(["builtin:*", "custom:*", "seat:*", "mcp:*"].map(String::from).into()),
        enable_config_discovery: Some(!flags.untrusted),
        require_workspace_trust: Some(true),
        skip_custom_instructions: Some(flags.untrusted),
        ..changes(flags, &Settings::default())
    }
}

fn rules(flags: &PolicyFlags, stored: PermissionRules) -> Option<PermissionRules> {
    let mut rules = stored.clone();
    for (list, given) in [(&mut rules.allow, &flags.allow), (&mut rules.deny, &flags.deny)] {
        for rule in given {
            let list = list.get_or_insert_default();
            if !list.contains(rule) {
                list.push(rule.clone());
            }
        }
    }
    (rules != stored).then_some(rules)
}

fn sandbox(flags: &PolicyFlags, stored: Sandbox) -> Option<Sandbox> {
    let mut writable = stored.writable.clone();
    for folder in &flags.writable {
        let folders = writable.get_or_insert_default();
        if !folders.contains(folder) {
            folders.push(folder.clone());
        }
    }
    let sandbox = Sandbox {
        enabled: stored.enabled || flags.sandbox || flags.no_network || !flags.writable.is_empty(),
        network: if flags.no_network { Some(false) } else { stored.network },
        writable,
    };
    (sandbox != stored).then_some(sandbox)
}

fn budget(flags: &PolicyFlags, stored: Budget) -> Option<Budget> {
    let budget = Budget {
        max_turns: flags.max_turns.or(stored.max_turns),
        max_tokens: flags.max_tokens.or(stored.max_tokens),
        max_duration_ms: flags.max_time_ms.or(stored.max_duration_ms),
        max_cost_usd: flags.max_cost_usd.or(stored.max_cost_usd),
        ..stored
    };
    (budget != stored).then_some(budget)
}
