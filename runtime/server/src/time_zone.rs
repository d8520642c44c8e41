//! The machine's time zone, which decides what day the model is told that it is.

use std::path::Path;
use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::tz::TimeZone;

static ZONE: LazyLock<TimeZone> = LazyLock::new(|| read().unwrap_or(TimeZone::UTC));

pub(crate) fn utc_offset_seconds() -> i32 {
    ZONE.to_offset(Timestamp::now()).seconds()
}

/// The library's own look-up first lists every zone there is, which would delay a runtime's first session.
fn read() -> Option<TimeZone> {
    let name = std::env::var("TZ").unwrap_or_else(|_| "/etc/localtime".into());
    match std::fs::read(Path::new("/usr/share/zoneinfo").join(name.trim_start_matches(':'))) {
        Ok(rules) => TimeZone::tzif(&name, &rules).ok(),
        Err(_) => TimeZone::posix(&name).ok(),
    }
}
