//! The loaded sessions that have nothing to do. When they hold too much, those that have waited longest are unloaded.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use tokio::sync::oneshot;

/// What a loaded session holds besides its context.
const SESSION_BYTES: usize = 32 * 1024;
/// A context is kept as entries, and again as encoded for the provider. The rest allows for escapes and the heap's gaps.
const COPIES_OF_A_CONTEXT: usize = 3;

/// Memory is the process's, so all tenants share this.
static IDLE: Mutex<IdleSessions> = Mutex::new(IdleSessions { bytes: 0, last_number: 0, shares: BTreeMap::new() });

struct IdleSessions {
    bytes: usize,
    last_number: u64,
    /// Oldest first. Dropping a sender tells its session to go.
    shares: BTreeMap<u64, (usize, oneshot::Sender<()>)>,
}

/// A session stops counting as idle by dropping this.
pub(super) struct IdleShare {
    number: u64,
    lost: oneshot::Receiver<()>,
}

impl IdleShare {
    pub fn take(context_bytes: usize, room: usize) -> Self {
        let (bytes, (keeper, lost)) = (SESSION_BYTES + COPIES_OF_A_CONTEXT * context_bytes, oneshot::channel());
        let idle = &mut *IDLE.lock();
        (idle.bytes, idle.last_number) = (idle.bytes + bytes, idle.last_number + 1);
        idle.shares.insert(idle.last_number, (bytes, keeper));
        while idle.bytes > room
            && let Some((_, (freed, _))) = idle.shares.pop_first()
        {
            idle.bytes -= freed;
        }
        Self { number: idle.last_number, lost }
    }

    pub async fn crowded_out(mut self) {
        let _ = (&mut self.lost).await;
    }
}

impl Drop for IdleShare {
    fn drop(&mut self) {
        let idle = &mut *IDLE.lock();
        idle.bytes -= idle.shares.remove(&self.number).map_or(0, |(bytes, _)| bytes);
    }
}
