//! Lobe component analysis: a column is a layer of neurons that compete for its input.
//!
//! [`lobes`] holds the weights, [`layer`] the competition, and [`block`] the messages.

mod block;
mod directions;
mod layer;
mod lobes;
mod matches;

use block::LcaBlock;
use directions::Directions;
use isocortex_core::{
    ModelError, Network, Path,
    actor::{Block, Kind, Message, Payload, Role, Route, UnitSheet},
    model::{Rate, Size},
    network::Sheet,
};
use isocortex_kernels::single::Weights;
use serde::{Deserialize, Serialize};

use super::{Amnesia, check_units, ports};

/// A layer of neurons, each of which learns the amnesic mean of the inputs that it wins. The
/// defaults are the paper's, without supervision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lca {
    /// How many neurons. They lie row by row on a square sheet.
    pub units: usize,
    /// How many of the best fire (Eq 10). By default, the side of the sheet.
    pub winners: Option<usize>,
    /// How many of the best learn. By default, those that fire.
    pub learners: Option<usize>,
    /// The winners' responses are raised to this power.
    pub exponent: f64,
    /// The share of a phase, from its start, in which the 3×3 neighbours of the best learn too.
    pub neighbours: f64,
    /// The weight of the bottom-up match, against that of the message from above (Eq 16).
    pub beta: Rate,
    /// How plasticity falls with a neuron's age.
    pub amnesia: Amnesia,
    /// Passes the potentials through the sigmoid of Eq 9 before they are scaled.
    pub sigmoid: bool,
    /// An input and its negative are one feature (Eq 4).
    pub sign_free: bool,
    /// Subtracts the input's mean.
    pub centre: bool,
    /// An input shorter than this leaves the layer silent.
    pub threshold: f64,
    /// Is added to the input's squared length before scaling, so that a faint input stays faint.
    pub softening: f64,
    /// How strong the output is.
    pub strength: Strength,
    /// Where the first weights come from.
    pub origin: Origin,
    /// Sends messages down outside training too.
    pub always_feeds_back: bool,
}

/// How strong the output of an [`Lca`] layer is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Strength {
    /// It has length 1.
    #[default]
    Unit,
    /// The best neuron's response is its match with the input, plus its lateral input.
    Match,
}

/// Where the first weights of an [`Lca`] layer come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// Each of the first inputs becomes a neuron. Until all have one, the layer is silent.
    #[default]
    Inputs,
    /// They are Gaussian noise.
    Random,
}

impl Default for Lca {
    fn default() -> Self {
        Lca {
            units: 100,
            winners: None,
            learners: None,
            exponent: 1.0,
            neighbours: 1.0,
            beta: Rate::Constant(1.0),
            amnesia: Amnesia::default(),
            sigmoid: false,
            sign_free: false,
            centre: false,
            threshold: 0.0,
            softening: 0.0,
            strength: Strength::default(),
            origin: Origin::default(),
            always_feeds_back: false,
        }
    }
}

impl Lca {
    fn sheet(&self) -> Size {
        let side = (self.units.max(1) - 1).isqrt() + 1;
        (self.units.div_ceil(side), side).into()
    }

    fn winners(&self) -> usize {
        self.winners.unwrap_or(self.sheet().columns.min(self.units.saturating_sub(1)))
    }

    fn learners(&self) -> usize {
        self.learners.unwrap_or(self.winners())
    }

    /// Whether private weights on so many inputs are sketched, unless the layer feeds back.
    fn may_sketch(&self, inputs: usize) -> bool {
        // The sigmoid needs every match.
        !self.sigmoid
            && Directions::are_worth_sketching(inputs, self.units, self.winners() + self.learners())
    }

    /// Whether messages from above ever count.
    pub(super) fn is_supervised(&self) -> bool {
        self.beta != Rate::Constant(1.0)
    }

    /// The bytes of the weights and responses of `area`, with this many inputs.
    fn bytes(&self, network: &Network, area: &Sheet, inputs: usize) -> f64 {
        let sketches = !is_shared(network, area) && self.may_sketch(inputs);
        let (width, inputs) = (Weights::width_for(self.units) as f64, inputs as f64);
        let copies = if is_shared(network, area) { 1.0 } else { area.count() as f64 };
        // Saving needs one copy in double precision too.
        (if sketches { 1.25 * copies } else { copies } + 2.0) * width * (4.0 * inputs + 28.0)
            + area.count() as f64 * (4.0 * width + 16.0 * inputs + 512.0)
    }
}

/// The layers of each column of `area` from the bottom, if it has any.
pub(super) fn layers(area: &Sheet) -> Option<Vec<&Lca>> {
    let paired = || area.kind_as::<Laminar>().map(|kind| vec![&kind.l4, &kind.l23]);
    area.kind_as::<Lca>().map(|kind| vec![kind]).or_else(paired)
}

