//! Running a built-in tool so that a rewind can take back what it changes.

use tenuto_tools::Outcome;
use tenuto_tools::jobs::Progress;
use tenuto_tools::rewind::Watch;
use tokio::sync::mpsc;

/// `run` starts the call, with the channel for its progress. The watch ends before the call is reported to have.
pub(super) async fn run_watched<F: Future<Output = Outcome>>(
    watch: Option<Watch>,
    progress: mpsc::Sender<Progress>,
    run: impl FnOnce(mpsc::Sender<Progress>) -> F,
) -> Outcome {
    let Some(watch) = watch else { return run(progress).await };
    let (said, mut heard) = mpsc::channel(1);
    let pass_on = async {
        while let Some(news) = heard.recv().await {
            if let Progress::StillRunning(_) = news {
                watch.note_job().await;
            }
            let _ = progress.send(news).await;
        }
    };
    let (outcome, ()) = tokio::join!(run(said), pass_on);
    watch.end(outcome.is_detached).await;
    outcome
}
