//! The logins that `tenuto mcp login` has stored. Each is a file in the state folder, which a sandbox hides.
//!
//! A refresh token often works only once, and a second use can revoke the whole login. So every change is made under a
//! lock on the login, by a process that has read the file again since it took the lock.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rmcp::transport::auth::{
    AuthError, CredentialStore, InMemoryCredentialStore, OAuthClientConfig, StoredCredentials,
};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use tenuto_protocol::Secret;
use url::Url;

use super::grants::{self, off_thread};

/// Longer than a refresh can take, so only a process that is stopped outlasts it.
const LOCK_PATIENCE: Duration = Duration::from_secs(180);
const LOCK_PAUSE: Duration = Duration::from_millis(20);
const WANTED_SCOPES: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub struct Logins {
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct StoredLogin {
    pub client_secret: Option<String>,
    pub redirect_uri: String,
    pub credentials: StoredCredentials,
    /// The scopes that the server has asked for since, which the next login adds to those that it has.
    pub wanted_scopes: Vec<String>,
}

impl Logins {
    pub fn in_state_folder(state_folder: &Path) -> Self {
        Self { folder: state_folder.join("mcp-logins") }
    }

    /// Says whether there was a login. It blocks.
    pub fn remove(&self, url: &str) -> io::Result<bool> {
        let url = Url::parse(url).map_err(io::Error::other)?;
        let _lock = self.lock(&url)?;
        match fs::remove_file(self.file_of(&url)) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true),
        }
    }

    pub(super) async fn token(&self, url: &Url) -> Option<Secret> {
        let (logins, url) = (self.clone(), url.clone());
        tokio::task::spawn_blocking(move || logins.read(&url)?.token()).await.ok()?
    }

    /// Gives a token other than the one that was `refused`, or `None` if it takes a person to get one. With
    /// `further_scope`, the server wants more than the login grants.
    pub(super) async fn replace(
        &self,
        url: &Url,
        refused: Option<Secret>,
        challenge: String,
        further_scope: Option<String>,
    ) -> Result<Option<Secret>, String> {
        let (logins, url) = (self.clone(), url.clone());
        off_thread(async move || {
            if !logins.file_of(&url).exists() {
                return Ok(None);
            }
            let unusable = |cause| format!("its login in {} cannot be changed: {cause}", logins.folder.display());
            let _lock = logins.lock(&url).map_err(unusable)?;
            let Some(mut login) = logins.read(&url) else { return Ok(None) };
            if login.token() != refused {
                return Ok(login.token());
            }
            match further_scope {
                Some(scope) => login.want(&scope),
                None => login.refresh(&url, &challenge).await.map_err(|cause| cause.to_string())?,
            }
            logins.write(&url, &login).map_err(unusable)?;
            Ok(login.token().filter(|token| Some(token) != refused.as_ref()))
        })
        .await
    }

    /// It blocks.
    pub(super) fn store(&self, url: &Url, login: &StoredLogin) -> io::Result<()> {
        let _lock = self.lock(url)?;
        self.write(url, login)
    }

    /// A file that cannot be read counts as none.
    pub(super) fn read(&self, url: &Url) -> Option<StoredLogin> {
        serde_json::from_slice(&fs::read(self.file_of(url)).ok()?).ok()
    }

    /// Only its owner can read a temporary file.
    fn write(&self, url: &Url, login: &StoredLogin) -> io::Result<()> {
        let mut draft = NamedTempFile::new_in(&self.folder)?;
        draft.write_all(&serde_json::to_vec(login)?)?;
        draft.as_file().sync_all()?;
        draft.persist(self.file_of(url))?;
        // A loss of power could otherwise bring back a refresh token that has been used up.
        #[cfg(unix)]
        File::open(&self.folder)?.sync_all()?;
        Ok(())
    }

    /// The lock lasts as long as the file is open, and so ends with a process that dies.
    fn lock(&self, url: &Url) -> io::Result<File> {
        let mut folder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(&self.folder)?;
        let file = File::create(self.file_of(url).with_extension("lock"))?;
        let deadline = Instant::now() + LOCK_PATIENCE;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(LOCK_PAUSE),
                Err(TryLockError::WouldBlock) => return Err(io::Error::other("another process does not let go of it")),
                Err(TryLockError::Error(cause)) => return Err(cause),
            }
        }
    }

    /// A login is for one URL, so a workspace that gives another server the same name gets no token.
    fn file_of(&self, url: &Url) -> PathBuf {
        self.folder.join(crate::digest::sha256(&[url.as_str().as_bytes()])).with_extension("json")
    }
}

impl StoredLogin {
    fn token(&self) -> Option<Secret> {
        grants::access_token(self.credentials.token_response.as_ref()?)
    }

    fn want(&mut self, scope: &str) {
        for scope in scope.split_whitespace().map(String::from) {
            if !self.wanted_scopes.contains(&scope) && self.wanted_scopes.len() < WANTED_SCOPES {
                self.wanted_scopes.push(scope);
            }
        }
    }

    /// A login that can no longer be refreshed loses its tokens, so that no other process tries them again.
    async fn refresh(&mut self, url: &Url, challenge: &str) -> Result<(), AuthError> {
        if self.credentials.token_response.is_none() {
            return Ok(());
        }
        let (mut manager, _) = grants::discover(url, challenge).await?;
        let memory = InMemoryCredentialStore::new();
        memory.save(self.credentials.clone()).await?;
        manager.set_credential_store(memory.clone());
        let mut client = OAuthClientConfig::new(&self.credentials.client_id, &self.redirect_uri);
        client.client_secret = self.client_secret.clone();
        manager.configure_client(client)?;
        match manager.refresh_token().await {
            Ok(_) => self.credentials = memory.load().await?.ok_or(AuthError::AuthorizationRequired)?,
            Err(AuthError::TokenRefreshRejected(_)) => self.credentials.token_response = None,
            Err(AuthError::AuthorizationRequired) => {}
            Err(cause) => return Err(cause),
        }
        Ok(())
    }
}
