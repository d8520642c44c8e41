//! The loaded sessions that have nothing to do. When they hold too much, those that have waited longest are unloaded.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use tokio::sync::oneshot;

/// What a loaded session holds besides its context.
const SESSION_BYTES: usize = 32 * 1024;
/// A context is kept as entries, and again as encoded for the provider. The rest allows for escapes and the heap's gaps.
const COPIES_OF_A_CONTEXT: usize = 3;

/// Memory is the process's, so all tenants share this.
static SHELF: Mutex<Shelf> = Mutex::new(Shelf { bytes: 0, last_number: 0, places: BTreeMap::new() });

struct Shelf {
    bytes: usize,
    last_number: u64,
    /// Oldest first. Dropping a sender tells its session to go.
    places: BTreeMap<u64, (usize, oneshot::Sender<()>)>,
}

/// A session leaves the shelf by dropping this.
pub(super) struct Place {
    number: u64,
    lost: oneshot::Receiver<()>,
}

impl Place {
    pub fn take(context_bytes: usize, room: usize) -> Self {
        let (bytes, (keeper, lost)) = (SESSION_BYTES + COPIES_OF_A_CONTEXT * context_bytes, oneshot::channel());
        let shelf = &mut *SHELF.lock();
        (shelf.bytes, shelf.last_number) = (shelf.bytes + bytes, shelf.last_number + 1);
        shelf.places.insert(shelf.last_number, (bytes, keeper));
        while shelf.bytes > room
            && let Some((_, (freed, _))) = shelf.places.pop_first()
        {
            shelf.bytes -= freed;
        }
        Self { number: shelf.last_number, lost }
    }

    pub async fn crowded_out(mut self) {
        let _ = (&mut self.lost).await;
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let shelf = &mut *SHELF.lock();
        shelf.bytes -= shelf.places.remove(&self.number).map_or(0, |(bytes, _)| bytes);
    }
}
