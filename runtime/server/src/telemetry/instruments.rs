//! Counters, gauges and histograms, each of which writes itself in Prometheus's text format.

use std::fmt::{Display, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;

/// The text of one scrape.
#[derive(Default)]
pub(super) struct Page(pub String);

impl Page {
    pub fn family(&mut self, name: &str, kind: &str, help: &str) {
        let _ = write!(self.0, "# HELP {name} {help}\n# TYPE {name} {kind}\n");
    }

    /// No label's value comes from outside the program, so none needs escaping.
    pub fn sample(&mut self, name: &str, labels: &str, value: impl Display) {
        let _ = match labels {
            "" => writeln!(self.0, "{name} {value}"),
            _ => writeln!(self.0, "{name}{{{labels}}} {value}"),
        };
    }
}

/// A count for each key that has occurred. Keys come from small closed sets, so a list is as quick as a map.
pub(super) struct Counters<Key>(Mutex<Vec<(Key, u64)>>);

impl<Key: Copy + PartialEq> Counters<Key> {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub fn add(&self, key: Key, amount: u64) {
        let mut counts = self.0.lock();
        match counts.iter_mut().find(|(known, _)| *known == key) {
            Some((_, count)) => *count = count.saturating_add(amount),
            None => counts.push((key, amount)),
        }
    }

    pub fn write(&self, page: &mut Page, name: &str, help: &str, labels: fn(Key) -> String) {
        page.family(name, "counter", help);
        self.0.lock().iter().for_each(|&(key, count)| page.sample(name, &labels(key), count));
    }
}

pub(super) struct Gauge(AtomicU64);

/// Counts in a gauge until it is dropped.
pub struct Held(&'static Gauge);

impl Gauge {
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    pub fn hold(&'static self) -> Held {
        self.0.fetch_add(1, Relaxed);
        Held(self)
    }

    pub fn value(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, Relaxed);
    }
}

const BUCKETS: usize = 12;

pub(super) struct Histogram {
    /// In seconds, rising.
    bounds: [f64; BUCKETS],
    /// The last count is of what passed every bound.
    counts_and_sum: Mutex<([u64; BUCKETS + 1], f64)>,
}

impl Histogram {
    pub const fn new(bounds: [f64; BUCKETS]) -> Self {
        Self { bounds, counts_and_sum: Mutex::new(([0; BUCKETS + 1], 0.0)) }
    }

    pub fn observe(&self, duration: Duration) {
        let seconds = duration.as_secs_f64();
        let (counts, sum) = &mut *self.counts_and_sum.lock();
        counts[self.bounds.partition_point(|bound| *bound < seconds)] += 1;
        *sum += seconds;
    }

    pub fn write(&self, page: &mut Page, name: &str, help: &str) {
        page.family(name, "histogram", help);
        let (counts, sum) = *self.counts_and_sum.lock();
        let mut so_far = 0;
        for (bound, count) in self.bounds.iter().map(f64::to_string).chain(["+Inf".into()]).zip(counts) {
            so_far += count;
            page.sample(&format!("{name}_bucket"), &format!("le=\"{bound}\""), so_far);
        }
        page.sample(&format!("{name}_sum"), "", sum);
        page.sample(&format!("{name}_count"), "", so_far);
    }
}
