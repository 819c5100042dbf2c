//! Where the parts of a RON value are in its text, which ron itself does not tell.
//!
//! The scanner gives no meaning to what it passes, never fails and never recurses. JSON is close
//! enough to RON for it too.

use std::ops::Range;

use isocortex_core::Step;

/// The tokens of a text, without its spaces and comments.
pub struct Tokens<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str, span: Range<usize>) -> Self {
        Tokens { text: &text[..span.end], at: span.start }
    }
}

impl Iterator for Tokens<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        loop {
            let rest = self.text[self.at..].trim_start();
            let start = self.text.len() - rest.len();
            let (length, is_token) = match rest.as_bytes() {
                [] => return None,
                [b'/', b'/', ..] => (rest.find('\n').unwrap_or(rest.len()), false),
                [b'/', b'*', ..] => (block_comment(rest.as_bytes()), false),
                [b'"' | b'\'', ..] => (quoted(rest.as_bytes()), true),
                [b'r', b'"' | b'#', ..] => (raw_string(rest).unwrap_or_else(|| word(rest)), true),
                [b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b':' | b'/', ..] => (1, true),
                _ => (word(rest), true),
            };
            self.at = start + length;
            if is_token {
                return Some(start..self.at);
            }
        }
    }
}

fn word(text: &str) -> usize {
    let ends = |c: char| {
        matches!(c, '(' | ')' | '[' | ']' | '{' | '}' | ',' | ':' | '/' | '"') || c.is_whitespace()
    };
    text.find(ends).unwrap_or(text.len())
}

fn quoted(bytes: &[u8]) -> usize {
    let mut at = 1;
    while at < bytes.len() && bytes[at] != bytes[0] {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    bytes.len().min(at + 1)
}

fn raw_string(text: &str) -> Option<usize> {
    let body = text[1..].trim_start_matches('#').strip_prefix('"')?;
    let opening = text.len() - body.len();
    let closing = format!("\"{}", &text[1..opening - 1]);
    Some(body.find(&closing).map_or(text.len(), |at| opening + at + closing.len()))
}

fn block_comment(bytes: &[u8]) -> usize {
    let (mut at, mut depth) = (2, 1_usize);
    while depth > 0 && at < bytes.len() {
        (at, depth) = match bytes[at..] {
            [b'/', b'*', ..] => (at + 2, depth + 1),
            [b'*', b'/', ..] => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    at
}

/// How much deeper in brackets a token leads.
fn nesting(token: &str) -> isize {
    match token {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}

/// Whether `text` closes as many brackets as it opens.
pub fn is_closed(text: &str) -> bool {
    Tokens::new(text, 0..text.len()).map(|token| nesting(&text[token])).sum::<isize>() <= 0
}

/// An item of a list or tuple, or an entry of a struct or map.
pub struct Item {
    pub key: Option<Range<usize>>,
    pub value: Range<usize>,
}

/// A value with brackets, such as `Window(size: 3)` or `[1, 2]`.
pub struct Group<'a> {
    /// What stands before the bracket.
    pub name: &'a str,
    /// Where the opening bracket is.
    pub open: usize,
    pub items: Vec<Item>,
}

impl<'a> Group<'a> {
    /// The value at `span` of `text`, if it has brackets.
    pub fn at(text: &'a str, span: Range<usize>) -> Option<Self> {
        let mut tokens = Tokens::new(text, span);
        let (mut name, mut open) = ("", tokens.next()?);
        if nesting(&text[open.clone()]) == 0 {
            (name, open) = (&text[open], tokens.next()?);
        }
        if nesting(&text[open.clone()]) != 1 {
            return None;
        }
        let (mut items, mut key, mut value) = (Vec::new(), None, None::<Range<usize>>);
        let mut depth = 0;
        for token in tokens {
            depth += nesting(&text[token.clone()]);
            match (depth, &text[token.clone()]) {
                (-1, _) | (0, ",") => {
                    items.extend(value.take().map(|value| Item { key: key.take(), value }));
                }
                (0, ":") => key = value.take(),
                _ => value = Some(value.map_or(token.start, |value| value.start)..token.end),
            }
            if depth < 0 {
                break;
            }
        }
        Some(Group { name, open: open.start, items })
    }

    /// Like [`at`](Self::at), but looks through the brackets of `Some(x)` and `Table([..])`, for
    /// which paths have no step.
    pub fn inside(text: &'a str, span: Range<usize>) -> Option<Self> {
        let mut group = Group::at(text, span)?;
        while let [Item { key: None, value }] = &group.items[..]
            && (group.name == "Some"
                || !group.name.is_empty() && text[value.clone()].starts_with(['[', '(']))
        {
            group = Group::at(text, value.clone())?;
        }
        Some(group)
    }

    /// The item that `step` leads to. A field whose name is a number also serves as an index.
    pub fn item(&self, text: &str, step: &Step) -> Option<&Item> {
        let index = match step {
            Step::Index(index) => *index,
            Step::Field(name) if self.items.first()?.key.is_none() => name.parse().ok()?,
            Step::Field(name) => {
                let is_name = |key: &str| match key.contains('"') {
                    true => ron::from_str::<String>(key).is_ok_and(|key| key == *name),
                    false => key.trim_start_matches("r#") == name,
                };
                let named = |item: &&Item| item.key.clone().is_some_and(|key| is_name(&text[key]));
                return self.items.iter().find(named);
            }
        };
        self.items.get(index)
    }
}

/// Follows `steps` from the value that `text` holds, as far as they are written there. Gives the
/// item reached and the number of steps taken.
pub fn follow(text: &str, steps: &[Step]) -> (Item, usize) {
    let mut tokens = Tokens::new(text, 0..text.len());
    let mut first = tokens.next();
    while first.clone().is_some_and(|token| text[token].starts_with('#')) {
        // An attribute, `#![enable(...)]`.
        first = tokens.find(|token| &text[token.clone()] == "]").and_then(|_| tokens.next());
    }
    let mut reached = Item { key: None, value: first.map_or(0, |token| token.start)..text.len() };
    for (taken, step) in steps.iter().enumerate() {
        let group = Group::inside(text, reached.value.clone());
        match group.as_ref().and_then(|group| group.item(text, step)) {
            Some(item) => reached = Item { key: item.key.clone(), value: item.value.clone() },
            None => return (reached, taken),
        }
    }
    (reached, steps.len())
}
