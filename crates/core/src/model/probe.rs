//! What is written down while a network settles.

use std::{collections::HashSet, fmt, ops::Range};

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{ModelError, Network, Path, network::Sheet};

/// One quantity of some columns, over time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    /// What is read.
    pub of: Quantity,
    /// A node, an area, or a column such as `V1[3,4]`. By default, all that have the quantity.
    #[serde(default, skip_serializing_if = "is_default")]
    pub on: Option<String>,
    /// The name of a `.csv` or `.npy` file.
    pub to: String,
    /// Takes at most one sample in this many ticks (or rounds).
    #[serde(default, skip_serializing_if = "is_default")]
    pub every: Option<u64>,
    /// Reads only every so many rows and columns of a sheet.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stride: Option<usize>,
    /// Gives each area's mean in place of its columns.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mean: bool,
}

/// What a probe reads from a column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Quantity {
    /// Its belief, or activity.
    Belief,
    /// The largest undamped change of any of its messages since the last sample.
    Residual,
    /// The entropy of its belief, in bits.
    Entropy,
    /// How many messages it has sent since the last sample.
    Traffic,
    /// One of its kind's own variables.
    Variable(String),
}

impl Quantity {
    const GENERAL: [Quantity; 4] = [Self::Belief, Self::Residual, Self::Entropy, Self::Traffic];

    /// The quantity with this name; any other name is taken for a variable.
    pub fn named(name: &str) -> Self {
        let general = Self::GENERAL.into_iter().find(|it| it.name().eq_ignore_ascii_case(name));
        general.unwrap_or_else(|| Self::Variable(name.to_owned()))
    }

    /// Its name on the command line.
    pub fn name(&self) -> &str {
        match self {
            Self::Belief => "belief",
            Self::Residual => "residual",
            Self::Entropy => "entropy",
            Self::Traffic => "traffic",
            Self::Variable(name) => name,
        }
    }

    fn is_had_by(&self, area: &Sheet) -> bool {
        match self {
            Self::Entropy => area.kind.states().is_some(),
            Self::Variable(name) => area.kind.variables().contains(&name.as_str()),
            _ => true,
        }
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Network {
    /// Checks a probe, and gives the areas that it reads with the indices in each.
    pub fn probed(&self, probe: &Probe) -> Result<Vec<(&Sheet, Range<usize>)>, ModelError> {
        ModelError::require(probe.every != Some(0), "every", "must be at least 1")?;
        ModelError::require(probe.stride != Some(0), "stride", "must be at least 1")?;
        let to = probe.to.to_lowercase();
        let known = [".csv", ".csv.gz", ".npy"].iter().any(|end| to.ends_with(end));
        ModelError::require(known, "to", "must name a `.csv`, `.csv.gz` or `.npy` file")?;
        let named = match &probe.on {
            Some(name) => vec![self.select(name).map_err(|error| error.under(Path::of("on")))?],
            None => self.areas().iter().map(|area| (area, 0..area.count())).collect(),
        };
        let (found, others): (Vec<_>, Vec<_>) =
            named.into_iter().partition(|(area, _)| probe.of.is_had_by(area));
        match &probe.of {
            _ if !found.is_empty() => Ok(found),
            Quantity::Variable(name) => {
                let mut own: Vec<_> = others.iter().flat_map(|it| it.0.kind.variables()).collect();
                own.sort_unstable();
                own.dedup();
                let general = Quantity::GENERAL;
                let known = general.iter().map(Quantity::name).chain(own.into_iter().copied());
                Err(ModelError::unknown("quantity", name, known).under(Path::of("of")))
            }
            _ => Err(Path::of("of").error("only columns with probabilities have an entropy")),
        }
    }

    pub(crate) fn check_probes(&self) -> Result<(), ModelError> {
        let mut files = HashSet::new();
        self.model().probes.iter().enumerate().try_for_each(|(index, probe)| {
            // A model may come from anyone, so it does not get to choose a folder.
            let plain = !probe.to.contains(['/', '\\', ':']);
            let new = files.insert(probe.to.to_lowercase());
            self.probed(probe)
                .and(ModelError::require(plain, "to", "must be a file's name, without a folder"))
                .and(ModelError::require(new, "to", "names the file of another probe"))
                .map_err(|error| error.under(Path::of("probes").index(index)))
        })
    }
}
