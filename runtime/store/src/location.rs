use std::path::{Path, PathBuf};

use tenuto_protocol::{Error, ErrorCode, Result};

use crate::postgres::Address;

/// Where a store is.
#[derive(Clone, Debug)]
pub struct Location(pub(crate) Target);

#[derive(Clone, Debug)]
pub(crate) enum Target {
    File(PathBuf),
    Postgres(Box<Address>),
}

impl Location {
    /// The SQLite file of a state folder.
    pub fn in_folder(home: &Path) -> Self {
        Self(Target::File(crate::sqlite::file_in(home)))
    }

    /// No error quotes `url`, which may hold a password. `password` is for one that holds none.
    pub fn parse(url: &str, password: Option<&str>) -> Result<Self> {
        let refuse = |fault: &str| Error::new(ErrorCode::InvalidConfig, format!("The store's URL {fault}."));
        match url.trim().split_once("://") {
            Some((scheme, rest)) if ["postgres", "postgresql"].iter().any(|it| it.eq_ignore_ascii_case(scheme)) => {
                Ok(Self(Target::Postgres(Box::new(Address::parse(rest, password).map_err(|fault| refuse(&fault))?))))
            }
            _ => Err(refuse("must be like postgres://USER@HOST/DATABASE. For SQLite, leave it out")),
        }
    }

    /// The name of a PostgreSQL database, which is the same by whatever host it is reached.
    pub fn database(&self) -> Option<&str> {
        match &self.0 {
            Target::File(_) => None,
            Target::Postgres(address) => Some(address.database()),
        }
    }

    /// The hosts and ports by which a PostgreSQL database is reached.
    pub fn server(&self) -> Option<String> {
        match &self.0 {
            Target::File(_) => None,
            Target::Postgres(address) => Some(address.server()),
        }
    }

    pub fn is_postgres(&self) -> bool {
        matches!(self.0, Target::Postgres(_))
    }
}
