//! CSV files with a row for each sample.

use std::{collections::HashMap, iter::zip};

use isocortex_core::{ModelError, model::Data, samples::Shape};

use super::{
    labels::Labels,
    raw::{Places, Raw},
    store::Store,
};
use crate::{
    Error, Result,
    files::{Csv, Row, Source},
};

/// The headings of a column of labels.
const LABELS: [&str; 6] = ["label", "labels", "class", "target", "digit", "category"];
/// The headings of a first column that only counts the rows.
const COUNTERS: [&str; 3] = ["", "id", "index"];

/// The rows of `source` that `keep` picks by their number from 0. The labels are in the columns
/// that `data` names, or under a usual heading, or else in the last `needed` columns.
pub fn read(
    source: &Source,
    data: &Data,
    needed: usize,
    keep: impl Fn(usize) -> bool,
) -> Result<Raw> {
    let mut rows = Csv::new(source).rows().peekable();
    let (mut header, mut first) = (None, rows.next());
    while let Some(row) = first.take_if(|row| is_heading(row, rows.peek())) {
        (header, first) = (Some(row), rows.next());
    }
    let first = first.ok_or_else(|| source.error(0..0, "the file holds no samples"))?;
    let header = header.filter(|header| header.len() + 1 >= first.len() && header.len() > 1);
    let layout = Layout::new(header.as_ref(), &first, data, needed)?;

    let (mut store, mut sample) = (Store::default(), Vec::new());
    let mut columns: Vec<_> = layout.labels.iter().map(|_| LabelColumn::default()).collect();
    let (mut lines, mut labels, mut line, mut counted) = (Vec::new(), Labels::default(), 1, 0);
    let rows = std::iter::once(first.clone()).chain(rows).enumerate();
    for row in rows.filter_map(|(number, row)| keep(number).then_some(row)) {
        if row.len() > layout.width || row.width() < layout.width {
            let cause = format!("this row has {} cells, and the first {}", row.len(), layout.width);
            return Err(row.error(layout.width.min(row.len() - 1), Error::new(cause)));
        }
        sample.clear();
        layout
            .inputs
            .iter()
            .try_for_each(|&cell| row.number(cell).map(|value| sample.push(value)))?;
        store.push(&sample, Shape::plane(1, sample.len())).map_err(|error| row.error(0, error))?;
        for (column, &cell) in zip(&mut columns, &layout.labels) {
            labels.numbers.push(column.read(&row, cell)?);
        }
        line += source.text()[counted..row.start()].bytes().filter(|&byte| byte == b'\n').count();
        counted = row.start();
        lines.push(line);
    }

    let texts = || columns.iter().flat_map(|column| &column.texts);
    if layout.guessed && texts().count() >= 20 && texts().all(|text| *text == columns[0].texts[0]) {
        let error = Error::new("the last column is the same in every row, so it holds no labels");
        return Err(first.error(layout.width - 1, error.help("name their column in `data.labels`")));
    }
    for (place, column) in columns.into_iter().enumerate() {
        labels.words.extend(column.into_words()?.map(|words| (place, words)));
    }
    Ok(Raw {
        store,
        labels,
        places: Places::Rows(source.name().to_owned(), lines),
        headings: layout.headings,
    })
}

/// A column of labels, which turns out to hold either numbers or words.
#[derive(Default)]
struct LabelColumn {
    texts: Vec<String>,
    numbers: usize,
    words: usize,
    /// Why the first word is no number.
    first_word: Option<Error>,
}

impl LabelColumn {
    /// The next label as a number, or NaN.
    fn read(&mut self, row: &Row, cell: usize) -> Result<f64> {
        /// Past this many, no more errors are worded only to be dropped.
        const MANY_WORDS: usize = 1000;
        let text = row.text(cell);
        self.texts.push(text.to_owned());
        if text.parse::<f64>().is_ok_and(|number| !number.is_finite()) {
            return row.number(cell);
        }
        if text.is_empty() || self.words > MANY_WORDS {
            return Ok(f64::NAN);
        }
        Ok(row.number(cell).inspect(|_| self.numbers += 1).unwrap_or_else(|error| {
            self.words += 1;
            self.first_word.get_or_insert(error);
            f64::NAN
        }))
    }