fn is_shared(network: &Network, area: &Sheet) -> bool {
    ports::links_below(network, area).iter().any(|link| link.is_shared())
}

impl Kind for Lca {
    fn size(&self) -> usize {
        self.units
    }

    fn message(&self, route: Route) -> Result<Message, ModelError> {
        if route.role == Role::Above && route.peer.kind.states().is_some() {
            return Ok(Message::broadcast(Payload::State, 1));
        }
        ports::refuse_probabilities(route)?;
        Ok(ports::feedback(route)
            .unwrap_or(Message::broadcast(Payload::Sparse, 2 * self.winners())))
    }

    fn block(&self, network: &Network, area: &Sheet) -> Box<dyn Block> {
        Box::new(LcaBlock::new(network, area))
    }

    fn check(&self) -> Result<(), ModelError> {
        check_units(self.units, "units")?;
        ModelError::require(self.units > 1, "units", "must be at least 2, to compete")?;
        let most = self.units - 1;
        let holds = (1..=most).contains(&self.winners());
        ModelError::require(holds, "winners", format_args!("must be 1 to {most}"))?;
        ModelError::require(
            self.learners() <= most,
            "learners",
            format_args!("must be 0 to {most}"),
        )?;
        for (field, value, least, most) in [
            ("exponent", self.exponent, 0.01, 100.0),
            ("neighbours", self.neighbours, 0.0, 1.0),
            ("threshold", self.threshold, 0.0, 1e12),
            ("softening", self.softening, 0.0, 1e12),
        ] {
            let holds = (least..=most).contains(&value);
            ModelError::require(holds, field, format_args!("must be {least} to {most}"))?;
        }
        self.beta.check("beta", 0.0..=1.0)?;
        self.amnesia.check()
    }

    fn check_links(&self, network: &Network, area: &Sheet) -> Result<(), ModelError> {
        ports::check_weighted(network, area)?;
        let shared = is_shared(network, area);
        if ports::links_below(network, area).iter().any(|link| link.is_shared() != shared) {
            let message =
                format!("the links from below `{}` must be all shared, or none", area.name);
            return Err(ModelError::new(message));
        }
        for lane in network.lanes().filter(|lane| lane.to == area.id && lane.role != Role::Above) {
            let sender = &network.areas()[lane.from];
            if network.pathways()[lane.id / 2].is_parental() {
                continue;
            }
            if !ports::is_activity(lane.message, sender) {
                return Err(ModelError::new(format!("`{}` sends no activity", sender.name)));
            }
            if lane.role == Role::Below {
                let (units, name) = (sender.kind.size(), &sender.name);
                let need =
                    format_args!("must be {units}, to take the activity of `{name}` from above");
                ModelError::require(units == self.units, "units", need)?;
                let need = format_args!("must be under 1, or what `{name}` sends down is ignored");
                ModelError::require(self.is_supervised(), "beta", need)?;
            }
        }
        Ok(())
    }

    fn memory(&self, network: &Network, area: &Sheet) -> f64 {
        self.bytes(network, area, ports::input_length(network, area))
    }

    fn variables(&self) -> &[&str] {
        &["match", "age"]
    }

    fn unit_sheet(&self) -> Option<UnitSheet> {
        let shape = self.sheet();
        (shape.count() == self.units).then_some(UnitSheet { first: 0, shape })
    }
}

/// The two feature layers of a cortical area (section 2.1 of the paper). Input from below ends in
/// L4; input from above and beside ends in L2/3, which reads L4 and gives the column's output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Laminar {
    /// The unsupervised layer.
    pub l4: Lca,
    /// The supervised layer.
    pub l23: Lca,
}

fn in_l23(error: ModelError) -> ModelError {
    if error.path.0.is_empty() { error } else { error.under(Path::of("l23")) }
}

impl Kind for Laminar {
    fn size(&self) -> usize {
        self.l23.units
    }

    fn message(&self, route: Route) -> Result<Message, ModelError> {
        self.l23.message(route)
    }

    fn block(&self, network: &Network, area: &Sheet) -> Box<dyn Block> {
        self.l23.block(network, area)
    }

    fn check(&self) -> Result<(), ModelError> {
        let unsupervised = "has no effect: nothing from above ends in L4";
        (self.l4.check())
            .and(ModelError::require(!self.l4.is_supervised(), "beta", unsupervised))
            .map_err(|error| error.under(Path::of("l4")))?;
        self.l23.check().map_err(in_l23)
    }

    fn check_links(&self, network: &Network, area: &Sheet) -> Result<(), ModelError> {
        self.l23.check_links(network, area).map_err(in_l23)
    }

    fn memory(&self, network: &Network, area: &Sheet) -> f64 {
        self.l4.memory(network, area) + self.l23.bytes(network, area, self.l4.units)
    }

    fn variables(&self) -> &[&str] {
        self.l23.variables()
    }

    fn unit_sheet(&self) -> Option<UnitSheet> {
        self.l23.unit_sheet()
    }
}
