//! The shell, its supervisor and its sandbox, on real processes. Arguments choose tests by a part of their names.

#[cfg(target_os = "linux")]
mod lifetime;
#[cfg(target_os = "linux")]
mod output;
#[cfg(target_os = "linux")]
mod protection;
#[cfg(target_os = "linux")]
mod sandbox;
#[cfg(target_os = "linux")]
#[path = "../support/mod.rs"]
mod support;

/// Lists test functions with their names.
#[macro_export]
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: &[(&str, fn())] = &[$((stringify!($test), $test)),*];
    };
}

#[cfg(target_os = "linux")]
fn main() {
    tenuto_tools::process::supervise_if_asked();
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let [role, tool, json] = &arguments[..]
        && role == "--call"
    {
        return lifetime::act_as_runtime(tool, json);
    }
    let filters: Vec<&String> = arguments.iter().filter(|argument| !argument.starts_with('-')).collect();
    let mut failures = 0;
    for (name, test) in [lifetime::TESTS, output::TESTS, protection::TESTS, sandbox::TESTS].concat() {
        if filters.is_empty() || filters.iter().any(|filter| name.contains(*filter)) {
            let has_passed = std::panic::catch_unwind(test).is_ok();
            println!("test {name} ... {}", if has_passed { "ok" } else { "FAILED" });
            failures += usize::from(!has_passed);
        }
    }
    assert_eq!(failures, 0, "tests failed");
}

#[cfg(not(target_os = "linux"))]
fn main() {}
