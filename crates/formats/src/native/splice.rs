//! Replacing one value inside the RON text of another.

use std::ops::Range;

use isocortex_core::{
    ModelError, Step,
    model::{Coupling, Size, Weights},
    ron_fault, ron_options,
};
use serde::{Serialize, de::DeserializeOwned};

use super::scan::{self, Group, Tokens};

type Result<T> = std::result::Result<T, ModelError>;

/// `part` with the first spelling of `value` that is accepted at `steps`.
pub fn edited<T: Serialize + DeserializeOwned>(
    part: &T,
    steps: &[Step],
    value: &str,
    check: impl Fn(&T) -> Result<()>,
) -> Result<T> {
    let mut text = ron_options().to_string(part)?;
    let span = make_room(&mut text, steps)?;
    let attempt = |value: &str| {
        let text = [&text[..span.start], value, &text[span.end..]].concat();
        let new = ron_options().from_str(&text).map_err(|error| ron_fault(&text, error))?;
        check(&new).map(|()| new)
    };
    let quoted = ron::to_string(value)?;
    if !is_one_value(value) {
        return attempt(&quoted);
    }
    attempt(value).or_else(|error| {
        // A count written as `1e4` or `8.0`.
        let whole = value.parse().ok().filter(|number: &f64| number.fract() == 0.0);
        let mut others = vec![quoted.clone(), respelt(value, false), respelt(value, true)];
        others.extend(whole.map(|number| number.to_string()).or(Some(value.to_lowercase())));
        // `0.4` for `Potts(0.3)`, and `yes` for `State("no")`.
        if let Some(old) = Group::at(&text, span.clone()).filter(|old| !old.name.is_empty()) {
            others.extend([value, &quoted].map(|value| format!("{}({value})", old.name)));
        }
        others.iter().find_map(|value| attempt(value).ok()).ok_or(error)
    })
}

/// `value` with names such as `one_to_one` written as `OneToOne`. With `quote`, those that have no
/// brackets after them are put in quotes instead, which a shell may have taken away.
fn respelt(value: &str, quote: bool) -> String {
    let tokens: Vec<_> = Tokens::new(value, 0..value.len()).map(|token| &value[token]).collect();
    let capitalised = |word: &str| {
        let (initial, rest) = word.split_at(word.ceil_char_boundary(1));
        initial.to_uppercase() + rest
    };
    let respell = |(index, &token): (usize, &&str)| {
        let is_name = token.starts_with(char::is_alphabetic) && token.parse::<bool>().is_err();
        match tokens.get(index + 1).copied() {
            next if !is_name || next == Some(":") => token.to_owned(),
            next if quote && next != Some("(") => format!("\"{token}\""),
            _ => token.split(['_', '-']).map(capitalised).collect(),
        }
    };
    tokens.iter().enumerate().map(respell).collect()
}

/// Whether `text` can stand in the place of a value without reaching into what is around it.
fn is_one_value(text: &str) -> bool {
    let tuple = format!("({text})");
    let last = Tokens::new(&tuple, 0..tuple.len()).last();
    let items = Group::at(&tuple, 0..tuple.len()).map(|group| group.items).unwrap_or_default();
    // Two words in a row are a name with a space, which needs quotes.
    let spaced =
        Tokens::new(text, 0..text.len()).count() > 1 && Group::at(text, 0..text.len()).is_none();
    last == Some(tuple.len() - 1..tuple.len())
        && !spaced
        && matches!(&items[..], [only] if only.value == (1..tuple.len() - 1))
}

/// Where the value at `steps` is in `text`, after adding whatever was left out on the way to it.
fn make_room(text: &mut String, steps: &[Step]) -> Result<Range<usize>> {
    let mut span = 0..text.len();
    for (depth, step) in steps.iter().enumerate() {
        let Step::Field(name) = step else { unreachable!("an override's steps are all names") };
        if Group::inside(text, span.clone()).is_none() {
            if !text[span.clone()].starts_with(char::is_uppercase) {
                let message = format!("`{}` has no part `{name}`", &text[span]);
                return Err(ModelError::new(message));
            }
            // A kind without parameters, such as `Bayes`.
            text.insert_str(span.end, "()");
            span.end += 2;
        }
        let group = Group::inside(text, span.clone()).ok_or_else(|| no_item(name, 0))?;
        if group.item(text, step).is_none() {
            let (count, first) = (group.items.len(), group.open + 1);
            let end = group.items.last().map_or(first, |item| item.value.end);
            let is_last = depth + 1 == steps.len();
            let (at, addition) = match (text.as_bytes()[group.open], name.parse::<usize>()) {
                (b'[', Ok(index)) if index == count && is_last => {
                    (end, if count == 0 { "()" } else { ",()" }.to_owned())
                }
                (b'{', _) => (
                    end,
                    format!("{}{}:()", if count == 0 { "" } else { "," }, ron::to_string(name)?),
                ),
                (b'[', _) | (_, Ok(_)) => return Err(no_item(name, count)),
                _ if !name.chars().all(|c| c.is_alphanumeric() || c == '_') => {
                    return Err(ModelError::new(format!("unknown field `{name}`")));
                }
                _ if group.items.first().is_some_and(|item| item.key.is_none()) => {
                    return Err(ModelError::new(format!(
                        "`{}` has no field `{name}`",
                        &text[span]
                    )));
                }
                _ => (first, format!("{name}:{},", left_out(name, steps.get(depth + 1))?)),
            };
            text.insert_str(at, &addition);
        }
        span = scan::follow(text, &steps[..=depth]).0.value;
    }
    Ok(span)
}

/// The text of a field that was left at its default, as far as the `next` step needs it.
fn left_out(field: &str, next: Option<&Step>) -> Result<String> {
    let by_index = matches!(next, Some(Step::Field(name)) if name.parse::<usize>().is_ok());
    Ok(match field {
        "coupling" => ron_options().to_string(&Coupling::default())?,
        "weights" => ron_options().to_string(&Weights::default())?,
        "grid" | "stride" => ron_options().to_string(&Size::default())?,
        "nodes" | "areas" => "{}".to_owned(),
        _ if by_index => "[]".to_owned(),
        _ => "()".to_owned(),
    })
}

pub fn no_item(index: &str, count: usize) -> ModelError {
    ModelError::new(format!("there is no item `{index}`")).help(match count {
        0 => "the model lists none here, so give the whole value".to_owned(),
        _ => format!("the items are 0 to {}", count - 1),
    })
}
