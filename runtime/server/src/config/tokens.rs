//! The `[tokens.NAME]` tables.

use serde::Deserialize;
use tenuto_protocol::{Result, Scope, Secret};

use super::Variables;
use super::document::Document;
use super::document::Shape::{self, Table, Text};

pub(super) const SHAPE: Shape = Table(&[("scope", Text), ("token", Text), ("token_env", Text), ("tenant", Text)]);

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub secret: Secret,
    pub scope: Scope,
    /// The owner's own token has none.
    pub name: Option<String>,
    pub tenant: String,
}

/// The outer error is a fault in the file. The inner one is a variable that it names and that is not set.
pub(super) fn read(document: &Document, variable: Variables<'_>) -> Result<Result<Vec<Token>>> {
    let (mut tokens, mut unset) = (Vec::<Token>::new(), None);
    for (name, table) in document.tables("tokens") {
        let refuse = |key, complaint: &str| document.refuse(&["tokens", name, key], complaint);
        let scope = Scope::deserialize(&table["scope"])
            .map_err(|_| refuse("scope", "`scope` must be \"owner\", \"collaborator\" or \"viewer\"."))?;
        let tenant = super::tenants::named_in(document, ["tokens", name])?.into();
        let secret = match (table["token"].as_str(), &table["token_env"]) {
            (Some(secret), named) if named.is_null() => secret.to_owned(),
            (None, named) if !named.is_null() => {
                match document.secret_in_variable(&["tokens", name, "token_env"], named, variable)? {
                    Ok(secret) => secret,
                    Err(error) => {
                        unset = Some(error);
                        continue;
                    }
                }
            }
            _ => return Err(refuse("token_env", "Give one of `token` and `token_env`.")),
        };
        if !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(refuse("token", "A token must fit in an HTTP header. Use ASCII, with no spaces."));
        }
        if tokens.iter().any(|earlier| earlier.secret.expose() == secret) {
            return Err(refuse("token", "This token is the same as another. Give each its own value."));
        }
        tokens.push(Token { secret: secret.into(), scope, name: Some(name.into()), tenant });
    }
    Ok(unset.map_or(Ok(tokens), Err))
}
