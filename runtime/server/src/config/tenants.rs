//! The `[tenants.NAME]` tables.

use serde_json::Value;
use tenuto_protocol::{Budget, Error, ErrorCode, Result};

use super::document::Document;
use super::document::Shape::{self, Count, Table, Texts};
use super::spending;

pub(super) const SHAPE: Shape = Table(&[
    ("grants", Texts),
    ("max_sessions", Count),
    ("max_runs", Count),
    ("requests_per_second", Count),
    ("budget", spending::BUDGET),
]);

/// Whoever names no tenant belongs to this one. It has every right.
pub(super) const OPERATOR: &str = "default";
const NAME_BYTES: usize = 64;

#[derive(Clone, Debug)]
pub(crate) struct Tenant {
    pub name: String,
    rights: Vec<Right>,
    pub max_sessions: Option<u64>,
    pub max_runs: Option<u64>,
    pub requests_per_second: Option<u64>,
    pub(super) budget: Option<Budget>,
}

/// What reaches the machine or its network, and so has to be granted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Right {
    Tools,
    Attachments,
    McpCommands,
    Endpoints,
}

const RIGHTS: [(Right, &str); 4] = [
    (Right::Tools, "tools"),
    (Right::Attachments, "attachments"),
    (Right::McpCommands, "mcp_commands"),
    (Right::Endpoints, "endpoints"),
];

/// The operator's comes first.
pub(super) fn read(document: &Document) -> Result<Vec<Tenant>> {
    let operator = (OPERATOR, &document.root["tenants"][OPERATOR]);
    let others = document.tables("tenants").filter(|(name, _)| *name != OPERATOR);
    std::iter::once(operator).chain(others).map(|(name, table)| read_one(document, name, table)).collect()
}

/// The `tenant` of the table at `key`.
pub(super) fn named_in<'a>(document: &'a Document, key: [&str; 2]) -> Result<&'a str> {
    match document.root[key[0]][key[1]]["tenant"].as_str().unwrap_or(OPERATOR) {
        name if name == OPERATOR || document.root["tenants"][name].is_object() => Ok(name),
        _ => Err(document.refuse(&[key[0], key[1], "tenant"], "`tenant` must name a [tenants.NAME] table. Add one.")),
    }
}

fn read_one(document: &Document, name: &str, table: &Value) -> Result<Tenant> {
    let refuse = |key, complaint: &str| document.refuse(&["tenants", name, key], complaint);
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if !is_plain || !(1..=NAME_BYTES).contains(&name.len()) {
        return Err(refuse("", &format!("A tenant's name takes 1 to {NAME_BYTES} letters, digits, `-` and `_`.")));
    }
    let find = |given: &Value| {
        let known = RIGHTS.iter().find(|(_, word)| given.as_str().is_some_and(|it| it.eq_ignore_ascii_case(word)));
        let complaint = || refuse("grants", &format!("`grants` takes: {}.", RIGHTS.map(|(_, word)| word).join(", ")));
        known.map(|(right, _)| *right).ok_or_else(complaint)
    };
    let rights: Vec<_> = table["grants"].as_array().into_iter().flatten().map(find).collect::<Result<_>>()?;
    if name == OPERATOR && !table["grants"].is_null() {
        return Err(refuse("grants", "The tenant `default` has every right. Give this one another name."));
    }
    let has_workspace = document.tables("workspaces").any(|(_, workspace)| workspace["tenant"] == name);
    if !has_workspace && rights.iter().any(|right| *right != Right::Endpoints) {
        return Err(refuse("grants", &format!("These grants need a workspace. Give one `tenant = \"{name}\"`.")));
    }
    let quota = |key| match table[key].as_u64() {
        Some(0) => Err(refuse(key, &format!("`{key}` must be at least 1. For no limit, leave it out."))),
        quota => Ok(quota),
    };
    Ok(Tenant {
        name: name.into(),
        rights,
        max_sessions: quota("max_sessions")?,
        max_runs: quota("max_runs")?,
        requests_per_second: quota("requests_per_second")?,
        budget: spending::read_budget(document, name)?,
    })
}

impl Tenant {
    pub fn is_operator(&self) -> bool {
        self.name == OPERATOR
    }

    pub fn has(&self, right: Right) -> bool {
        self.is_operator() || self.rights.contains(&right)
    }

    pub fn check(&self, right: Right, what: &str) -> Result<()> {
        let Some((_, word)) = RIGHTS.iter().find(|(it, _)| *it == right && !self.has(right)) else { return Ok(()) };
        let message =
            format!("{what} needs the grant `{word}`, which the tenant {} lacks. Ask the operator.", self.name);
        Err(Error::new(ErrorCode::Forbidden, message))
    }

    /// For what concerns the whole machine, and no grant allows.
    pub fn check_is_operator(&self, what: &str) -> Result<()> {
        match self.is_operator() {
            true => Ok(()),
            false => {
                Err(Error::new(ErrorCode::Forbidden, format!("{what} is for the operator, and for no other tenant.")))
            }
        }
    }
}
