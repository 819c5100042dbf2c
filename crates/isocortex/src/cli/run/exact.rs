//! `isocortex run --exact`.

use std::io::{self, Write};

use isocortex_analysis::distance::ErrorBudget;

use super::beliefs::write_table;
use crate::{
    Beliefs, Exact, Selection,
    cli::{
        options::number,
        output::{JsonObject, duration, small},
        table::Table,
    },
};

/// Parses an amount of memory, such as `512MiB` or `4G`. A bare number is bytes.
pub fn bytes(text: &str) -> Result<u64, String> {
    let amount = text.trim_end_matches(char::is_alphabetic);
    let unit = text[amount.len()..].to_lowercase();
    let prefix = unit.trim_end_matches('b').trim_end_matches('i');
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == prefix);
    match (number(amount.trim()), power) {
        (Ok(amount), Some(power)) if amount >= 0.0 => {
            Ok((amount * 1024f64.powi(power as i32)) as u64)
        }
        _ => Err("expected an amount of memory, such as 512MiB or 4GiB".into()),
    }
}

pub struct Comparison {
    pub exact: Exact,
    pub errors: Option<ErrorBudget>,
}

impl Comparison {
    pub fn write_json(
        &self,
        selection: &Selection,
        json: &mut JsonObject<impl Write>,
    ) -> io::Result<()> {
        json.field("exact", Beliefs::new(selection, |area| self.exact.beliefs(area)))?;
        json.field("exact_log_weight", self.exact.marginals.log_weight)?;
        json.field("exact_seconds", self.exact.seconds)?;
        json.field("error", self.errors)
    }

    pub fn write_text(
        &self,
        selection: &Selection,
        in_full: bool,
        out: &mut impl Write,
    ) -> io::Result<()> {
        writeln!(out, "\nExact beliefs, from a junction tree ({}):", duration(self.exact.seconds))?;
        write_table(&Beliefs::new(selection, |area| self.exact.beliefs(area)), in_full, out)?;
        let Some(errors) = self.errors else { return Ok(()) };
        let mut table = Table::right_aligned([1, 2]);
        table.row(["Distance of unobserved columns", "mean", "worst"]);
        let steps = [
            ("from exact, in all", Some(errors.total)),
            ("  due to stopping early", errors.stopping),
            ("  due to the approximate rule", errors.rule),
            ("  due to loops", errors.loops),
        ];
        for (cause, distance) in steps {
            let cells = distance.map(|distance| [small(distance.mean), small(distance.worst)]);
            let [mean, worst] = cells.unwrap_or(["no fixed point".to_owned(), "-".to_owned()]);
            table.row([cause, &mean, &worst]);
        }
        table.write(out)
    }
}
