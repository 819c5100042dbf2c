//! Faults in what a user gave, with the place to look.

use std::{fmt, io, ops::Range, path::Path};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use isocortex_core::ModelError;

/// The characters of a line that are shown on each side of a fault.
const CONTEXT: usize = 100;
/// The characters kept of a message, which may quote a name as long as a file.
const LONGEST_MESSAGE: usize = 400;

/// A value, or the fault that prevented it.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// A fault, with its file and line where it has them.
///
/// It displays as one line. [`render`](Self::render) also quotes the line at fault.
#[derive(Clone, PartialEq)]
pub struct Error(Box<Details>);

#[derive(Clone, Default, PartialEq)]
struct Details {
    message: String,
    help: Option<String>,
    file: Option<String>,
    excerpt: Option<Excerpt>,
}

/// The part of a line around a fault.
#[derive(Clone, PartialEq)]
struct Excerpt {
    line: usize,
    column: usize,
    text: String,
    marked: Range<usize>,
}

impl Error {
    /// A fault with no place yet.
    pub fn new(message: impl fmt::Display) -> Self {
        Error(Box::new(Details { message: shorten(message.to_string()), ..Details::default() }))
    }

    /// A failure to `verb` (such as "read") the file at `path`.
    pub fn io(verb: &str, path: &Path, error: &io::Error) -> Self {
        Error::new(format_args!("cannot {verb} the file: {error}")).in_file(path.display())
    }

    /// Adds advice.
    #[must_use]
    pub fn help(mut self, help: impl fmt::Display) -> Self {
        self.0.help = Some(shorten(help.to_string()));
        self
    }

    /// Names the file or option at fault.
    #[must_use]
    pub fn in_file(mut self, name: impl fmt::Display) -> Self {
        self.0.file = Some(shorten(name.to_string()));
        self
    }

    /// Points at the bytes `span` of `text`.
    #[must_use]
    pub(crate) fn at(mut self, text: &str, span: Range<usize>) -> Self {
        // A fault at the very end is shown after the last word, not on an empty line.
        let start = text.floor_char_boundary(span.start.min(text.trim_end().len()));
        let before = &text[text[..start].rfind('\n').map_or(0, |at| at + 1)..start];
        let after = text[start..].lines().next().unwrap_or_default();
        let from = before.char_indices().rev().nth(CONTEXT).map_or(0, |(at, _)| at);
        let to = after.char_indices().nth(CONTEXT).map_or(after.len(), |(at, _)| at);
        let ellipsis = |cut: bool| if cut { "…" } else { "" };
        let lead = format!("{}{}", ellipsis(from > 0), &before[from..]);
        let length = after.floor_char_boundary(span.end.saturating_sub(start).min(to));
        self.0.excerpt = Some(Excerpt {
            line: text[..start].bytes().filter(|&byte| byte == b'\n').count() + 1,
            column: before.chars().count() + 1,
            marked: lead.len()..lead.len() + length,
            text: format!("{lead}{}{}", &after[..to], ellipsis(to < after.len())),
        });
        self
    }

    /// The cause.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The line at fault, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.0.excerpt.as_ref().map(|excerpt| excerpt.line)
    }

    /// The fault as a compiler would show it, with a caret under the place.
    pub fn render(&self, colour: bool) -> String {
        let Details { message, help, file, excerpt } = &*self.0;
        let mut group = Group::with_title(Level::ERROR.primary_title(message));
        // A snippet counts its own column, which would be wrong for a line that has been cut.
        let whole = excerpt.as_ref().is_some_and(|excerpt| !excerpt.text.starts_with('…'));
        group = group.elements(file.iter().filter(|_| !whole).map(|file| match excerpt {
            Some(excerpt) => Origin::path(file).line(excerpt.line).char_column(excerpt.column),
            None => Origin::path(file),
        }));
        group = group.elements(excerpt.iter().map(|excerpt| {
            Snippet::source(&excerpt.text)
                .path(file.as_deref().filter(|_| whole))
                .line_start(excerpt.line)
                .annotation(AnnotationKind::Primary.span(excerpt.marked.clone()))
        }));
        group = group.elements(help.iter().map(|help| Level::HELP.message(help)));
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }
}

/// Cuts the middle out of a long text, and takes out what would command a terminal.
fn shorten(text: String) -> String {
    let half = LONGEST_MESSAGE / 2;
    let head = text.char_indices().nth(half).map(|(at, _)| at);
    let tail = text.char_indices().nth_back(half).map(|(at, _)| at);
    let text = match head.zip(tail) {
        Some((head, tail)) if head < tail => format!("{}…{}", &text[..head], &text[tail..]),
        _ => text,
    };
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

impl From<ModelError> for Error {
    fn from(mut error: ModelError) -> Self {
        let help = error.help.take();
        help.into_iter().fold(Error::new(error), Error::help)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.0.file, &self.0.excerpt) {
            (Some(file), Some(at)) => write!(f, "{file}:{}:{}: ", at.line, at.column)?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, _) => {}
        }
        f.write_str(&self.0.message)?;
        self.0.help.iter().try_for_each(|help| write!(f, " ({help})"))
    }
}

// `main` and `unwrap` show errors with `Debug`.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Error {}
