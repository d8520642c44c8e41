//! The `[workspaces.NAME]` tables, and the `roots` that every working directory must lie under.
//!
//! Links are followed at each use, since one can be made or changed while the runtime runs.

use std::path::{Path, PathBuf};

use serde_json::Value;
use tenuto_protocol::{Address, Error, ErrorCode, HandoffPolicy, Result, Scope, Workspace};

use super::document::Document;
use super::document::Shape::{self, Count, Flag, Table, Text};
use super::{Tenant, tenants};

pub(super) const SHAPE: Shape =
    Table(&[("path", Text), ("tenant", Text), ("org", Text), ("max_workers", Count), ("handoff", HANDOFF)]);
const HANDOFF: Shape = Table(&[("enabled", Flag), ("at_percent", Count), ("after_compactions", Count)]);
const MAX_WORKERS: u32 = 2;

#[derive(Clone, Debug)]
pub(crate) struct Workspaces {
    /// In the order of the file. The operator always has one.
    declared: Vec<(String, PathBuf)>,
    /// One for each workspace of the file.
    teams: Vec<Team>,
    roots: Vec<PathBuf>,
    /// For any tenant but the operator: the folders of all the others.
    foreign: Option<Vec<PathBuf>>,
}

/// What a workspace says of its seats.
#[derive(Clone, Debug)]
pub(crate) struct Team {
    tenant: String,
    pub name: String,
    pub org: String,
    pub max_workers: u32,
    pub handoff: HandoffPolicy,
}

impl Workspaces {
    pub(super) fn read(document: &Document) -> Result<Self> {
        let (mut declared, mut teams) = (Vec::new(), Vec::new());
        for (name, table) in document.tables("workspaces") {
            let no_path = || document.refuse(&["workspaces", name], "A workspace needs a `path`. Add one.");
            declared.push((name.into(), document.resolve(table["path"].as_str().ok_or_else(no_path)?).into()));
            teams.push(read_team(document, name, table)?);
        }
        if document.root["roots"].as_array().is_some_and(Vec::is_empty) {
            return Err(document.refuse(&["roots"], "`roots` is empty. Name a folder, or leave the key out."));
        }
        check_apart(document, &declared, &teams)?;
        let roots = document.texts("roots").map(|root| document.resolve(root).into()).collect();
        Ok(Self { declared, teams, roots, foreign: None })
    }

    pub(super) fn of(&self, tenant: &Tenant) -> Self {
        let all = self.declared.iter().cloned().zip(self.teams.iter().cloned());
        let (own, others): (Vec<_>, Vec<_>) = all.partition(|(_, team)| team.tenant == tenant.name);
        let (mut declared, teams): (Vec<_>, _) = own.into_iter().unzip();
        if declared.is_empty() && tenant.is_operator() {
            declared.push(("default".into(), ".".into()));
        }
        let foreign = (!tenant.is_operator()).then(|| others.into_iter().map(|((_, path), _)| path).collect());
        Self { declared, teams, roots: self.roots.clone(), foreign }
    }

    pub fn foreign(&self) -> impl Iterator<Item = &Path> {
        self.foreign.iter().flatten().map(PathBuf::as_path)
    }

    /// The real paths of the folders that a tenant is kept to. The operator is kept to none.
    pub fn bounds(&self) -> Option<Vec<PathBuf>> {
        self.foreign.as_ref().map(|_| self.declared.iter().flat_map(|(_, path)| path.canonicalize()).collect())
    }

    /// For a session that names none. A tenant with no workspace has no directory at all.
    pub fn usual_directory(&self) -> Result<Option<String>> {
        match (&self.foreign, self.declared.first()) {
            (None, _) => Ok(std::env::current_dir().ok().map(|cwd| cwd.to_string_lossy().into_owned())),
            (Some(_), first) => first.map(|(name, _)| Ok(self.find(Some(name))?.directory)).transpose(),
        }
    }

    /// For a thread.
    pub fn directory(&self, name: Option<&str>) -> Result<Option<String>> {
        if name.is_none() && self.declared.is_empty() { Ok(None) } else { Ok(Some(self.find(name)?.directory)) }
    }

    pub fn teams(&self) -> impl Iterator<Item = &Team> {
        self.teams.iter()
    }

