//! Changes to the shape of JSON. Changes to bytes alone seldom leave it readable, and so seldom get past the parser.

use fastrand::Rng;
use serde_json::{Value, json};

/// Mostly reshapes the JSON on one line of `data`, and otherwise leaves the change to libFuzzer.
pub fn json_lines(data: &mut [u8], size: usize, most: usize, seed: u32, words: &[String]) -> usize {
    let mut mutator = Mutator { rng: Rng::with_seed(seed.into()), words };
    let changed = (mutator.rng.u8(..3) > 0).then(|| mutator.text(str::from_utf8(&data[..size]).ok()?)).flatten();
    match changed.filter(|text| text.len() <= most) {
        Some(text) => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, most),
    }
}

/// The entries of a libFuzzer dictionary that have no escape in them.
pub fn words_of(dictionary: &str) -> Vec<String> {
    dictionary.lines().filter(|line| !line.contains('\\')).map(|line| line.trim_matches('"').into()).collect()
}

struct Mutator<'a> {
    rng: Rng,
    words: &'a [String],
}

impl Mutator<'_> {
    fn text(&mut self, text: &str) -> Option<String> {
        let mut lines: Vec<String> = text.split('\n').map(String::from).collect();
        let at = self.rng.choice((0..lines.len()).filter(|&at| lines[at].contains('{')).collect::<Vec<_>>())?;
        let (field, written) = lines[at].split_at(lines[at].find('{')?);
        let mut value: Value = serde_json::from_str(written).ok()?;
        if self.rng.u8(..8) == 0 && !field.is_empty() {
            let event = format!("{}\n", lines[at]);
            lines.insert(self.rng.usize(..=lines.len()), event);
        } else {
            let donor = self.part(&mut value).clone();
            let part = self.part(&mut value);
            self.change(part, donor);
            lines[at] = format!("{field}{value}");
        }
        Some(lines.join("\n"))
    }

    fn part<'v>(&mut self, value: &'v mut Value) -> &'v mut Value {
        let children = value.as_array().map(Vec::len).or(value.as_object().map(|it| it.len())).unwrap_or(0);
        if children == 0 || self.rng.u8(..4) == 0 {
            return value;
        }
        let at = self.rng.usize(..children);
        match value {
            Value::Array(items) => self.part(&mut items[at]),
            fields => self.part(fields.as_object_mut().and_then(|it| it.values_mut().nth(at)).unwrap()),
        }
    }

    fn change(&mut self, part: &mut Value, donor: Value) {
        let new = if self.rng.u8(..4) == 0 { donor } else { self.fresh() };
        match (part, self.rng.u8(..16)) {
            (Value::Object(fields), 0..10) => drop(fields.insert(self.word(), new)),
            (Value::Object(fields), 10..13) => fields.retain(|_, _| self.rng.u8(..4) > 0),
            (Value::Array(items), 0..6) => items.insert(self.rng.usize(..=items.len()), new),
            (Value::Array(items), 6..10) => items.extend(self.rng.choice(items.clone())),
            (Value::Array(items), 10..13) => self.rng.shuffle(items),
            // The limits on depth lie in this range.
            (part, 15) => *part = (0..self.rng.usize(90..128)).fold(new, |inner, _| Value::Array(vec![inner])),
            (part, _) => *part = new,
        }
    }

    fn fresh(&mut self) -> Value {
        match self.rng.u8(..12) {
            0 => Value::Null,
            1 => self.rng.bool().into(),
            2 => self.rng.u8(..4).into(),
            3 => [json!(-1), json!(0.5), json!(1e300), json!(u64::MAX), json!(429)][self.rng.usize(..5)].clone(),
            4 => ["", " ", "é😀", "{", "{}", "\0"][self.rng.usize(..6)].into(),
            5 => json!([]),
            6 => json!({}),
            7 => json!([self.fresh()]),
            8 => json!({ self.word(): self.fresh() }),
            _ => self.word().into(),
        }
    }

    fn word(&mut self) -> String {
        self.words[self.rng.usize(..self.words.len())].clone()
    }
}
