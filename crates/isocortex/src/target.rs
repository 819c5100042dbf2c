//! The parts of a network that a lesion can silence, as users write them.

use crate::{Error, Network, Result, model::Target};

/// The part of `network` that the `text` of an `option` names: an area, `top-down`, `lateral`,
/// the messages `FROM:TO`, or a link by its index. An area's name comes first.
pub fn target(option: &str, text: &str, network: &Network) -> Result<Target> {
    let target = match (&*text.to_lowercase().replace(['-', '_'], ""), text.split_once(':')) {
        _ if network.area(text).is_ok() => Target::Area(text.to_owned()),
        ("topdown", _) => Target::TopDown,
        ("lateral", _) => Target::Lateral,
        (_, Some((from, to))) => Target::Projection(from.to_owned(), to.to_owned()),
        _ => text.parse().map_or_else(|_| Target::Area(text.to_owned()), Target::Link),
    };
    match network.lanes_of(&target) {
        Ok(_) => Ok(target),
        Err(error) => Err(Error::from(error).in_file(format_args!("{option} {text}"))),
    }
}
