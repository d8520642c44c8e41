//! When a timer falls due.

use croner::parser::{CronParser, FixedTimeRule, Year};
use croner::{CronPattern, Weekday};
use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use tenuto_protocol::{Error, NewTimer, Result, Timestamp, limits};

const CRON_BYTES: usize = 1024;
/// Every date falls on every day of the week within 28 years.
const DAYS_IN_A_CYCLE: usize = 28 * 366;

/// Checks a timer, and gives its first time.
pub(crate) fn first_time(timer: &NewTimer, now: Timestamp) -> Result<Timestamp> {
    if timer.prompt.trim().is_empty() || timer.prompt.len() > limits::MAIL_BYTES {
        let most = limits::MAIL_BYTES;
        return Err(Error::invalid_params(format!("Give the timer a `prompt` that has text, of up to {most} bytes.")));
    }
    if timer.key.as_ref().is_some_and(|key| key.is_empty() || key.len() > limits::LABEL_BYTES) {
        return Err(Error::invalid_params(format!("Give a `key` of 1 to {} bytes, or none.", limits::LABEL_BYTES)));
    }
    let zone = zone_named(timer.timezone.as_deref())?;
    match (timer.at, timer.after_ms, &timer.cron) {
        (Some(at), None, None) if now.since(at) > limits::TIMER_LATENESS => Err(Error::invalid_params(format!(
            "`at` is {at}, which is in the past: it is now {now}. Give a later time. A number counts milliseconds."
        ))),
        (Some(at), None, None) => Ok(at),
        (None, Some(millis), None) => Ok(now.plus_millis(millis)),
        (None, None, Some(cron)) => next_time(cron, zone, now),
        _ => Err(Error::invalid_params("Give the timer exactly one of `at`, `afterMs` and `cron`.")),
    }
}

/// The first time after `now`, however many were missed. `None` if there is no other.
pub(crate) fn time_after(cron: &str, zone: Option<&str>, now: Timestamp) -> Option<Timestamp> {
    next_time(cron, zone_named(zone).ok()?, now).ok()
}

fn zone_named(name: Option<&str>) -> Result<TimeZone> {
    let Some(name) = name else { return Ok(TimeZone::UTC) };
    TimeZone::get(name.trim()).map_err(|_| {
        Error::invalid_params(format!("There is no time zone `{name:.100}`. Give an IANA name, such as Europe/Berlin."))
    })
}

fn next_time(cron: &str, zone: TimeZone, now: Timestamp) -> Result<Timestamp> {
    let refuse = |cause: String| {
        Error::invalid_params(format!(
            "The cron `{cron:.100}` cannot be used: {cause:.200}. Give minute, hour, day, month and day of the week, \
             such as `0 9 * * MON-FRI`."
        ))
    };
    if cron.len() > CRON_BYTES {
        return Err(refuse("it is too long".into()));
    }
    // As in Vixie cron, a named time of day comes once when the clocks change, even if they skip or repeat it.
    let parser = CronParser::builder().year(Year::Disallowed).fixed_time_rule(FixedTimeRule::NoWildcard).build();
    let parsed = parser.parse(cron.trim()).map_err(|cause| refuse(cause.to_string().trim_end_matches('.').into()))?;
    let second = jiff::Timestamp::from_second((now.millis() / 1000) as i64).map_err(|it| refuse(it.to_string()))?;
    let start = second.to_zoned_datetime(zone);
    // The library would search thousands of years, on the thread that all sessions share.
    if !start.date().series(1.day()).take(DAYS_IN_A_CYCLE).any(|day| has_day(&parsed.pattern, day)) {
        return Err(refuse("its time never comes".into()));
    }
    match parsed.find_next_occurrence(&start, false) {
        Ok(next) => Ok(Timestamp::from_millis(next.timestamp().as_millisecond() as u64)),
        Err(_) => Err(refuse("its time never comes".into())),
    }
}

fn has_day(pattern: &CronPattern, day: Date) -> bool {
    let month = day.month() as u32;
    let weekday = Weekday::from_days_from_sunday(day.weekday().to_sunday_zero_offset() as u32);
    pattern.month_match(month).unwrap_or(false)
        && pattern.day_match(day.year().into(), month, day.day() as u32, weekday).unwrap_or(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(cron: &str, zone: &str, from: &str, count: usize) -> Vec<String> {
        let next = |now: &Timestamp| time_after(cron, Some(zone), *now);
        std::iter::successors(from.parse().ok(), next).skip(1).take(count).map(|at| at.to_string()).collect()
    }

    #[test]
    fn a_time_of_day_follows_the_clocks() {
        let expected = ["2027-03-27T08:00:00.000Z", "2027-03-28T07:00:00.000Z"];
        assert_eq!(times("0 9 * * *", "Europe/Berlin", "2027-03-27", 2), expected);
    }

    #[test]
    fn a_time_that_the_clocks_skip_comes_once() {
        let expected = ["2027-03-28T01:00:00.000Z", "2027-03-29T00:30:00.000Z"];
        assert_eq!(times("30 2 * * *", "Europe/Berlin", "2027-03-28", 2), expected);
    }

    #[test]
    fn a_time_that_the_clocks_repeat_comes_once() {
        let expected = ["2027-10-31T00:30:00.000Z", "2027-11-01T01:30:00.000Z"];
        assert_eq!(times("30 2 * * *", "europe/berlin", "2027-10-31", 2), expected);
    }

    #[test]
    fn an_interval_goes_on_through_a_repeated_hour() {
        let expected = ["2027-10-31T00:30:00.000Z", "2027-10-31T01:00:00.000Z", "2027-10-31T01:30:00.000Z"];
        assert_eq!(times("*/30 * * * *", "Europe/Berlin", "2027-10-31", 3), expected);
    }

    #[test]
    fn a_leap_day_is_found_years_ahead() {
        assert_eq!(times("0 0 29 2 *", "UTC", "2028-03-01", 1), ["2032-02-29T00:00:00.000Z"]);
    }

    #[test]
    fn a_day_that_never_comes_is_refused() {
        let timer = NewTimer { prompt: "Go.".into(), cron: Some("0 0 30 2 *".into()), ..NewTimer::default() };
        let refusal = first_time(&timer, "2027-01-01".parse().unwrap()).unwrap_err();
        assert!(refusal.message.contains("never comes"), "{refusal}");
    }
}
