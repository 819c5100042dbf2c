//! Beliefs by name.

use std::{borrow::Cow, ops::Range};

use ndarray::{Array2, ArrayView1};
use serde::{Serialize, Serializer, ser::SerializeMap};

use crate::{ModelError, Network, network::Sheet};

/// Some of a network's columns: for each area, runs of indices in it.
#[derive(Clone, Debug)]
pub struct Selection<'a>(Vec<(&'a Sheet, Range<usize>)>);

impl<'a> Selection<'a> {
    /// Every column.
    pub fn all(network: &'a Network) -> Self {
        Selection(network.areas().iter().map(|area| (area, 0..area.count())).collect())
    }

    /// The nodes, areas and columns with these names, each column once.
    pub fn named(network: &'a Network, names: &[String]) -> Result<Self, ModelError> {
        let covers = |a: &(&Sheet, Range<usize>), b: &(&Sheet, Range<usize>)| {
            a.0.id == b.0.id && a.1.start <= b.1.start && b.1.end <= a.1.end
        };
        let mut runs = Vec::new();
        for name in names {
            let run = network.select(name)?;
            if !runs.iter().any(|earlier| covers(earlier, &run)) {
                runs.retain(|earlier| !covers(&run, earlier));
                runs.push(run);
            }
        }
        Ok(Selection(runs))
    }

    /// Its areas, and the indices in each.
    pub fn runs(&self) -> &[(&'a Sheet, Range<usize>)] {
        &self.0
    }
}

/// The beliefs of some columns. They serialise as `{name: {state: p}}`, one area at a time.
pub struct Beliefs<'a> {
    selection: &'a Selection<'a>,
    of: Box<BeliefsOf<'a>>,
}

type BeliefsOf<'a> = dyn Fn(&Sheet) -> Array2<f64> + 'a;

impl<'a> Beliefs<'a> {
    /// The beliefs of `selection`, where `of` gives an area's with a row per column.
    pub fn new(selection: &'a Selection, of: impl Fn(&Sheet) -> Array2<f64> + 'a) -> Self {
        Beliefs { selection, of: Box::new(of) }
    }

    /// Each run of the selection, with the beliefs of its whole area.
    pub fn areas(&self) -> impl ExactSizeIterator<Item = (&'a Sheet, Range<usize>, Array2<f64>)> {
        self.selection.0.iter().map(|(area, indices)| (*area, indices.clone(), (self.of)(area)))
    }

    /// What a state of the columns of `area` is called. The units of other kinds go by index.
    pub fn state_name(area: &Sheet, state: usize) -> Cow<'_, str> {
        area.kind.states().map_or_else(|| state.to_string().into(), |states| states.name(state))
    }
}

impl Serialize for Beliefs<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Belief<'a>(&'a [Cow<'a, str>], ArrayView1<'a, f64>);

        impl Serialize for Belief<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map(self.0.iter().zip(self.1))
            }
        }

        let mut map = serializer.serialize_map(None)?;
        for (area, indices, beliefs) in self.areas() {
            let states = (0..beliefs.ncols()).map(|state| Self::state_name(area, state));
            let states: Vec<_> = states.collect();
            for index in indices {
                map.serialize_entry(
                    &area.column_name(index),
                    &Belief(&states, beliefs.row(index)),
                )?;
            }
        }
        map.end()
    }
}
