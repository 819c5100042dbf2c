//! From labels as files write them to numbers. Each of a sample's labels has its own classes.

use std::collections::{BTreeMap, HashMap, HashSet};

use isocortex_core::{ModelError, model::Data};

use crate::{Error, Result};

/// What the tasks make of one of a sample's labels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Label {
    /// A class. Words that all name one of these states are numbered like them.
    Class(Vec<String>),
    /// A real target.
    Real,
}

/// The labels of all samples.
#[derive(Default)]
pub(super) struct Labels {
    /// One sample after another, with NaN where one is missing or a word.
    pub numbers: Vec<f64>,
    /// By place among a sample's labels, the texts of those that are words. Empty where missing.
    pub words: BTreeMap<usize, Vec<String>>,
}

/// For each place among a sample's labels, the names of its classes, unless it is a real target.
pub(super) type Classes = Vec<Option<Vec<String>>>;

/// An error, and the index of its sample.
type Fault = (usize, Error);

impl From<Vec<f64>> for Labels {
    fn from(numbers: Vec<f64>) -> Self {
        Labels { numbers, words: BTreeMap::new() }
    }
}

impl Labels {
    /// The labels as numbers, `width` for each sample, and their classes.
    pub fn resolve(
        mut self,
        width: usize,
        uses: &[Label],
        data: &Data,
    ) -> Result<(Vec<f64>, Classes), Fault> {
        let classes = (0..width).map(|place| match uses.get(place) {
            Some(Label::Real) => self.require_numbers(place).map(|()| None),
            Some(Label::Class(states)) => self.number(place, width, data, states).map(Some),
            None => self.number(place, width, data, &[]).map(Some),
        });
        let classes = classes.collect::<Result<_, _>>()?;
        Ok((self.numbers, classes))
    }

    fn require_numbers(&self, place: usize) -> Result<(), Fault> {
        let texts = self.words.get(&place).into_iter().flatten();
        let is_word = |text: &String| !text.is_empty() && text.parse::<f64>().is_err();
        texts.enumerate().find(|(_, text)| is_word(text)).map_or(Ok(()), |(sample, text)| {
            Err((sample, Error::new(format_args!("a real target must be a number, not `{text}`"))))
        })
    }

    /// Numbers the labels at `place`, and returns their classes: those that `data` lists, or else
    /// the `states`, or else the words in alphabetical order. Plain numbers have none.
    fn number(
        &mut self,
        place: usize,
        width: usize,
        data: &Data,
        states: &[String],
    ) -> Result<Vec<String>, Fault> {
        let listed = data.classes_of(place);
        let texts = match self.words.remove(&place) {
            Some(words) => words,
            None if listed.is_empty() => return Ok(Vec::new()),
            None => {
                let text =
                    |label: &f64| if label.is_nan() { String::new() } else { label.to_string() };
                self.numbers[place..].iter().step_by(width).map(text).collect()
            }
        };
        let classes =
            if listed.is_empty() { classes_among(&texts, states) } else { listed.to_vec() };
        let numbers: HashMap<_, _> = classes.iter().map(|class| fold(class)).zip(0u32..).collect();
        for (sample, text) in texts.iter().enumerate() {
            self.numbers[sample * width + place] = match numbers.get(&fold(text)) {
                Some(&class) => class.into(),
                None if text.is_empty() => f64::NAN,
                None => {
                    let known = classes.iter().map(String::as_str);
                    return Err((sample, ModelError::unknown("label", text, known).into()));
                }
            };
        }
        Ok(classes)
    }
}

fn classes_among(texts: &[String], states: &[String]) -> Vec<String> {
    let (mut seen, known): (_, HashSet<_>) =
        (HashSet::new(), states.iter().map(|state| fold(state)).collect());
    let is_new = |text: &&String| !text.is_empty() && seen.insert(fold(text));
    let mut words: Vec<_> = texts.iter().filter(is_new).cloned().collect();
    words.sort_by_cached_key(|word| fold(word));
    if seen.is_subset(&known) { states.to_vec() } else { words }
}

/// Letter case does not count, and `1`, `01` and `1.0` are one label.
fn fold(text: &str) -> String {
    text.parse::<f64>().map_or_else(|_| text.to_lowercase(), |number| number.to_string())
}
