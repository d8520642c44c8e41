//! The `[permissions]` and `[sandbox]` tables.

use tenuto_protocol::{PermissionRules, Result, Sandbox, Settings};
use tenuto_tools::Rules;

use super::document::Document;
use super::document::Shape::{self, Flag, Table, Texts};
use super::{Right, Tenant};

pub(super) const PERMISSIONS: Shape = Table(&[("allow", Texts), ("ask", Texts), ("deny", Texts)]);
pub(super) const SANDBOX: Shape = Table(&[("enabled", Flag), ("network", Flag), ("writable", Texts)]);

#[derive(Clone, Debug)]
pub(crate) struct Policy {
    pub rules: PermissionRules,
    sandbox: Sandbox,
}

impl Policy {
    pub(super) fn read(document: &Document) -> Result<Self> {
        let rules: PermissionRules = serde_json::from_value(document.root["permissions"].clone()).unwrap_or_default();
        for (key, list) in [("allow", &rules.allow), ("ask", &rules.ask), ("deny", &rules.deny)] {
            let alone = PermissionRules { allow: list.clone(), ..PermissionRules::default() };
            Rules::parse(&[&alone], &[]).map_err(|error| document.refuse(&["permissions", key], error.message))?;
        }
        // A collaborator can approve a command, and one that ran unconfined could read the owner's token.
        let has_collaborators = document.tables("tokens").any(|(_, token)| {
            token["scope"] == "collaborator"
                && token["tenant"].as_str().is_none_or(|name| name == super::tenants::OPERATOR)
        });
        let table = &document.root["sandbox"];
        let writable = table["writable"].as_array().map(|paths| paths.iter().filter_map(|path| path.as_str()));
        let sandbox = Sandbox {
            enabled: table["enabled"].as_bool().unwrap_or(table.is_object() || has_collaborators),
            network: table["network"].as_bool(),
            writable: writable.map(|paths| paths.map(|path| document.resolve(path)).collect()),
        };
        Ok(Self { rules, sandbox })
    }

    /// Other tenants are always in the sandbox, and the folders that it opens to the operator stay shut to them. A command
    /// with a network could reach any endpoint, the database included.
    pub(super) fn of(&self, tenant: &Tenant) -> Self {
        let network = if tenant.has(Right::Endpoints) { self.sandbox.network } else { Some(false) };
        let confined = Sandbox { enabled: true, network, writable: None };
        Self { rules: self.rules.clone(), sandbox: if tenant.is_operator() { self.sandbox.clone() } else { confined } }
    }

    pub fn has_rules(&self) -> bool {
        self.rules != PermissionRules::default()
    }

    /// What the session leaves out is as the file has it.
    pub fn sandbox_for(&self, settings: &Settings) -> Option<Sandbox> {
        let own = settings.sandbox.as_ref().unwrap_or(&self.sandbox);
        own.enabled.then(|| Sandbox {
            enabled: true,
            network: own.network.or(self.sandbox.network),
            writable: own.writable.clone().or_else(|| self.sandbox.writable.clone()),
        })
    }

    pub fn usual_writable(&self) -> &[String] {
        self.sandbox.writable.as_deref().unwrap_or_default()
    }
}
