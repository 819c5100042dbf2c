//! An HTML document with all that it needs inside it.

use crate::{Figure, draw::svg::escaped};

/// The most rows of a table on a page.
const MOST_ROWS: usize = 500;
/// A page may load nothing, whatever its text.
const POLICY: &str =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// A page of figures and tables. Each figure has a button that saves it as SVG.
#[derive(Clone, Debug)]
pub struct Page {
    title: String,
    body: String,
}

impl Page {
    /// A page with a heading, and a line under it.
    pub fn new(title: &str, subtitle: &str) -> Self {
        let title = escaped(title);
        let body = format!("<header><h1>{title}</h1><p>{}</p></header>\n", escaped(subtitle));
        Page { title, body }
    }

    /// Adds a row of named values.
    pub fn facts(&mut self, facts: &[(&str, String)]) {
        let fact = |(name, value): &(&str, String)| {
            format!("<div><dt>{}</dt><dd>{}</dd></div>", escaped(name), escaped(value))
        };
        self.markup(&format!("<dl>{}</dl>", String::from_iter(facts.iter().map(fact))));
    }

    /// Adds a heading.
    pub fn heading(&mut self, text: &str) {
        self.markup(&format!("<h2>{}</h2>", escaped(text)));
    }

    /// Adds a paragraph.
    pub fn paragraph(&mut self, text: &str) {
        self.markup(&format!("<p>{}</p>", escaped(text)));
    }

    /// Adds figures, side by side as far as they fit, under a heading if there are any.
    pub fn section(&mut self, heading: &str, figures: &[Figure]) {
        if !figures.is_empty() {
            self.heading(heading);
            self.figures(figures);
        }
    }

    /// Adds figures, side by side as far as they fit.
    pub fn figures(&mut self, figures: &[Figure]) {
        let figure = |figure: &Figure| {
            format!(
                "<figure><div class=\"bar\"><h3>{}</h3><button class=\"save\">Save SVG</button></div>\n\
                 <div class=\"art\">{}</div><figcaption>{}</figcaption></figure>\n",
                escaped(&figure.title),
                figure.svg(),
                escaped(&figure.caption)
            )
        };
        let figures = String::from_iter(figures.iter().map(figure));
        self.markup(&format!("<div class=\"figures\">\n{figures}</div>"));
    }

    /// Adds a table, without the columns that are empty in every row. A long one is cut short.
    pub fn table(&mut self, headings: &[&str], rows: &[Vec<String>]) {
        let shown = &rows[..rows.len().min(MOST_ROWS)];
        let filled = |&column: &usize| shown.iter().any(|row| !row[column].is_empty());
        let columns: Vec<_> = (0..headings.len()).filter(filled).collect();
        let line = |tag: &str, text: &dyn Fn(usize) -> String| {
            let cells = columns.iter().map(|&column| format!("<{tag}>{}</{tag}>", text(column)));
            format!("<tr>{}</tr>\n", String::from_iter(cells))
        };
        let head = line("th", &|column| escaped(headings[column]));
        let body = String::from_iter(shown.iter().map(|row| line("td", &|at| escaped(&row[at]))));
        self.markup(&format!(
            "<div class=\"table\"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>"
        ));
        if shown.len() < rows.len() {
            self.paragraph(&format!("The first {MOST_ROWS} of {} rows.", rows.len()));
        }
    }

    /// Adds markup, which must hold no unescaped text.
    pub(crate) fn markup(&mut self, markup: &str) {
        self.body.extend([markup, "\n"]);
    }

    /// The document.
    pub fn html(&self) -> String {
        format!(
            "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>{}</title>\n<style>\n{}</style>\n</head>\n<body>\n{}\
             <script type=\"module\">\n{}</script>\n</body>\n</html>\n",
            self.title,
            include_str!("page.css"),
            self.body,
            include_str!("page.js"),
        )
    }
}
