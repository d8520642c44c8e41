//! The MCP client against mock servers. This executable is also the supervisor, the server and a runtime to kill.

#[cfg(unix)]
mod calls;
#[cfg(unix)]
mod faults;
#[cfg(unix)]
mod lifetime;
#[cfg(unix)]
mod mock;
#[cfg(unix)]
mod stateless;
#[cfg(unix)]
mod support;

#[cfg(unix)]
use std::time::Duration;

#[cfg(unix)]
use libtest_mimic::{Arguments, Trial};

#[cfg(unix)]
macro_rules! trials {
    ($($test:path),* $(,)?) => {
        vec![$(Trial::test(stringify!($test), || {
            run($test());
            Ok(())
        })),*]
    };
}

#[cfg(unix)]
fn main() {
    tenuto_tools::process::supervise_if_asked();
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.first().map(String::as_str) {
        Some("--mock") => return mock::serve_stdio(&arguments[1..]),
        Some("--stateless") => return stateless::serve_stdio(),
        Some("--runtime") => return run(lifetime::be_a_runtime()),
        _ => {}
    }
    let trials = trials![
        calls::a_call_carries_its_arguments_and_meta,
        calls::a_server_gets_its_own_variables_and_not_the_runtimes_secrets,
        calls::any_tool_gets_a_valid_name_of_its_own,
        calls::only_the_configured_tools_are_offered_or_called,
        calls::a_new_tool_joins,
        calls::results_are_bounded_and_images_pass,
        calls::a_result_reaches_the_model_once_whatever_is_odd_in_it,
        calls::a_question_is_answered_outside_the_timeout,
        calls::a_question_ends_with_its_cause,
        calls::a_bad_config_is_refused_by_name,
        faults::a_forgotten_session_is_renewed_and_the_call_retried_once,
        faults::a_call_cut_off_over_http_is_not_repeated,
        faults::an_error_without_an_id_reaches_its_call,
        faults::a_crash_ends_parallel_calls_and_a_later_call_restarts,
        faults::a_stop_or_a_timeout_reaches_a_silent_server,
        faults::a_slow_server_delays_the_start_briefly_and_joins_later,
        faults::a_failed_start_says_why_and_keeps_secrets,
        lifetime::fifty_sessions_leave_no_process,
        lifetime::a_killed_runtime_leaves_no_process,
        lifetime::a_stopped_server_stays_stopped,
        lifetime::a_server_that_never_started_ends_too,
        stateless::a_server_without_initialize_is_called_and_followed,
        stateless::a_form_is_answered_in_a_second_round,
        stateless::rounds_are_bounded_and_an_older_server_gets_only_one,
        stateless::over_http_a_request_names_itself_in_headers,
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

#[cfg(unix)]
fn run(test: impl Future<Output = ()>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(Duration::from_secs(40), test).await }).expect("the test hung");
}

/// The mock servers are wrapped in `sh`, and found again by their process ids.
#[cfg(not(unix))]
fn main() {}