    fn into_words(self) -> Result<Option<Vec<String>>> {
        match self.first_word {
            None => Ok(None),
            // A word among numbers is a slip, and no class.
            Some(error) if self.words < self.numbers => Err(error),
            Some(_) => Ok(Some(self.texts)),
        }
    }
}

/// Whether `row` is a title or a header, and no sample.
fn is_heading(row: &Row, next: Option<&Row>) -> bool {
    let is_word =
        |text: &str| !text.is_empty() && text.replacen(',', ".", 1).parse::<f64>().is_err();
    let words = row.texts().filter(|text| is_word(text)).count();
    // A table of pandas numbers its columns.
    let numbers = || row.texts().filter(|text| !is_word(text) && !text.is_empty());
    let counts_up =
        numbers().count() > 4 && numbers().zip(0..).all(|(text, at)| text.parse() == Ok(at));
    let is_title = words > 0 && next.is_some_and(|next| next.len() > row.len() + 1);
    2 * words > row.len() || row.find(&LABELS).is_some() || counts_up || is_title
}

/// What each column holds.
struct Layout {
    width: usize,
    inputs: Vec<usize>,
    /// Theirs, if each has one of its own.
    headings: Vec<String>,
    labels: Vec<usize>,
    /// Whether nothing said where the labels are.
    guessed: bool,
}

impl Layout {
    fn new<'a>(header: Option<&Row>, first: &Row, data: &'a Data, needed: usize) -> Result<Self> {
        let named = data.labels.as_deref();
        let width = header.map_or(first.len(), Row::len);
        let column = |name: &String| {
            let by_number = || name.parse().ok().filter(|&cell| cell < width);
            header.and_then(|header| header.find(&[name])).or_else(by_number).ok_or_else(|| {
                let error =
                    ModelError::unknown("column", name, header.iter().flat_map(|row| row.texts()));
                header.unwrap_or(first).error(0, error)
            })
        };
        let headed = header.and_then(|header| header.find(&LABELS)).filter(|_| needed <= 1);
        let labels = match (named, headed) {
            (Some(names), _) => names.iter().map(column).collect::<Result<_>>()?,
            (None, Some(cell)) => vec![cell],
            (None, None) => {
                let is_input = |cell: usize| {
                    header.is_some_and(|row| {
                        data.inputs.iter().any(|name| name.eq_ignore_ascii_case(row.text(cell)))
                    })
                };
                let mut last: Vec<_> =
                    (0..width).rev().filter(|&cell| !is_input(cell)).take(needed).collect();
                last.reverse();
                last
            }
        };
        let counted = header.is_some_and(|header| header.find(&COUNTERS) == Some(0));
        let cells: HashMap<_, _> =
            header.iter().flat_map(|row| row.texts()).map(str::to_lowercase).zip(0..).collect();
        let inputs: Vec<_> = match header.filter(|_| !data.inputs.is_empty()) {
            Some(header) => {
                let missing =
                    |name| header.error(0, ModelError::unknown("column", name, header.texts()));
                let find = |name: &'a String| {
                    cells.get(&name.to_lowercase()).copied().ok_or_else(|| missing(name))
                };
                data.inputs.iter().map(find).collect::<Result<_>>()?
            }
            None => (usize::from(counted)..width).filter(|cell| !labels.contains(cell)).collect(),
        };
        let distinct = header.filter(|header| cells.len() == header.len());
        let headings = distinct
            .iter()
            .flat_map(|row| inputs.iter().map(|&cell| row.text(cell).to_owned()))
            .collect();
        if inputs.is_empty() {
            return Err(first.error(0, Error::new("the rows hold labels, and nothing else")));
        }
        let guessed = named.is_none() && headed.is_none() && needed > 0;
        Ok(Layout { width, inputs, headings, labels, guessed })
    }
}
