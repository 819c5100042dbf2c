//! One thing that a study varies, and the values that it takes.

use std::{collections::HashSet, str::FromStr};

use isocortex_core::model::Schedule;
use isocortex_formats::{Error, Override, Result};
use serde::{Deserialize, Serialize};

use super::MAX_RUNS;

/// The fields of `run` that may be named alone.
const SETTINGS: [&str; 12] = [
    "schedule",
    "recognition",
    "annealing",
    "damping",
    "tolerance",
    "max_rounds",
    "start",
    "delay",
    "jitter",
    "loss",
    "seed",
    "network_seed",
];
/// The fields that only the `timed` schedule looks at.
const TIMING: [&str; 4] = ["delay", "jitter", "loss", "clock"];

/// `KEY=A,B,C` or `KEY=FROM:TO:COUNT`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Axis {
    /// The path of a field of the model as it was written, or several joined by `+`.
    pub key: String,
    /// The values, as RON. Those of a range are plain numbers, and schedules are in lower case.
    pub values: Vec<String>,
    /// Whether it makes another network, and not only another way of settling the same one.
    pub changes_network: bool,
}

impl Axis {
    /// All six schedules.
    pub fn schedules() -> Self {
        let values = Schedule::ALL.map(|schedule| schedule.name().to_owned()).into();
        Axis { key: "schedule".to_owned(), values, changes_network: false }
    }

    /// Whether its values are schedules.
    pub fn is_schedule(&self) -> bool {
        self.key == "schedule"
    }

    /// Whether it varies something that only the `timed` schedule uses.
    pub fn is_timing(&self) -> bool {
        self.overrides(0).is_ok_and(|changes| changes.iter().any(is_timing))
    }

    /// The changes to a model that give it the value at index `level`.
    pub fn overrides(&self, level: usize) -> Result<Vec<Override>> {
        let change = |path: &str| match SETTINGS.contains(&path) {
            true => Override::new(&format!("run.{path}"), &self.values[level]),
            false => Override::new(path, &self.values[level]),
        };
        split(&self.key, '+').map(change).collect()
    }
}

fn is_timing(change: &Override) -> bool {
    let steps = change.steps();
    let field = steps.last().map_or("", String::as_str);
    match &*steps[0] {
        "run" => TIMING.contains(&field),
        "links" => steps.get(2).is_some_and(|s| ["up", "down", "wire", "back"].contains(&&**s)),
        "areas" => steps.get(2).is_some_and(|step| step == "clock"),
        _ => false,
    }
}

impl FromStr for Axis {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.replace(char::is_control, " ");
        let key = split(&text, '=').next().unwrap_or_default();
        let Some(values) = text.trim()[key.len()..].trim().strip_prefix('=').map(str::trim) else {
            return Err(Error::new("expected KEY=A,B,C or KEY=FROM:TO:COUNT"));
        };
        let mut axis = Axis { key: key.to_owned(), values: list(values)?, changes_network: false };
        for change in axis.overrides(0)? {
            let steps: Vec<_> = change.steps().iter().map(String::as_str).collect();
            match steps[..] {
                ["run", "schedule"] if values == "all" => return Ok(Axis::schedules()),
                ["run", "schedule"] => {
                    axis.key = "schedule".to_owned();
                    for value in &mut axis.values {
                        value.parse::<Schedule>()?.name().clone_into(value);
                    }
                }
                ["run", "seed"] => {
                    let error = Error::new("every study varies the seed");
                    return Err(error.help("say how many with `--seeds N`"));
                }
                ["run"] | ["study", ..] => {
                    let error = Error::new(format_args!("`{key}` cannot be varied"));
                    return Err(error.help("name one setting, such as `damping`"));
                }
                ["run", field, ..] if !["network_seed", "recognition"].contains(&field) => {}
                _ => axis.changes_network |= !is_timing(&change),
            }
        }
        let mut seen = HashSet::new();
        match axis.values.iter().find(|value| !seen.insert(*value)) {
            Some(value) => Err(Error::new(format_args!("the value `{value}` comes twice"))),
            None => Ok(axis),
        }
    }
}

fn list(text: &str) -> Result<Vec<String>> {
    let mut values = Vec::new();
    for item in split(text, ',') {
        match split(item, ':').collect::<Vec<_>>()[..] {
            [""] => return Err(Error::new("a value is missing")),
            [value] => values.push(value.to_owned()),
            ref parts => values.extend(range(parts).ok_or_else(|| {
                Error::new(format_args!("`{item}` is not a range")).help(format_args!(
                    "a range is FROM:TO:COUNT, such as `0:1:5`, with 2 to {MAX_RUNS} values"
                ))
            })?),
        }
    }
    Ok(values)
}

fn range(parts: &[&str]) -> Option<impl Iterator<Item = String> + use<>> {
    let [from, to, count] = parts else { return None };
    let number = |text: &str| text.parse().ok().filter(|number: &f64| number.is_finite());
    let (from, to) = (number(from)?, number(to)?);
    let steps = count.parse().ok().filter(|count| (2..=MAX_RUNS).contains(count))? - 1;
    // Twelve digits of the larger end, so that 0.1 + 0.2 is 0.3.
    let decimals = (11.0 - from.abs().max(to.abs()).log10().floor()).clamp(0.0, 320.0) as usize;
    Some((0..=steps).map(move |step| {
        let share = step as f64 / steps as f64;
        let exact = from * (1.0 - share) + to * share;
        (format!("{exact:.decimals$}").parse().unwrap_or(exact) + 0.0).to_string()
    }))
}

/// The trimmed parts of `text` between the separators that are outside quotes and brackets.
fn split(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut quoted, mut depth) = (false, 0);
    let parts = text.split(move |c| {
        match c {
            '"' => quoted = !quoted,
            '(' | '[' | '{' if !quoted => depth += 1,
            ')' | ']' | '}' if !quoted => depth -= 1,
            _ => {}
        }
        c == separator && !quoted && depth == 0
    });
    parts.map(str::trim)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn axis(text: &str) -> Axis {
        text.parse().unwrap()
    }

    #[test]
    fn lists_and_ranges_give_round_values() {
        assert_eq!(axis("loss=0:0.4:5,0.9").values, ["0", "0.1", "0.2", "0.3", "0.4", "0.9"]);
        assert_eq!(axis("links[0].coupling=-0.1:0.2:4").values, ["-0.1", "0", "0.1", "0.2"]);
        assert_eq!(axis("links[0].up=(delay: 2, loss: 0.1), ()").values.len(), 2);
        assert_eq!(axis("run.schedule=Sync, free").values, ["sync", "free"]);
        assert_eq!(axis("schedule=all"), Axis::schedules());
    }

    #[test]
    fn only_what_moves_a_fixed_point_changes_the_network() {
        for text in ["damping=0", "run.start=Random", "links[1].up.delay=2", "areas.a.clock=1"] {
            assert!(!axis(text).changes_network, "{text}");
        }
        for text in ["network_seed=1", "areas.delay.units=2", "delay+links[0].coupling=1"] {
            assert!(axis(text).changes_network, "{text}");
        }
    }

    #[test]
    fn faults_are_refused() {
        for text in ["loss", "loss=", "loss=1,,2", "loss=0:1", "loss=0:1:1", "loss=1,1", "seed=1"] {
            assert!(text.parse::<Axis>().is_err(), "{text}");
        }
    }
}
