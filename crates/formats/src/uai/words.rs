//! Numbers between spaces, of which UAI models and their evidence consist.

use std::ops::Range;

use crate::{Error, Result, files::Source, joint::parse_weight};

/// The words of a text. A `#` starts a comment.
#[derive(Clone)]
pub struct Words<'a> {
    source: &'a Source,
    /// Where the last word was.
    pub span: Range<usize>,
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let text = self.source.text();
        let until = |from: usize, stop: fn(u8) -> bool| {
            text.as_bytes()[from..]
                .iter()
                .position(|&byte| stop(byte))
                .map_or(text.len(), |at| from + at)
        };
        let mut start = until(self.span.end, |byte| byte > b' ');
        while text.as_bytes().get(start) == Some(&b'#') {
            start = until(until(start, |byte| byte == b'\n'), |byte| byte > b' ');
        }
        self.span = start..until(start, |byte| byte <= b' ' || byte == b'#');
        (start < text.len()).then(|| &text[self.span.clone()])
    }
}

impl<'a> Words<'a> {
    pub fn new(source: &'a Source) -> Self {
        Words { source, span: 0..0 }
    }

    /// Puts `error` at the last word.
    pub fn place(&self, error: impl Into<Error>) -> Error {
        self.source.place(self.span.clone(), error)
    }

    /// A fault in the last word.
    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        self.place(Error::new(message))
    }

    /// The next word, which errors call `what`.
    pub fn word(&mut self, what: &str) -> Result<&'a str> {
        self.next()
            .ok_or_else(|| self.error(format_args!("the file ends too soon: expected {what}")))
    }

    /// A whole number.
    pub fn whole(&mut self, what: &str) -> Result<usize> {
        let word = self.word(what)?;
        word.parse().map_err(|_| self.error(format_args!("expected {what}, and found `{word}`")))
    }

    /// The number of words that follow. It is never more than the text has room for, so it is safe
    /// to allocate by.
    pub fn length(&mut self, what: &str) -> Result<usize> {
        let count = self.whole(what)?;
        if count > (self.source.text().len() - self.span.end) / 2 {
            return Err(self.error(format_args!("the file ends too soon for {what} to be {count}")));
        }
        Ok(count)
    }

    /// The index of one of `count` variables.
    pub fn variable(&mut self, count: usize) -> Result<usize> {
        let variable = self.whole("a variable's index")?;
        if variable >= count {
            let error = self.error(format_args!("there is no variable {variable}"));
            return Err(error.help(format_args!("the model has {count}, counted from 0")));
        }
        Ok(variable)
    }

    /// An entry of a table.
    pub fn weight(&mut self) -> Result<f64> {
        let word = self.word("a weight")?;
        parse_weight(word, "weight").map_err(|error| self.place(error))
    }

    /// Passes `text` if it stands here as whole words, starting with the last one.
    pub fn skip_repeat(&mut self, text: &str) -> bool {
        let rest = self.source.text()[self.span.start..].strip_prefix(text);
        let found = rest.is_some_and(|rest| rest.starts_with([' ', '\n']));
        if found {
            self.span.end = self.span.start + text.len();
        }
        found
    }

    /// Requires that no word is left after the `last` thing.
    pub fn end(&mut self, last: &str) -> Result {
        match self.next() {
            Some(word) => Err(self.error(format_args!("`{word}` is left over after {last}"))),
            None => Ok(()),
        }
    }
}
