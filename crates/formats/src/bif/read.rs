//! From BIF to a model of nodes.

use std::{collections::HashMap, ops::Range};

use indexmap::IndexMap;
use isocortex_core::{
    ModelError, Step,
    model::{Node, States, Table},
};

use super::lexer::{Lexer, Word};
use crate::{Error, Result, files::Source, joint::MAX_ENTRIES, model_file::Imported};

/// Up to this many states are searched in turn, which is faster than hashing.
const FEW_STATES: usize = 32;

struct Variable<'a> {
    name: Word<'a>,
    states: Vec<Word<'a>>,
    /// Empty if the states are few.
    by_name: HashMap<&'a str, usize>,
    node: Node,
    /// The head of its `probability` block.
    head: Range<usize>,
}

impl Variable<'_> {
    fn state(&self, name: &str) -> Result<usize, ModelError> {
        let found = match self.by_name.is_empty() {
            true => self.states.iter().position(|state| state.text == name),
            false => self.by_name.get(name).copied(),
        };
        found.ok_or_else(|| {
            let known = self.states.iter().map(|state| state.text);
            let error = ModelError::unknown("state", name, known);
            ModelError { message: format!("{} of `{}`", error.message, self.name.text), ..error }
        })
    }
}

struct Reader<'a> {
    source: &'a Source,
    lexer: Lexer<'a>,
    variables: IndexMap<&'a str, Variable<'a>>,
    /// The entries of all tables so far.
    entries: usize,
}

pub(crate) fn read(source: &Source) -> Result<Imported> {
    let lexer = Lexer { source, at: 0 };
    let mut reader = Reader { source, lexer, variables: IndexMap::new(), entries: 0 };
    reader.blocks()?;
    if reader.variables.is_empty() {
        return Err(source.error(0..0, "the file declares no variable"));
    }
    let mut imported = Imported::default();
    imported.model.nodes.reserve(reader.variables.len());
    for (name, variable) in reader.variables {
        if variable.node.p.is_none() {
            let message = format!("`{name}` has no `probability` block");
            return Err(source.error(variable.name.span(), message));
        }
        imported.model.nodes.insert(name.to_owned(), variable.node);
        imported.nodes.push(variable.head);
    }
    Ok(imported)
}

impl<'a> Reader<'a> {
    fn blocks(&mut self) -> Result {
        let mut early = Vec::new();
        while self.lexer.peek().is_some() {
            let keyword = self.keyword(&["network", "variable", "probability"])?;
            let start = self.lexer.at;
            match keyword {
                "network" => self.lexer.skip_block()?,
                "variable" => self.variable()?,
                _ => {
                    let names = self.head()?;
                    if names.iter().all(|name| self.variables.contains_key(name.text)) {
                        self.probability(&names)?;
                    } else {
                        // Its variables may be declared further down.
                        early.push(start);
                        self.lexer.skip_block()?;
                    }
                }
            }
            self.lexer.eat(b';');
        }
        for start in early {
            self.lexer.at = start;
            let names = self.head()?;
            self.probability(&names)?;
        }
        Ok(())
    }

