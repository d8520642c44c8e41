//! `tenuto._native`: the client's [`bridge`], for Python.
//!
//! The bridge's thread never touches the interpreter, which may be finalising. It only writes to a socket.

mod waker;

use std::process;

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use tenuto_client::bridge;
use tenuto_client::protocol::ErrorCode;

#[pyclass(frozen, module = "tenuto._native")]
struct Bridge {
    /// Empty only while it is being dropped.
    bridge: Option<bridge::Bridge>,
    process: u32,
}

#[pymethods]
impl Bridge {
    /// Takes over `socket`, which must not block, and writes a byte to it whenever messages begin to wait.
    #[new]
    fn new(target: &str, socket: waker::Socket) -> PyResult<Self> {
        let bridge = bridge::Bridge::start(target, waker::through(socket)).map_err(|error| match error.code {
            ErrorCode::InvalidParams => PyValueError::new_err(error.message),
            _ => PyOSError::new_err(error.message),
        })?;
        Ok(Self { bridge: Some(bridge), process: process::id() })
    }

    fn send(&self, command: String) {
        if let Some(bridge) = &self.bridge {
            bridge.send(command);
        }
    }

    fn take(&self) -> Option<String> {
        self.bridge.as_ref()?.take()
    }
}

impl Drop for Bridge {
    /// A fork lacks the bridge's thread, so a lock that the thread held would never be released.
    fn drop(&mut self) {
        if self.process != process::id() {
            std::mem::forget(self.bridge.take());
        }
    }
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Bridge>()
}
