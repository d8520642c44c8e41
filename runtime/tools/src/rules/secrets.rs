//! The files that usually hold secrets, which the rule `read(!secrets)` leaves out.

use std::path::{Path, PathBuf};

use super::{Target, wildcard};
use crate::{paths, sandbox};

/// A name covers a file, or a directory with all that is in it.
const NAMES: &str = ".env .env.* .env-* .env_* *.env .envrc .flaskenv .dev.vars .netrc _netrc .npmrc .yarnrc.yml .pypirc .pgpass \
    .my.cnf .s3cfg .dockercfg .terraformrc .htpasswd .git-credentials .vault-token .*_history .ssh .aws .azure .gnupg .kube .secrets .mcp.json mcp.json \
    tenuto.toml kubeconfig *.kubeconfig id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks \
    *.keystore *.kdbx *.tfvars *.tfvars.json *.tfstate *.tfstate.* local.settings.json settings.local.json wp-config.php \
    .token token.json token.txt token.pickle .auth auth.json auth.toml auth.yaml auth.yml auth-profiles.json .boto .oci \
    .sentryclirc .htdigest .authinfo .terraform.d nuget.config rclone.conf cookies.txt *.keytab *.ovpn";
/// Like the places that the sandbox hides, these count at any depth, since a workspace may hold a home directory.
const PLACES: [&str; 3] = [".bundle/config", ".m2/settings.xml", ".gradle/gradle.properties"];
/// A file's backup, or its variant for one machine, holds what the file does.
const COPIES: [&str; 9] = ["~", "#", ".bak", ".backup", ".old", ".orig", ".save", ".swp", ".local"];
/// These are ordinary words in source code, so they count only in the name of a file of data.
const WORDS: &str = "secret credential creds password passwd api_key api-key apikey private_key private-key access_token \
    access-token auth_token auth-token refresh_token service-account service_account serviceaccount firebase-adminsdk";
const DATA: [&str; 12] = ["", "json", "yaml", "yml", "toml", "xml", "ini", "conf", "cfg", "txt", "csv", "properties"];
const SAMPLES: [&str; 4] = ["example", "sample", "template", "dist"];

/// The part of a working directory that holds no secrets, as far as names tell.
pub struct OrdinaryFiles {
    /// Its real path.
    directory: PathBuf,
    /// The places of the runtime's own files and of the user's credentials.
    hidden: Vec<PathBuf>,
}

impl OrdinaryFiles {
    pub fn new(directory: &Path, runtimes_own: &[PathBuf]) -> Self {
        let own = runtimes_own.iter().filter_map(|path| paths::resolve(path).ok());
        Self { directory: directory.into(), hidden: own.chain(sandbox::credentials()).collect() }
    }

    pub fn include(&self, Target { named, real }: &Target) -> bool {
        let Ok(inside) = real.strip_prefix(&self.directory) else { return false };
        let is_directory = || real.is_dir();
        let is_named_as_secret = named.strip_prefix(&self.directory).is_ok_and(|it| holds_secrets(it, is_directory));
        let is_hidden = self.hidden.iter().any(|place| real.starts_with(place));
        !is_hidden && !is_named_as_secret && !holds_secrets(inside, is_directory)
    }
}

pub(crate) fn holds_secrets(relative: &Path, is_directory: impl Fn() -> bool) -> bool {
    let names: Vec<String> =
        relative.iter().map(|name| original_of(&name.to_string_lossy().to_lowercase()).into()).collect();
    let Some((last, parents)) = names.split_last() else { return false };
    let is_listed = |name: &String| NAMES.split_whitespace().any(|pattern| wildcard(pattern, name));
    // A remote's address may hold a token, and each submodule has a config of its own.
    let is_gits_config = last == "config" && parents.iter().any(|name| name == ".git");
    if parents.iter().any(is_listed) || is_gits_config || is_in_place_of_credentials(&names) {
        return true;
    }
    let extension = last.rsplit_once('.').map_or("", |(_, extension)| extension);
    if SAMPLES.contains(&extension) {
        return false;
    }
    let has_word = |name: &String| WORDS.split_whitespace().any(|word| name.contains(word));
    is_listed(last) || (DATA.contains(&extension) && names.iter().any(has_word) && !is_directory())
}

fn is_in_place_of_credentials(names: &[String]) -> bool {
    let has = |place: &&str| {
        let depth = place.split('/').count();
        names.windows(depth).any(|run| run.iter().map(String::as_str).eq(place.split('/')))
    };
    PLACES.iter().chain(&sandbox::CREDENTIALS).any(has)
}

/// The name of the file of which this one is a copy, or else its own.
fn original_of(name: &str) -> &str {
    let mut name = name.trim_start_matches('#');
    while let Some(shorter) = COPIES.iter().find_map(|end| name.strip_suffix(end)) {
        name = shorter;
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_tell_secrets_from_source_code() {
        let secret = ".env api/.ENV.local prod.env .ssh/config tls/server.key .git/config config/secrets.yml \
            secrets/database gcp-credentials.json infra/prod.tfvars .env~ #.env# .envrc.local id_rsa_work \
            server.key.bak secrets.yml.old~ credentials.xml api_key.txt .claude/settings.local.json auth.json \
            php/Auth.json.bak playwright/.auth/user.json .docker/config.json dotfiles/.config/gh/hosts.yml \
            .gemini/oauth_creds.json passwords.txt .bundle/config";
        let ordinary = ".env.example src/secrets.rs src/credentials/store.py config environment.yml docs/keys.md \
            src/secrets.rs.orig .env.example.bak .local/bin/tool tokens.json src/auth.rs auth/routes.json \
            src/password.py auth.json.example .docker/Dockerfile .config/nextest.toml";
        for (paths, expected) in [(secret, true), (ordinary, false)] {
            for path in paths.split_whitespace() {
                assert_eq!(holds_secrets(Path::new(path), || false), expected, "{path}");
            }
        }
    }
}