    fn keyword(&mut self, known: &[&'static str]) -> Result<&'static str> {
        let word = self.lexer.word("a keyword")?;
        known.iter().copied().find(|keyword| word.is(keyword)).ok_or_else(|| {
            let error = ModelError::unknown("keyword", word.text, known.iter().copied());
            self.source.place(word.span(), error)
        })
    }

    fn variable(&mut self) -> Result {
        let name = self.lexer.word("the variable's name")?;
        let fault = |what: &str| self.source.error(name.span(), format!("`{}` {what}", name.text));
        if self.variables.contains_key(name.text) {
            return Err(fault("is declared twice"));
        }
        self.lexer.expect(b'{')?;
        let mut states = Vec::new();
        while !self.lexer.eat(b'}') {
            match self.keyword(&["type", "property"])? {
                "type" => states = self.states()?,
                _ => self.lexer.skip_property()?,
            }
        }
        if states.is_empty() {
            let message = format!("`{}` has no states", name.text);
            return Err(self.source.error(name.span(), message));
        }
        let named = States::named(states.iter().map(|state| state.text.to_owned()).collect());
        named.check().map_err(|error| self.place(error, name.span(), |at| states[at].span()))?;
        let many = states.iter().enumerate().filter(|_| states.len() > FEW_STATES);
        let by_name = many.map(|(index, state)| (state.text, index)).collect();
        let node = Node { states: named, ..Node::default() };
        self.variables.insert(name.text, Variable { name, states, by_name, node, head: 0..0 });
        Ok(())
    }

    /// Reads `discrete [ 2 ] { a, b };`.
    fn states(&mut self) -> Result<Vec<Word<'a>>> {
        let first = self.lexer.word("`discrete`")?;
        let (mut kind, mut span) = (first.text.to_lowercase(), first.span());
        while !kind.ends_with(']') && !matches!(self.lexer.peek(), Some(b'{' | b';')) {
            kind += self.lexer.word("`{`")?.text;
            span.end = self.lexer.at;
        }
        let count = kind.strip_prefix("discrete[").and_then(|rest| rest.strip_suffix(']'));
        let Some(count) = count.and_then(|count| count.parse().ok()) else {
            let error = self.source.error(span, "expected `discrete [ N ]`, for N states");
            return Err(error.help("only discrete variables can be read"));
        };
        self.lexer.expect(b'{')?;
        let mut states = Vec::new();
        self.lexer.names(count, b'}', &mut states)?;
        self.lexer.eat(b';');
        if states.len() != count {
            let message = format!("{count} states are declared, and {} listed", states.len());
            return Err(self.source.error(span, message));
        }
        Ok(states)
    }

    /// Reads `( child | parent, parent )`.
    fn head(&mut self) -> Result<Vec<Word<'a>>> {
        self.lexer.expect(b'(')?;
        let mut names = vec![self.lexer.word("a variable's name")?];
        while !self.lexer.eat(b')') {
            let _ = self.lexer.eat(b'|') || self.lexer.eat(b',');
            names.push(self.lexer.word("a variable's name or `)`")?);
        }
        Ok(names)
    }

