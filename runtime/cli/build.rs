//! Links the code that a usual session runs into one stretch of the executable. Linux maps a file 64 KiB at a time, so
//! scattered, that code would bring most of the rest into memory. A pattern that has gone stale only matches nothing.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=hot_code.ld");
    let value = |name| var(name).unwrap_or_default();
    // GNU ld and LLD read the script. A linker of the user's choice, such as mold, may not.
    let has_usual_linker = var("RUSTC_LINKER").is_err() && !value("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if value("CARGO_CFG_TARGET_OS") == "linux" && value("PROFILE") == "release" && has_usual_linker {
        println!("cargo::rustc-link-arg-bins=-T{}/hot_code.ld", value("CARGO_MANIFEST_DIR"));
    }
}
