//! The words and punctuation of BIF.

use std::ops::Range;

use crate::{Error, Result, files::Source, joint::parse_weight};

/// Whether each byte ends a word that has no quotes.
const ENDS_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 128 {
        table[byte] =
            matches!(byte as u8, 0..=b' ' | b'{' | b'}' | b'(' | b')' | b',' | b';' | b'|' | b'"');
        byte += 1;
    }
    table
};

/// The length of the word without quotes that `bytes` start with. A comment ends it too.
pub fn word_length(bytes: &[u8]) -> usize {
    let ends = |at: usize| {
        ENDS_WORD[usize::from(bytes[at])]
            || (bytes[at] == b'/' && matches!(bytes.get(at + 1), Some(b'/' | b'*')))
    };
    (0..bytes.len()).find(|&at| ends(at)).unwrap_or(bytes.len())
}

/// A name or a number, without its quotes.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub text: &'a str,
    pub start: usize,
}

impl Word<'_> {
    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub fn is(&self, keyword: &str) -> bool {
        self.text.eq_ignore_ascii_case(keyword)
    }
}

pub struct Lexer<'a> {
    pub source: &'a Source,
    pub at: usize,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.source.text()[self.at..]
    }

    /// The next byte after spaces and comments.
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            let past = |rest: &str, end: &str| rest.find(end).map(|at| at + end.len());
            self.at += match self.source.text().as_bytes()[self.at..] {
                [] => return None,
                [0..=b' ', ..] => 1,
                [b'/', b'/', ..] => past(self.rest(), "\n").unwrap_or(self.rest().len()),
                [b'/', b'*', ..] => match past(&self.rest()[2..], "*/") {
                    Some(length) => 2 + length,
                    None => return Some(b'/'),
                },
                [byte, ..] => return Some(byte),
            };
        }
    }

    /// Passes `mark` if it comes next.
    pub fn eat(&mut self, mark: u8) -> bool {
        let found = self.peek() == Some(mark);
        self.at += usize::from(found);
        found
    }

    pub fn expect(&mut self, mark: u8) -> Result {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{}`", mark as char))) }
    }

    /// The fault that something else stands where `what` should.
    pub fn expected(&mut self, what: &str) -> Error {
        self.peek();
        let rest = self.rest();
        let found = &rest[..rest.ceil_char_boundary(word_length(rest.as_bytes()).max(1))];
        let message = match found {
            "" => format!("the file ends too soon: expected {what}"),
            _ if rest.starts_with("/*") => "this comment is never closed".to_owned(),
            _ => format!("expected {what}, and found `{found}`"),
        };
        self.source.error(self.at..self.at + found.len(), message)
    }

    /// The next word, which errors call `what`.
    pub fn word(&mut self, what: &str) -> Result<Word<'a>> {
        let quotes = usize::from(self.eat(b'"'));
        let (start, rest) = (self.at, self.rest());
        let length = match quotes {
            0 => Some(word_length(rest.as_bytes())).filter(|&length| length > 0),
            _ => rest.find(['"', '\n']).filter(|&at| rest.as_bytes()[at] == b'"'),
        };
        let length = length.ok_or_else(|| match quotes {
            0 => self.expected(what),
            _ => self.source.error(start - 1..start, "this quote is never closed"),
        })?;
        self.at += length + quotes;
        Ok(Word { text: &rest[..length], start })
    }

    /// Reads `count` names and the `close` after them. Commas between them are optional, but where
    /// there are too many words, only commas separate names.
    pub fn names(&mut self, count: usize, close: u8, names: &mut Vec<Word<'a>>) -> Result {
        names.clear();
        while !self.eat(close) {
            names.push(self.word("a name")?);
            self.eat(b',');
        }
        let text = self.source.text();
        let spaced = |a: &Word, b: &Word| text[a.span().end..b.start].trim_matches(' ').is_empty();
        if names.len() > count && names.chunk_by(spaced).count() == count {
            let joined = names.chunk_by(spaced).map(|words| Word {
                text: &text[words[0].start..words[words.len() - 1].span().end],
                start: words[0].start,
            });
            *names = joined.collect();
        }
        Ok(())
    }

    /// Reads probabilities and the `;` after them.
    pub fn numbers(&mut self, numbers: &mut Vec<f64>) -> Result {
        numbers.clear();
        while !self.eat(b';') {
            let word = self.word("a probability or `;`")?;
            let number = parse_weight(word.text, "probability");
            numbers.push(number.map_err(|error| self.source.place(word.span(), error))?);
            self.eat(b',');
        }
        Ok(())
    }

    /// Passes the free text of a property, and the `;` after it.
    pub fn skip_property(&mut self) -> Result {
        let mut quoted = false;
        let end = self.rest().find(|c| {
            quoted ^= c == '"';
            !quoted && c == ';'
        });
        let start = self.at;
        self.at +=
            1 + end.ok_or_else(|| self.source.error(start..start, "this property has no `;`"))?;
        Ok(())
    }

    /// Passes everything up to and including the next `}`.
    pub fn skip_block(&mut self) -> Result {
        while !self.eat(b'}') {
            if b"{(),;|".iter().all(|&mark| !self.eat(mark)) && self.word("`}`")?.is("property") {
                self.skip_property()?;
            }
        }
        Ok(())
    }
}
