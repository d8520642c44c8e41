//! Acting on what other runtimes write to the store.

use std::sync::Arc;

use tenuto_store::News;
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;

use crate::Runtime;

pub(crate) async fn follow(runtime: Arc<Runtime>, mut news: Receiver<News>) {
    let (signals, observers) = (&runtime.signals, &runtime.observers);
    loop {
        match news.recv().await {
            Ok(News::Session(id)) => {
                signals.session_changed(&id, false);
                observers.another_runtime_wrote(Some(&id));
            }
            Ok(News::Feed) => signals.feed_grew(),
            Ok(News::Mail) => signals.mail_changed(),
            Ok(News::Relay) => signals.relay_left.notify_one(),
            Ok(News::Unloaded) => signals.work_parked.notify_one(),
            Ok(News::Anything) | Err(RecvError::Lagged(_)) => {
                signals.anything_changed();
                observers.another_runtime_wrote(None);
            }
            Err(RecvError::Closed) => return,
        }
    }
}
