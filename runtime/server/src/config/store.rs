//! The `[store]` table.

use std::path::Path;
use std::time::Duration;

use tenuto_protocol::Result;
use tenuto_store::Location;

use super::Variables;
use super::document::Document;
use super::document::Shape::{self, Count, Table, Text};

pub(super) const SHAPE: Shape = Table(&[("url", Text), ("lease_seconds", Count), ("retention_days", Count)]);
pub(super) const VARIABLE: &str = "TENUTO_STORE";
pub(super) const PASSWORD_VARIABLE: &str = "PGPASSWORD";

const LEASE_SECONDS: u64 = 10;
const LONGEST_LEASE_SECONDS: u64 = 600;

#[derive(Clone, Debug)]
pub struct StoreConfig {
    pub location: Location,
    pub(crate) lease: Duration,
    /// How long a finished session is kept. For ever, if `None`.
    pub(crate) retention: Option<Duration>,
}

impl StoreConfig {
    /// The flag comes before the variable, and that before the file.
    pub(super) fn read(document: &Document, flag: Option<&str>, home: &Path, variable: Variables<'_>) -> Result<Self> {
        let table = &document.root["store"];
        let locate = |url: &str| match url.trim().eq_ignore_ascii_case("sqlite") {
            true => Ok(Location::in_folder(home)),
            false => Location::parse(url, variable(PASSWORD_VARIABLE).as_deref()),
        };
        let location = match flag.map(String::from).or_else(|| variable(VARIABLE)) {
            Some(url) => locate(&url)?,
            None => locate(table["url"].as_str().unwrap_or("sqlite"))
                .map_err(|error| document.refuse(&["store", "url"], error.message))?,
        };
        let lease = table["lease_seconds"].as_u64().unwrap_or(LEASE_SECONDS);
        if !(1..=LONGEST_LEASE_SECONDS).contains(&lease) {
            let complaint = format!("`lease_seconds` must be from 1 to {LONGEST_LEASE_SECONDS}.");
            return Err(document.refuse(&["store", "lease_seconds"], complaint));
        }
        let days = table["retention_days"].as_u64();
        if days == Some(0) {
            let complaint = "`retention_days` must be at least 1. To keep everything, leave it out.";
            return Err(document.refuse(&["store", "retention_days"], complaint));
        }
        Ok(Self {
            location,
            lease: Duration::from_secs(lease),
            retention: days.map(|days| Duration::from_hours(24 * days)),
        })
    }
}
