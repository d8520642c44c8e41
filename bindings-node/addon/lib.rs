//! [`tenuto_client::bridge`] as a Node addon. `src/native.ts` declares the same surface in TypeScript.

use std::sync::Arc;

use napi::bindgen_prelude::Function;
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi::{Error, Result, Status};
use napi_derive::napi;
use tenuto_client::bridge;

type Wake = ThreadsafeFunction<(), (), (), Status, false>;

/// Keeps the event loop alive until it is closed.
#[napi]
pub struct Bridge {
    open: Option<(bridge::Bridge, Arc<Wake>)>,
}

#[napi]
impl Bridge {
    /// `wake` runs on the event loop whenever there is something to take.
    #[napi(constructor)]
    pub fn new(target: String, wake: Function<(), ()>) -> Result<Self> {
        let wake: Arc<Wake> = Arc::new(wake.build_threadsafe_function().build()?);
        // The bridge's thread must not own the function, or the event loop would wait for that thread.
        let weak = Arc::downgrade(&wake);
        let bridge = bridge::Bridge::start(&target, move || {
            if let Some(wake) = weak.upgrade() {
                wake.call((), ThreadsafeFunctionCallMode::NonBlocking);
            }
        });
        let bridge = bridge.map_err(|error| Error::from_reason(format!("{}: {error}", error.code)))?;
        Ok(Self { open: Some((bridge, wake)) })
    }

    #[napi]
    pub fn send(&self, command: String) {
        if let Some((bridge, _)) = &self.open {
            bridge.send(command);
        }
    }

    #[napi]
    pub fn take(&self) -> Option<String> {
        self.open.as_ref()?.0.take()
    }

    #[napi]
    pub fn close(&mut self) {
        self.open = None;
    }
}

/// Spares every program the milliseconds that loading `node:crypto` takes.
#[napi]
pub fn random_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
