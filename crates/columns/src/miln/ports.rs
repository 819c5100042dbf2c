//! What MILN's columns say to each other, and where each message belongs in a column's input.
//!
//! Activity travels as plain values, or as [`Payload::Sparse`] (index, value) pairs that end at
//! the first value of 0. A column that owns weights on a two-way link sends each child, in place
//! of its own activity, how well each of the child's units agrees with it.

use std::{iter::zip, ops::Range};

use isocortex_core::{
    ModelError, Network,
    actor::{Inbox, Message, Payload, Port, Role, Route, Site},
    model::Field,
    network::{Pathway, Sheet},
};
use isocortex_kernels::single;
use ndarray::Array2;

use super::{Input, Pool, Readout, lca};

/// The most inputs that one neuron may have.
const MAX_INPUTS: usize = 1 << 28;
/// The gain of a lateral link that gives none.
const LATERAL_GAIN: f64 = -0.2;

/// Goes down a two-way link to a column that would not listen. It never changes.
pub const NOTHING: Message = Message { width: 1, payload: Payload::Sparse, broadcast: true };

/// Requires that the receivers do not expect probabilities.
pub fn refuse_probabilities(Route { area, peer, .. }: Route) -> Result<(), ModelError> {
    if peer.kind.states().is_none() {
        return Ok(());
    }
    let message = format!("`{}` expects probabilities, but `{}` has none", peer.name, area.name);
    Err(ModelError::new(message).help("only an `Lca` or `Laminar` area can be below such an area"))
}

/// Whether a message from above can change anything in `area` or under it.
fn listens(network: &Network, area: &Sheet) -> bool {
    if area.kind_as::<Pool>().is_some() {
        let links = network.pathways_to(area).into_iter().filter(|link| link.is_parental());
        let mut children = links.map(|link| &network.areas()[link.source]);
        return children.any(|child| child.kind_as::<Pool>().is_some() || listens(network, child));
    }
    let deaf = area.kind_as::<Input>().is_some() || area.kind_as::<Readout>().is_some();
    lca::layers(area)
        .and_then(|layers| layers.last().map(|top| top.is_supervised()))
        .unwrap_or(!deaf)
}

/// What goes along `route`, if it is the way down a two-way link.
pub fn feedback(route: Route) -> Option<Message> {
    let heard = || Message::each(Payload::Values, route.peer.kind.size());
    (route.pathway.is_parental() && route.role == Role::Below)
        .then(|| if listens(route.network, route.peer) { heard() } else { NOTHING })
}

/// The links that bring `area` its bottom-up input.
pub fn links_below<'a>(network: &'a Network, area: &Sheet) -> Vec<&'a Pathway> {
    let mut links = network.pathways_to(area);
    links.retain(|link| link.vertical().is_some() && link.forward.is_some());
    links
}

/// How many lines of a column's bottom-up input one link takes.
fn lines(network: &Network, link: &Pathway) -> usize {
    link.offsets().saturating_mul(network.areas()[link.source].kind.size())
}

/// The length of a column's bottom-up input: link by link, place by place in the field.
pub fn input_length(network: &Network, area: &Sheet) -> usize {
    let links = links_below(network, area).into_iter();
    links.map(|link| lines(network, link)).fold(0, usize::saturating_add)
}

/// Requires that `area` has input from below, and that all of it is activity.
pub fn check_below(network: &Network, area: &Sheet) -> Result<(), ModelError> {
    let links = links_below(network, area);
    if links.is_empty() {
        let help = format!("add a link with `above: \"{}\"`", area.name);
        return Err(ModelError::new(format!("`{}` has no input", area.name)).help(help));
    }
    for lane in links.iter().filter_map(|link| link.forward) {
        let sender = &network.areas()[lane.from];
        if !is_activity(lane.message, sender) {
            return Err(ModelError::new(format!("`{}` sends no activity", sender.name)));
        }
    }
    Ok(())
}

