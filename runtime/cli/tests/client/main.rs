//! The Rust client and its bridge, against the real executable. Only the model is scripted.
#![cfg(target_os = "linux")]

/// Makes a test of each `async fn(World)`, for each transport that is named.
macro_rules! tests_over {
    ([$($transport:ident),*] $tests:tt) => { $(tests_over!(@one $transport $tests);)* };
    (@one $transport:ident [$($test:ident),* $(,)?]) => {
        mod $transport {$(
            #[test]
            fn $test() {
                crate::world::run(super::$test(crate::world::World::$transport()));
            }
        )*}
    };
}

mod bridge;
mod callbacks;
mod handlers;
mod hosting;
mod launching;
mod manual;
mod observing;
mod permissions;
mod proxy;
mod reconnecting;
mod resuming;
mod sessions;
mod stops;
mod streams;
mod tools;
mod world;
