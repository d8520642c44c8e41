//! Keeps a statically linked glibc from loading the host's name service modules.
//!
//! `/etc/nsswitch.conf` may name modules such as `mdns4` or `systemd`. Each would bring the host's own glibc into the
//! process, and the two crash together unless they are the same version.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};

unsafe extern "C" {
    fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
}

/// Must run before the process has a second thread. A dynamically linked executable keeps the host's configuration.
pub fn use_built_in_sources() {
    if !cfg!(target_feature = "crt-static") {
        return;
    }
    // These are the databases that Tenuto reads. glibc has had both sources built in since 2.34.
    for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
        // SAFETY: Both strings are constants that end in a NUL, and no other thread can be in a lookup.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}
