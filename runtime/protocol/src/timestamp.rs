use std::borrow::Cow;
use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// An instant, to the millisecond, written as RFC 3339 in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, schemars::JsonSchema)]
#[schemars(inline, with = "String", extend("format" = "date-time"))]
pub struct Timestamp(u64);

impl Timestamp {
    /// For a param that a client has written, and the runtime has not.
    pub(crate) fn deserialize_given<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Self>, D::Error> {
        Option::<String>::deserialize(deserializer)?.map(|text| text.parse().map_err(de::Error::custom)).transpose()
    }

    /// As [`Self::deserialize_given`], or a number of milliseconds, which is how protocol v3 gives a timer's time.
    pub(crate) fn deserialize_instant<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Self>, D::Error> {
        let given = serde_json::Value::deserialize(deserializer)?;
        if let Some(millis) = given.as_u64() {
            return Ok(Some(Self::from_millis(millis)));
        }
        Self::deserialize_given(given).map_err(|cause| de::Error::custom(format!("`at` is no time: {cause}")))
    }

    /// The end of the year 9999, the last instant that RFC 3339 can write.
    const LAST: u64 = 253_402_300_799_999;

    pub fn now() -> Self {
        SystemTime::now().into()
    }

    pub fn from_millis(since_epoch: u64) -> Self {
        Self(since_epoch.min(Self::LAST))
    }

    pub fn millis(self) -> u64 {
        self.0
    }

    pub fn plus_millis(self, millis: u64) -> Self {
        Self::from_millis(self.0.saturating_add(millis))
    }

    pub fn minus(self, time: Duration) -> Self {
        Self(self.0.saturating_sub(time.as_millis() as u64))
    }

    /// Zero if `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

/// Reads an instant as a person or an application writes one: with any offset, or as a day, which starts in UTC.
impl FromStr for Timestamp {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_day = text.len() == "2026-01-31".len();
        let whole = if is_day { format!("{text}T00:00:00Z") } else { text.into() };
        match whole.parse::<jiff::Timestamp>() {
            Ok(instant) => Ok(Self::from_millis(instant.as_millisecond().try_into().unwrap_or(0))),
            // People write the last day of 9999 for "no end", and that is just past what the library reads.
            Err(_) if text.starts_with("9999-12-3") => Ok(Self(Self::LAST)),
            Err(_) => Err("give a day such as 2026-01-31, or an instant with its offset such as 2026-01-31T09:00:00Z"),
        }
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self::from_millis(time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64)
    }
}

impl std::fmt::Display for Timestamp {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(self.0)).fmt(f)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        humantime::parse_rfc3339(&Cow::<str>::deserialize(deserializer)?).map(Self::from).map_err(de::Error::custom)
    }
}
