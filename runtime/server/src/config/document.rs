use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::{Map, Number, Value};
use tenuto_protocol::{Error, ErrorCode, Result};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Variables;

/// A TOML file that has the expected shape, and remembers where each key stood.
///
/// Its refusals give a line and never a value, which may be a secret. That is why serde does not do the checking.
#[derive(Default)]
pub(super) struct Document {
    pub root: Value,
    path: PathBuf,
    text: Vec<u8>,
    offsets: BTreeMap<Vec<String>, usize>,
}

pub(super) enum Shape {
    Text,
    Texts,
    Count,
    /// A number that is not negative, and may have a fraction.
    Amount,
    Flag,
    /// A table with these keys and no others.
    Table(&'static [(&'static str, Shape)]),
    /// A table whose keys are the user's own.
    Named(&'static Shape),
    /// Whatever JSON can hold.
    Any,
}

const FILE_BYTES: u64 = 1 << 20;

impl Document {
    pub fn read(path: &Path, shape: &Shape) -> Result<Self> {
        let unreadable = |cause: &dyn Display| {
            Error::new(ErrorCode::InvalidConfig, format!("The config file {} cannot be read: {cause}.", path.display()))
        };
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(FILE_BYTES + 1).read_to_end(&mut bytes));
        if read.map_err(|error| unreadable(&format!("{error}. Check the path")))? as u64 > FILE_BYTES {
            return Err(unreadable(&"it is larger than 1 MiB. Check the path"));
        }
        let mut document = Self { path: path.into(), text: bytes.clone(), ..Self::default() };
        let not_utf8 = |at| document.refuse_at(at, "The text is not UTF-8. Save the file as UTF-8.");
        let text = str::from_utf8(&bytes).map_err(|error| not_utf8(error.valid_up_to()))?;
        if let Some(at) = text.find('\0') {
            return Err(not_utf8(at));
        }
        let table = DeTable::parse(text).map_err(|error| {
            let complaint = format!("This is not valid TOML: {}.", error.message());
            document.refuse_at(error.span().map_or(0, |span| span.start), complaint)
        })?;
        document.root = document.check(&Spanned::new(0..0, DeValue::Table(table.into_inner())), shape, &[])?;
        Ok(document)
    }

    /// Blames the line of `key`, or of the nearest table round it if the key is absent.
    pub fn refuse(&self, key: &[&str], complaint: impl Display) -> Error {
        let key: Vec<String> = key.iter().map(|&part| part.into()).collect();
        let offset = (1..=key.len()).rev().find_map(|length| self.offsets.get(&key[..length]));
        self.refuse_at(offset.copied().unwrap_or(0), complaint)
    }

    /// The `[key.NAME]` tables.
    pub fn tables(&self, key: &str) -> impl Iterator<Item = (&str, &Value)> {
        self.root[key].as_object().into_iter().flatten().map(|(name, table)| (name.as_str(), table))
    }

    pub fn texts(&self, key: &str) -> impl Iterator<Item = &str> {
        self.root[key].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    /// The outer error is a fault in the file. The inner one is a variable that is not set.
    pub fn secret_in_variable(&self, key: &[&str], named: &Value, variable: Variables<'_>) -> Result<Result<String>> {
        let is_name = |name: &&str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        // The name is not quoted either: it is where people paste the secret itself.
        let not_a_name = || self.refuse(key, "This must be a variable's name, with no $, and not its value.");
        let unset = || self.refuse(key, "The variable named here is not set. Set it where the runtime is started.");
        Ok(variable(named.as_str().filter(is_name).ok_or_else(not_a_name)?).ok_or_else(unset))
    }

    /// A path in the file is relative to the file.
    pub fn resolve(&self, path: &str) -> String {
        self.path.parent().unwrap_or(Path::new("")).join(path).to_string_lossy().into()
    }

    fn refuse_at(&self, offset: usize, complaint: impl Display) -> Error {
        let line = 1 + self.text.iter().take(offset).filter(|&&byte| byte == b'\n').count();
        Error::new(ErrorCode::InvalidConfig, format!("{}, line {line}: {complaint}", self.path.display()))
            .with("line", line)
    }

    fn check(&mut self, value: &Spanned<DeValue<'_>>, shape: &Shape, key: &[String]) -> Result<Value> {
        let checked = match (shape, value.get_ref()) {
            (Shape::Table(_) | Shape::Named(_) | Shape::Any, DeValue::Table(table)) => {
                Some(self.check_table(table, shape, key)?.into())
            }
            (Shape::Any, DeValue::Array(items)) => {
                Some(items.iter().map(|item| self.check(item, shape, key)).collect::<Result<Value>>()?)
            }
            (Shape::Texts, DeValue::Array(items)) => {
                items.iter().map(|item| self.check(item, &Shape::Text, key).ok()).collect::<Option<Value>>()
            }
            (Shape::Text, DeValue::String(text)) => (!text.trim().is_empty()).then(|| text.trim().into()),
            (Shape::Any, DeValue::String(text)) => Some(text.as_ref().into()),
            (Shape::Flag | Shape::Any, DeValue::Boolean(flag)) => Some((*flag).into()),
            (Shape::Count, DeValue::Integer(it)) => u32::from_str_radix(it.as_str(), it.radix()).ok().map(Value::from),
            (Shape::Amount, DeValue::Integer(it)) => u64::from_str_radix(it.as_str(), it.radix()).ok().map(Value::from),
            (Shape::Amount, DeValue::Float(it)) => {
                it.as_str().parse().ok().filter(|amount| *amount >= 0.0).and_then(Number::from_f64).map(Value::from)
            }
            (Shape::Any, DeValue::Integer(it)) => i64::from_str_radix(it.as_str(), it.radix()).ok().map(Value::from),
            (Shape::Any, DeValue::Float(it)) => it.as_str().parse().ok().and_then(Number::from_f64).map(Value::from),
            _ => None,
        };
        let complaint = || format!("`{}` must be {}.", key.last().map_or("", String::as_str), shape.description(key));
        checked.ok_or_else(|| self.refuse_at(value.span().start, complaint()))
    }

    fn check_table(&mut self, table: &DeTable<'_>, shape: &Shape, key: &[String]) -> Result<Map<String, Value>> {
        let mut fields = Map::new();
        let mut in_file_order: Vec<_> = table.iter().collect();
        in_file_order.sort_by_key(|(name, _)| name.span().start);
        for (name, value) in in_file_order {
            let (offset, name) = (name.span().start, name.get_ref().as_ref());
            let inner = match shape {
                Shape::Table(known) => match known.iter().find(|(known, _)| *known == name) {
                    Some((_, inner)) => inner,
                    // TOML takes the dot in a name such as gpt-5.4 for the start of another table.
                    None if key.len() == 2 && key[0] == "prices" && value.get_ref().is_table() => {
                        let complaint = "A model's name with a dot needs quotes, as in [prices.\"NAME\"].";
                        return Err(self.refuse_at(offset, complaint));
                    }
                    None => return Err(self.refuse_at(offset, unknown_key(name, known))),
                },
                Shape::Named(inner) => inner,
                _ => shape,
            };
            let key = [key, &[name.into()]].concat();
            fields.insert(name.into(), self.check(value, inner, &key)?);
            self.offsets.insert(key, offset);
        }
        Ok(fields)
    }
}

