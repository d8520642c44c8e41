//! Links the code that a usual session runs into one stretch of the executable. Linux maps a file 64 KiB at a time, so
//! scattered, that code would bring most of the rest into memory. A pattern that has gone stale only matches nothing.

use std::env::var;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=hot_code.ld");
    println!("cargo::rerun-if-env-changed=MOLD_PATH");
    let value = |name| var(name).unwrap_or_default();
    // GNU ld and LLD read the script. A linker of the user's choice, such as mold, may not.
    let has_own_linker = ["RUSTC_LINKER", "MOLD_PATH"].iter().any(|name| var(name).is_ok())
        || value("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if value("TARGET") == "x86_64-unknown-linux-gnu" && value("PROFILE") == "release" && !has_own_linker {
        // Cargo corrects a path in OUT_DIR when the checkout has moved, and no other.
        let script = format!("{}/hot_code.ld", value("OUT_DIR"));
        std::fs::copy("hot_code.ld", &script)?;
        println!("cargo::rustc-link-arg-bins=-T{script}");
    }
    Ok(())
}