    pub fn team(&self, seat: &Address) -> Result<&Team> {
        self.teams().find(|team| team.name == seat.workspace).ok_or_else(|| Error::unknown_target(seat))
    }

    /// Those that can be used now.
    pub fn list(&self) -> Vec<Workspace> {
        self.declared.iter().filter_map(|(name, _)| self.find(Some(name)).ok()).collect()
    }

    pub fn find(&self, name: Option<&str>) -> Result<Workspace> {
        let names = || self.declared.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
        let (name, path) = match (name, self.declared.as_slice()) {
            (None, [only]) => only,
            (None, _) => return Err(Error::invalid_params(format!("Give `workspace`: one of {}.", names()))),
            (Some(name), declared) => declared.iter().find(|(declared, _)| declared == name).ok_or_else(|| {
                let message = format!("There is no workspace `{name:.200}`. Use one of: {}.", names());
                Error::new(ErrorCode::WorkspaceNotFound, message)
            })?,
        };
        let directory = real_directory(path)?;
        self.authorise(&directory, Scope::Owner)?;
        Ok(Workspace { name: name.clone(), directory: directory.to_string_lossy().into() })
    }

    /// Where no roots are set, an owner may work anywhere, and anyone else in the workspaces. Other tenants than the
    /// operator may work only in their own.
    pub fn authorise(&self, directory: &Path, scope: Scope) -> Result<()> {
        let (allowed, cure): (Vec<_>, _) = match scope {
            _ if self.foreign.is_none() && !self.roots.is_empty() => {
                (self.roots.iter().collect(), "Use one under `roots` in tenuto.toml")
            }
            Scope::Owner if self.foreign.is_none() => return Ok(()),
            _ => (self.declared.iter().map(|(_, path)| path).collect(), "Use one in a workspace"),
        };
        // A directory that is missing gets the same answer, so that nobody learns what exists outside.
        let is_under = |real: PathBuf| allowed.iter().flat_map(|it| it.canonicalize()).any(|it| real.starts_with(it));
        if directory.canonicalize().is_ok_and(is_under) {
            return Ok(());
        }
        let directory = directory.display().to_string();
        let message = format!("The directory {directory:.500} is outside the authorised ones, or missing. {cure}.");
        Err(Error::new(ErrorCode::WorkspaceUnauthorized, message))
    }
}

fn read_team(document: &Document, name: &str, table: &Value) -> Result<Team> {
    let count = |value: &Value| value.as_u64().and_then(|count| u32::try_from(count).ok());
    let within = |key, most| match count(&table["handoff"][key]) {
        Some(given) if !(1..=most).contains(&given) => {
            Err(document.refuse(&["workspaces", name, "handoff", key], format!("`{key}` must be from 1 to {most}.")))
        }
        given => Ok(given),
    };
    Ok(Team {
        tenant: tenants::named_in(document, ["workspaces", name])?.into(),
        name: name.into(),
        org: table["org"].as_str().unwrap_or("default").into(),
        max_workers: count(&table["max_workers"]).unwrap_or(MAX_WORKERS),
        handoff: HandoffPolicy {
            enabled: table["handoff"]["enabled"].as_bool(),
            at_percent: within("at_percent", 100)?,
            after_compactions: within("after_compactions", u32::MAX)?,
        },
    })
}

/// A workspace within another tenant's would be open to that one.
fn check_apart(document: &Document, declared: &[(String, PathBuf)], teams: &[Team]) -> Result<()> {
    let real = |path: &PathBuf| path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default();
    let all: Vec<_> = declared.iter().map(|(_, path)| real(path)).zip(teams).collect();
    for (path, team) in &all {
        if let Some((_, outer)) =
            all.iter().find(|(outer, other)| other.tenant != team.tenant && path.starts_with(outer))
        {
            let complaint = format!("This lies within `{}`, a workspace of another tenant. Move it out.", outer.name);
            return Err(document.refuse(&["workspaces", &team.name, "path"], complaint));
        }
    }
    Ok(())
}

fn real_directory(path: &Path) -> Result<PathBuf> {
    path.canonicalize().ok().filter(|real| real.is_dir()).ok_or_else(|| {
        let message = format!("The workspace's folder {} does not exist. Make it, or mend its `path`.", path.display());
        Error::new(ErrorCode::WorkspaceNotFound, message)
    })
}