impl Shape {
    fn description(&self, key: &[String]) -> String {
        match self {
            Self::Text => "text in quotes, and not blank".into(),
            Self::Texts => "a list of texts, as in [\"one\", \"two\"]".into(),
            Self::Count => format!("a whole number from 0 to {}, without quotes", u32::MAX),
            Self::Amount => "a number from 0 up, such as 2.5, without quotes or a currency".into(),
            Self::Flag => "true or false, without quotes".into(),
            Self::Table(_) | Self::Named(_) => format!("a table, as in [{}]", key.join(".")),
            Self::Any => "something that JSON can hold: put a date in quotes".into(),
        }
    }

    /// The table in which `name` is a key, if there is one within this shape.
    fn table_with(&self, name: &str, path: &str) -> Option<String> {
        match self {
            Self::Table(known) if known.iter().any(|(known, _)| *known == name) => Some(path.into()),
            Self::Table(known) => {
                known.iter().find_map(|(key, inner)| inner.table_with(name, &format!("{path}.{key}")))
            }
            Self::Named(inner) => inner.table_with(name, &format!("{path}.NAME")),
            _ => None,
        }
    }
}

fn unknown_key(name: &str, known: &[(&str, Shape)]) -> String {
    if let Some(table) = super::FILE.table_with(name, "") {
        return match table.strip_prefix('.') {
            Some(table) => format!("`{name}` does not belong here. Move it under [{table}]."),
            None => format!("`{name}` does not belong here. Move it to the top of the file, before any table."),
        };
    }
    let names = known.iter().map(|(known, _)| *known);
    // OpenAI's word for it is closer to `cache_write`.
    let meant = name.to_lowercase().replace("cached_input", "cache_read");
    let likeness = |known: &&str| strsim::jaro_winkler(&meant, known);
    // A key that is like none of them is not quoted: it may be a token on a line of its own, which ends in `=`.
    match names.clone().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|best| likeness(best) > 0.8) {
        Some(best) => format!("`{name}` is not a known key. Did you mean `{best}`?"),
        None => format!("This key is not known. The keys here are: {}.", names.collect::<Vec<_>>().join(", ")),
    }
}
