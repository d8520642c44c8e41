//! Writes that take effect once, however often a dropped connection makes the client repeat them.

use serde_json::value::RawValue;
use tenuto_protocol::{Result, json};
use uuid::Uuid;

use crate::link::{Link, members};

const KEY: &str = "idempotencyKey";

impl Link {
    /// Repeats the request under one idempotency key until it is answered. The key is the caller's, or else a new one.
    pub async fn call_under_key(&self, method: &str, params: &str) -> Result<Box<RawValue>> {
        let mut keyed = members(params)?;
        if keyed.get(KEY).is_some_and(|key| key.get() != "null") {
            return self.repeat(method, params).await;
        }
        let key = json::encode(&Uuid::new_v4());
        keyed.insert(KEY.into(), &key);
        let reply = self.repeat(method, json::encode(&keyed).get()).await?;

        // A repeat finds what the first try stored. To the caller, who gave no key, that is new.
        let mut result = members(reply.get())?;
        result.insert("alreadyPresent".into(), RawValue::FALSE);
        Ok(json::encode(&result))
    }
}