/// Whether `message` is the activity of each of the sender's units.
pub fn is_activity(message: Message, sender: &Sheet) -> bool {
    match message.payload {
        Payload::Sparse => lca::layers(sender).is_some(),
        payload => payload.is_continuous() && message.width == sender.kind.size(),
    }
}

/// Requires that every bottom-up connection of `area` can have weights of its own.
pub fn check_weighted(network: &Network, area: &Sheet) -> Result<(), ModelError> {
    check_below(network, area)?;
    let unplaced = |link: &&Pathway| {
        matches!(link.field(), Field::Listed(_) | Field::Random { fan_in: None, .. })
    };
    if links_below(network, area).iter().any(unplaced) {
        let message = format!("the columns of `{}` need fields of one size", area.name);
        return Err(ModelError::new(message).help("use any field but `Listed` or `fan_out`"));
    }
    if input_length(network, area) > MAX_INPUTS {
        return Err(ModelError::new(format!("a neuron can have at most {MAX_INPUTS} inputs")));
    }
    Ok(())
}

/// Requires that nothing reaches `area` from beside, where it would be ignored.
pub fn refuse_lateral(network: &Network, area: &Sheet) -> Result<(), ModelError> {
    match network.lanes().any(|lane| lane.to == area.id && lane.role == Role::Beside) {
        true => Err(ModelError::new(format!("`{}` cannot take lateral input", area.name))),
        false => Ok(()),
    }
}

/// The (index, value) pairs of a sparse message.
#[inline(always)]
fn pairs(message: &[f64]) -> impl Iterator<Item = (usize, f32)> {
    let pairs = message.as_chunks::<2>().0.iter().take_while(|[_, value]| *value != 0.0);
    pairs.map(|&[index, value]| (index as u32 as usize, value as f32))
}

/// A column's inputs from one link.
#[derive(Clone, Debug)]
pub struct Bundle {
    ports: Range<usize>,
    sparse: bool,
    /// The length of each message, when spelled out.
    pub size: usize,
    /// The link's gain, shared among the connections.
    pub gain: f32,
    /// Whether the senders are in the column's own area.
    pub recurrent: bool,
}

impl Bundle {
    /// The inputs from one side, link by link.
    pub fn all(site: &Site, role: Role) -> Vec<Bundle> {
        let mut first = 0;
        let runs = site.inputs.chunk_by(|a, b| a.pathway.id == b.pathway.id).filter_map(|run| {
            first += run.len();
            let Port { pathway, message, peer, .. } = run[0];
            let sparse = message.payload == Payload::Sparse;
            let gain = pathway.link.gain().unwrap_or(if role == Role::Beside {
                LATERAL_GAIN
            } else {
                1.0
            });
            let says_something = message != NOTHING && message.payload != Payload::State;
            (run[0].role == role && says_something).then(|| Bundle {
                ports: first - run.len()..first,
                sparse,
                size: if sparse { peer.kind.size() } else { message.width },
                gain: (gain / run.len() as f64) as f32,
                recurrent: peer.id == site.area.id,
            })
        });
        runs.collect()
    }

    /// Adds `factor` times each message to `sums`, unit by unit.
    #[inline]
    pub fn add(&self, inbox: Inbox, factor: f32, sums: &mut [f32]) {
        for message in inbox.slice(self.ports.clone()).iter() {
            match self.sparse {
                true => pairs(message).for_each(|(unit, value)| sums[unit] += factor * value),
                false => single::add_narrowed(sums, factor, message),
            }
        }
    }

    /// The sum of each message's largest entry.
    pub fn peaks(&self, inbox: Inbox) -> f32 {
        let peak = |message: &[f64]| match self.sparse {
            true => message[1] as f32,
            false => isocortex_kernels::vector::max(message) as f32,
        };
        inbox.slice(self.ports.clone()).iter().map(peak).sum()
    }
}

