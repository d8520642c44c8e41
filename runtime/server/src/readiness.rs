use tenuto_protocol::{Error, ErrorCode, Result, limits};

use crate::Node;

impl Node {
    /// Fails if a load balancer should send its requests elsewhere.
    pub async fn check_ready(&self) -> Result<()> {
        self.check_open()?;
        let read = tokio::time::timeout(limits::READINESS, self.operator.store.feed_end()).await;
        read.map(|read| read.map(drop)).unwrap_or_else(|_| {
            let message = format!("The store did not answer within {:?}. Check its load.", limits::READINESS);
            Err(Error::new(ErrorCode::StoreUnavailable, message))
        })
    }
}
