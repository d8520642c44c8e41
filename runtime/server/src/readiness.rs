use tenuto_protocol::{Error, ErrorCode, Result, limits};

use crate::Node;

impl Node {
    /// Fails if a load balancer should send its requests elsewhere.
    pub async fn check_ready(&self) -> Result<()> {
        self.check_open()?;
        let store = &self.operator.store;
        let probe = async {
            if self.operator.is_read_only() { store.feed_end().await.map(drop) } else { store.try_writing().await }
        };
        let read = tokio::time::timeout(limits::READINESS, probe).await;
        read.map(|read| read.map_err(Error::from)).unwrap_or_else(|_| {
            let message = format!("The store did not answer within {:?}. Check its load.", limits::READINESS);
            Err(Error::new(ErrorCode::StoreUnavailable, message))
        })
    }
}