/// Where a column's messages from below lie in its bottom-up input.
#[derive(Clone, Debug)]
pub struct Afferents {
    /// Each bundle, with the first line of each of its messages.
    bundles: Vec<(Bundle, Vec<u32>)>,
    /// Whether some lines get no value from any message, and so must be cleared.
    has_gaps: bool,
}

/// The first line of the bottom-up input that belongs to `port`.
pub fn first_line(site: &Site, port: &Port) -> usize {
    let before = links_below(site.network, site.area).into_iter();
    let before = before.take_while(|link| link.id != port.pathway.id);
    before.map(|link| lines(site.network, link)).sum::<usize>()
        + port.offset * port.peer.kind.size()
}

impl Afferents {
    pub fn new(site: &Site) -> Self {
        let (mut bundles, mut covered) = (Vec::new(), 0);
        for bundle in Bundle::all(site, Role::Below) {
            let ports = &site.inputs[bundle.ports.clone()];
            let first = first_line(site, &Port { offset: 0, ..ports[0] });
            let starts =
                ports.iter().map(|port| (first + port.offset * bundle.size) as u32).collect();
            covered += if bundle.sparse { 0 } else { ports.len() * bundle.size };
            bundles.push((bundle, starts));
        }
        Afferents { bundles, has_gaps: covered < input_length(site.network, site.area) }
    }

    /// Writes the bottom-up input. Places of the field beyond the sheet are 0.
    #[inline]
    pub fn gather(&self, inbox: Inbox, input: &mut [f32]) {
        if self.has_gaps {
            input.fill(0.0);
        }
        for (bundle, starts) in &self.bundles {
            let inbox = inbox.slice(bundle.ports.clone());
            if !bundle.sparse && bundle.size == 1 {
                let pixels = zip(starts, inbox.iter_sized(1));
                pixels.for_each(|(&line, message)| input[line as usize] = message[0] as f32);
                continue;
            }
            for (&start, message) in zip(starts, inbox.iter()) {
                let lines = &mut input[start as usize..][..bundle.size];
                match bundle.sparse {
                    true => pairs(message).for_each(|(unit, value)| lines[unit] = value),
                    false => single::narrow(lines, message),
                }
            }
        }
    }
}

/// What one of a column's outputs carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlet {
    /// The column's activity.
    Activity,
    /// The index of its most active unit.
    Winner,
    /// The feedback to the lines of its bottom-up input that start here.
    Feedback(usize),
    /// [`NOTHING`].
    Nothing,
}

impl Outlet {
    /// Those of the column at `site`, in port order.
    pub fn all(site: &Site) -> Vec<Outlet> {
        let outlet = |port: &Port| match port.message {
            NOTHING => Outlet::Nothing,
            Message { payload: Payload::State, .. } => Outlet::Winner,
            _ if port.role == Role::Below && port.pathway.is_parental() => {
                Outlet::Feedback(first_line(site, port))
            }
            _ => Outlet::Activity,
        };
        site.outputs.iter().map(outlet).collect()
    }

    /// Whether any of `outlets` carries feedback.
    pub fn any_feedback(outlets: &[Outlet]) -> bool {
        outlets.iter().any(|outlet| matches!(outlet, Outlet::Feedback(_)))
    }
}

/// The weights on one link from below, for [`Block::link_weights`](isocortex_core::actor::Block).
pub fn link_weights(
    site: &Site,
    link: &Pathway,
    weight: impl Fn(usize, usize) -> f64,
) -> Option<Array2<f64>> {
    let ports =
        site.inputs.iter().filter(|port| port.pathway.id == link.id && port.role == Role::Below);
    let lines_of = |port: &Port| {
        let first = first_line(site, port);
        first..first + port.peer.kind.size()
    };
    let lines: Vec<usize> = ports.flat_map(lines_of).collect();
    let shape = (site.area.kind.size(), lines.len());
    (!lines.is_empty()).then(|| Array2::from_shape_fn(shape, |(unit, at)| weight(unit, lines[at])))
}
