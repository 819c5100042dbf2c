//! Columns that sum each feature over a field, and so forget where exactly it was.

use std::iter::zip;

use isocortex_core::{
    ModelError, Network,
    actor::{
        Activity, Block, Column, Inbox, Kind, Local, Message, Outbox, Payload, Role, Route, Site,
        block_of,
    },
    network::Sheet,
};
use isocortex_kernels::single;
use serde::{Deserialize, Serialize};

use super::{
    check_units,
    ports::{self, Bundle, Outlet},
};

/// A column whose activity is the sum, unit by unit, of that of the columns below. It passes the
/// mean of what it hears from above down to them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pool {
    /// As many as the columns below have.
    pub units: usize,
    /// Takes the square root of each sum, so that a frequent feature does not drown a rare one.
    #[serde(default = "yes")]
    pub root: bool,
}

fn yes() -> bool {
    true
}

impl Kind for Pool {
    fn size(&self) -> usize {
        self.units
    }

    fn message(&self, route: Route) -> Result<Message, ModelError> {
        ports::refuse_probabilities(route)?;
        let message = ports::feedback(route).unwrap_or(Message::each(Payload::Values, self.units));
        Ok(Message { broadcast: true, ..message })
    }

    fn block(&self, _: &Network, _: &Sheet) -> Box<dyn Block> {
        block_of::<Pooling>()
    }

    fn check(&self) -> Result<(), ModelError> {
        check_units(self.units, "units")
    }

    fn check_links(&self, network: &Network, area: &Sheet) -> Result<(), ModelError> {
        ports::check_below(network, area)?;
        ports::refuse_lateral(network, area)?;
        ports::links_below(network, area).iter().try_for_each(|link| {
            let below = &network.areas()[link.source];
            let need = format_args!("must be {}, as in `{}`", below.kind.size(), below.name);
            ModelError::require(below.kind.size() == self.units, "units", need)
        })
    }
}

struct Pooling {
    root: bool,
    below: Vec<Bundle>,
    above: Vec<Bundle>,
    outlets: Vec<Outlet>,
    sums: Vec<f32>,
    activity: Vec<f64>,
}

impl Column for Pooling {
    type Kind = Pool;

    fn new(&Pool { units, root }: &Pool, site: &Site) -> Result<Self, ModelError> {
        let mut above = Bundle::all(site, Role::Above);
        above.retain(|bundle| bundle.size == units);
        let (below, outlets) = (Bundle::all(site, Role::Below), Outlet::all(site));
        Ok(Pooling {
            root,
            below,
            above,
            outlets,
            sums: vec![0.0; units],
            activity: vec![0.0; units],
        })
    }

    fn fire(&mut self, me: Local, inbox: Inbox, mut outbox: Outbox) -> Activity {
        self.sums.fill(0.0);
        self.below.iter().for_each(|bundle| bundle.add(inbox, 1.0, &mut self.sums));
        if self.root {
            single::root(&mut self.sums);
        }
        match me.clamp {
            Some(clamp) => self.activity.copy_from_slice(clamp),
            None => single::widen(&mut self.activity, &self.sums),
        }
        for (outlet, (_, message)) in zip(&self.outlets, outbox.iter()) {
            match outlet {
                Outlet::Activity => message.copy_from_slice(&self.activity),
                Outlet::Feedback(_) => {
                    self.sums.fill(0.0);
                    self.above
                        .iter()
                        .for_each(|bundle| bundle.add(inbox, bundle.gain, &mut self.sums));
                    single::widen(message, &self.sums);
                }
                Outlet::Winner | Outlet::Nothing => message.fill(0.0),
            }
        }
        Activity::Settled
    }

    fn belief(&self) -> &[f64] {
        &self.activity
    }

    fn reset(&mut self) {
        self.activity.fill(0.0);
    }
}
