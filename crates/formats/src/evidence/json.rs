//! `{"name": "state"}`.

use isocortex_core::{
    Network, Path,
    model::{Pattern, Stimulus, unique_names},
};
use serde_json::Value;

use super::{checked, stimulus};
use crate::{Error, Result, files::Source, native::scan};

pub fn read(source: &Source, network: &Network) -> Result<Vec<Stimulus>> {
    let mut json = serde_json::Deserializer::from_str(source.text());
    let entries = unique_names::<_, Value>(&mut json).and_then(|map| json.end().map(|()| map));
    let entries = entries.map_err(|error| syntax_error(source, &error))?;
    let given = entries.iter().filter(|(_, value)| !value.is_null());
    let read = |(name, value): (&String, &Value)| {
        entry(name, value, network).map_err(|error| {
            let (item, _) = scan::follow(source.text(), &Path::of(name).0);
            let key = item.key.filter(|_| network.select(name).is_err());
            source.place(key.unwrap_or(item.value), error)
        })
    };
    given.map(read).collect()
}

fn entry(name: &str, value: &Value, network: &Network) -> Result<Stimulus> {
    let neither = || Error::new("expected a state, or a list with a weight for each state");
    match value {
        Value::String(state) => stimulus(name, state, network),
        Value::Number(_) | Value::Bool(_) => stimulus(name, &value.to_string(), network),
        Value::Array(weights) => {
            let weights = weights.iter().map(Value::as_f64).collect::<Option<_>>();
            checked(Stimulus::new(name, Pattern::Likelihood(weights.ok_or_else(neither)?)), network)
        }
        Value::Null | Value::Object(_) => Err(neither()),
    }
}

fn syntax_error(source: &Source, error: &serde_json::Error) -> Error {
    let lines = source.text().split_inclusive('\n').take(error.line().saturating_sub(1));
    let at = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    source.error(at..at, message).help(r#"evidence looks like {"name": "state"}"#)
}
