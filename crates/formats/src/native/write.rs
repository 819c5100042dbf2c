//! RON laid out as a person would write it: on one line what fits there, and the rest indented.

use std::ops::Range;

use isocortex_core::{Model, ron_options};

use super::scan::{Group, Tokens};

const WIDTH: usize = 100;
const INDENT: usize = 4;

/// The text of a model file that loads as exactly `model`.
pub fn to_ron(model: &Model) -> String {
    let compact = ron_options().to_string(model).expect("every part of a model is RON");
    let mut layout = Layout { compact: &compact, text: "Network".to_owned(), line_start: 0 };
    layout.value(0..compact.len(), 0);
    layout.text + "\n"
}

struct Layout<'a> {
    compact: &'a str,
    text: String,
    line_start: usize,
}

impl Layout<'_> {
    fn value(&mut self, span: Range<usize>, depth: usize) {
        // The model and its maps always take a line for each entry.
        let is_map = self.compact[span.clone()].starts_with('{');
        if depth > 0 && !is_map && self.try_on_this_line(span.clone()) {
            return;
        }
        let Some(group) = Group::at(self.compact, span.clone()) else {
            return self.text.push_str(&self.compact[span]);
        };
        self.text.push_str(&self.compact[span.start..=group.open]);
        match &group.items[..] {
            [only] if only.key.is_none() && !group.name.is_empty() => {
                self.value(only.value.clone(), depth);
            }
            items => {
                let mut after_number = false;
                for item in items {
                    let text = &self.compact[item.value.clone()];
                    let is_number = item.key.is_none() && text.parse::<f64>().is_ok();
                    if is_number && after_number && text.len() + 1 < self.room() {
                        self.text.push(' ');
                    } else {
                        self.new_line(depth + 1);
                    }
                    if let Some(key) = item.key.clone() {
                        self.text.extend([&self.compact[key], ": "]);
                    }
                    self.value(item.value.clone(), depth + 1);
                    self.text.push(',');
                    after_number = is_number;
                }
                self.new_line(depth);
            }
        }
        self.text.push_str(&self.compact[span.end - 1..span.end]);
    }

    fn try_on_this_line(&mut self, span: Range<usize>) -> bool {
        let start = self.text.len();
        let mut previous = "";
        for token in Tokens::new(self.compact, span) {
            let token = &self.compact[token];
            match (previous, token) {
                (",", ")" | "]" | "}") => self.text.truncate(self.text.len() - 1),
                ("," | ":", _) => self.text.push(' '),
                _ => {}
            }
            self.text.push_str(token);
            if self.room() == 0 {
                self.text.truncate(start);
                return false;
            }
            previous = token;
        }
        true
    }

    fn room(&self) -> usize {
        WIDTH.saturating_sub(self.text.len() - self.line_start)
    }

    fn new_line(&mut self, depth: usize) {
        self.text.push('\n');
        self.line_start = self.text.len();
        self.text.extend(std::iter::repeat_n(' ', depth * INDENT));
    }
}