    fn probability(&mut self, names: &[Word<'a>]) -> Result {
        let head = names[0].start..names[names.len() - 1].span().end;
        let find = |name: &Word| {
            self.variables.get_index_of(name.text).ok_or_else(|| {
                let known = self.variables.keys().copied();
                self.source.place(name.span(), ModelError::unknown("variable", name.text, known))
            })
        };
        let scope = names.iter().map(find).collect::<Result<Vec<_>>>()?;
        if self.variables[scope[0]].node.p.is_some() {
            let message = format!("`{}` has a second `probability` block", names[0].text);
            return Err(self.source.error(head, message));
        }
        let sizes = scope.iter().map(|&variable| self.variables[variable].states.len());
        let entries = sizes.fold(1, usize::saturating_mul);
        self.entries = self.entries.saturating_add(entries);
        if self.entries > MAX_ENTRIES {
            let message = format!("with this table the file passes {MAX_ENTRIES} probabilities");
            return Err(self.source.error(head, message));
        }
        let table = self.table(scope[0], &scope[1..], entries, head.clone())?;
        let child = &mut self.variables[scope[0]];
        child.node.given = names[1..].iter().map(|name| name.text.to_owned()).collect();
        (child.node.p, child.head) = (Some(table), head);
        Ok(())
    }

    /// Reads the body of a `probability` block.
    fn table(
        &mut self,
        child: usize,
        parents: &[usize],
        size: usize,
        head: Range<usize>,
    ) -> Result<Table> {
        let width = self.variables[child].states.len();
        let height = size / width;
        let mut entries = vec![0.0; size];
        // Where each row is given. No row can be at 0.
        let mut starts = vec![0; height];
        let (mut names, mut numbers, mut default) = (Vec::new(), Vec::new(), None);
        let source = self.source;
        let statement =
            |start: usize| start..start + source.text()[start..].find(';').unwrap_or_default();
        let twice = |start| Err(source.error(statement(start), "these states already have a row"));

        self.lexer.expect(b'{')?;
        while !self.lexer.eat(b'}') {
            let start = self.lexer.at;
            let mut read = |lexer: &mut Lexer, count: usize| {
                lexer.numbers(&mut numbers)?;
                if numbers.len() == count {
                    return Ok(());
                }
                let message =
                    format!("expected {count} probabilities, and found {}", numbers.len());
                Err(source.error(statement(start), message))
            };
            if self.lexer.eat(b'(') {
                self.lexer.names(parents.len(), b')', &mut names)?;
                let row = self.row(parents, &names, start)?;
                read(&mut self.lexer, width)?;
                if std::mem::replace(&mut starts[row], start) != 0 {
                    return twice(start);
                }
                entries[row * width..][..width].copy_from_slice(&numbers);
                continue;
            }
            match self.keyword(&["table", "default", "property"])? {
                "table" if starts.iter().any(|&start| start != 0) => return twice(start),
                "table" => {
                    read(&mut self.lexer, size)?;
                    // Here the child's state varies slowest.
                    for (index, &number) in numbers.iter().enumerate() {
                        entries[index % height * width + index / height] = number;
                    }
                    starts.fill(start);
                }
                "default" if default.is_some() => return twice(start),
                "default" => {
                    read(&mut self.lexer, width)?;
                    default = Some((start, numbers.clone()));
                }
                _ => self.lexer.skip_property()?,
            }
        }
        for (row, start) in starts.iter_mut().enumerate().filter(|(_, start)| **start == 0) {
            let missing = || source.error(head.clone(), self.missing_row(child, parents, row));
            let (default_start, numbers) = default.as_ref().ok_or_else(missing)?;
            entries[row * width..][..width].copy_from_slice(numbers);
            *start = *default_start;
        }
        let table = Table::new(width, entries);
        let checked = table.check_conditional(height, width);
        checked.map_err(|error| self.place(error, head, |row| statement(starts[row])))?;
        Ok(table)
    }

    /// The row for these states of the parents.
    fn row(&self, parents: &[usize], states: &[Word], start: usize) -> Result<usize> {
        if states.len() != parents.len() {
            let (needed, found) = (parents.len(), states.len());
            let message = format!("expected the states of {needed} parents, and found {found}");
            return Err(self.source.error(start..self.lexer.at, message));
        }
        parents.iter().zip(states).try_fold(0, |row, (&parent, state)| {
            let parent = &self.variables[parent];
            let index = parent.state(state.text).map_err(|e| self.source.place(state.span(), e))?;
            Ok(row * parent.states.len() + index)
        })
    }

    fn missing_row(&self, child: usize, parents: &[usize], mut row: usize) -> String {
        let child = self.variables[child].name.text;
        if parents.is_empty() {
            return format!("the `table` of `{child}` is missing");
        }
        let mut states = vec![""; parents.len()];
        for (state, &parent) in states.iter_mut().zip(parents).rev() {
            let known = &self.variables[parent].states;
            (*state, row) = (known[row % known.len()].text, row / known.len());
        }
        format!("the row ({}) of `{child}` is missing", states.join(", "))
    }

    /// Puts a fault at the `item` that its path starts with, or else at the `whole`.
    fn place(
        &self,
        mut error: ModelError,
        whole: Range<usize>,
        item: impl Fn(usize) -> Range<usize>,
    ) -> Error {
        let span = match std::mem::take(&mut error.path.0).first() {
            Some(&Step::Index(index)) => item(index),
            _ => whole,
        };
        self.source.place(span, error)
    }
}
