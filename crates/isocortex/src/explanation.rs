//! The search for the most probable explanation: one state for every column.

use std::sync::Arc;

use petgraph::unionfind::UnionFind;

use crate::{
    Model, Network, Registry, Resources, Simulation, Verdict,
    actor::Moment,
    engine::{Error, Until},
    kernels::vector,
    model::{Recognition, Settings, Start, Stimulus},
    network::{Change, Sheet},
};

/// With loops, max-product is damped this much unless the run says otherwise.
const LOOPY_DAMPING: f64 = 0.5;
/// With loops, max-product is given this many rounds.
const LOOPY_ROUNDS: u64 = 200;
/// Decimation fixes the columns in at most this many steps, with this many rounds after each.
const DECIMATION: (usize, u64) = (1000, 4);
/// Max-product must notice the tiny weights with which its columns break ties.
const FINE_TOLERANCE: f64 = 1e-10;

/// How hard to look.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Search {
    /// How many climbs start from random states. There is always at least one climb.
    pub restarts: u32,
    /// For how many firings each column anneals at the start of such a climb.
    pub annealing: u32,
}

impl Default for Search {
    fn default() -> Self {
        Search { restarts: 10, annealing: 100 }
    }
}

/// The best explanation that a search found.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// The state of each column, in the network's numbering.
    pub states: Vec<usize>,
    /// The logarithm of the product of all factors and soft evidence, which for a Bayesian network
    /// is the joint probability. It is −∞ if the search found nothing possible.
    pub log_probability: f64,
    /// Whether the climb started from the answer of max-product, and not from random states.
    pub from_max_product: bool,
    /// Whether the climb came to rest, so that no single change would improve it.
    pub settled: bool,
    /// Whether none can be better, since max-product converged on a network without loops.
    pub proven: bool,
}

/// A network wired to search for explanations, under its own schedule.
///
/// ```
/// use isocortex::{Explainer, Search, model::Stimulus};
///
/// let network = isocortex::parse(
///     r#"Network(nodes: {
///         "rain": (p: [[0.8, 0.2]]),
///         "wet": (given: ["rain"], p: [[0.9, 0.1], [0.1, 0.9]]),
///     })"#,
/// )?;
/// let (registry, resources) = (isocortex::registry(), isocortex::resources(None));
/// let mut explainer = Explainer::new(&network, &registry, &resources, Search::default())?;
/// let best = explainer.explain(&[Stimulus::observe("wet", "yes")])?;
/// assert_eq!(best.states, [1, 1]);
/// assert!((best.log_probability.exp() - 0.18).abs() < 1e-12);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Explainer {
    climber: Simulation,
    /// Max-product, if every table is full and the model does not ask for hill climbing alone.
    guide: Option<Simulation>,
    has_loops: bool,
    restarts: u32,
}

impl Explainer {
    /// Wires `network` for hill climbing and, where it applies, for max-product.
    pub fn new(
        network: &Network,
        registry: &Registry,
        resources: &Resources,
        search: Search,
    ) -> Result<Self, Error> {
        if let Some(area) = network.areas().iter().find(|area| area.kind.states().is_none()) {
            let message = format!("`{}` has no states, so there is nothing to explain", area.name);
            return Err(area.path().error(message).into());
        }
        let wire = |recognition, run: Settings| {
            let run = Settings { recognition: Some(recognition), ..run };
            let network = Network::new(Model { run, ..network.model().clone() }, registry)?;
            Simulation::new(network, resources)
        };
        let run = network.settings();
        let climbing = Settings {
            start: Start::Random,
            annealing: search.annealing,
            tolerance: 0.0,
            max_rounds: run.max_rounds.saturating_add(search.annealing.into()),
            ..run.clone()
        };
        let climber = wire(Recognition::HillClimbing, climbing)?;

        let has_loops = has_loops(network);
        let guiding = Settings {
            damping: run.damping.or(has_loops.then_some(LOOPY_DAMPING)),
            tolerance: FINE_TOLERANCE,
            ..run.clone()
        };
        let copies =
            network.pathways().iter().any(|link| link.vertical().is_some_and(|v| v.copies));
        let plain = !copies && network.check_joint().is_ok() && network.model().lesions.is_empty();
        let wanted = plain && network.recognition() != Recognition::HillClimbing;
        let guide = match wanted.then(|| wire(Recognition::MaxProduct, guiding)) {
            // Wiring the climber would have found any fault but a table that is not full.
            Some(Err(Error::Model(_))) | None => None,
            Some(guide) => Some(guide?),
        };
        Ok(Explainer { climber, guide, has_loops, restarts: search.restarts })
    }

    /// The best explanation of the model's own stimuli and then these.
    pub fn explain(&mut self, stimuli: &[Stimulus]) -> Result<Explanation, Error> {
        let mut best = self.follow_guide(stimuli)?;
        let climbs = match &best {
            Some(best) if best.proven => 0,
            Some(_) => self.restarts,
            None => self.restarts.max(1),
        };
        for climb in 0..climbs {
            self.climber.reset();
            self.climber.begin(Moment { sample: climb.into(), ..Moment::default() })?;
            stimuli.iter().try_for_each(|stimulus| self.climber.stimulate(stimulus))?;
            let found = climb_on(&mut self.climber)?;
            let rank = |of: &Explanation| (of.settled, of.log_probability);
            if best.as_ref().is_none_or(|best| rank(&found) > rank(best)) {
                best = Some(found);
            }
        }
        Ok(best.expect("there was at least one climb"))
    }

    /// Climbs from the answer of max-product.
    fn follow_guide(&mut self, stimuli: &[Stimulus]) -> Result<Option<Explanation>, Error> {
        let Some(guide) = &mut self.guide else { return Ok(None) };
        guide.reset();
        show_all(guide, stimuli)?;
        let until = if self.has_loops { Until::Rounds(LOOPY_ROUNDS) } else { Until::Settled };
        let verdict = guide.run(until, None)?.verdict;
        let mut found = climb_from(guide, &mut self.climber, stimuli)?;
        if !found.log_probability.is_finite() && !matches!(verdict, Verdict::Impossible { .. }) {
            decimate(guide)?;
            found = climb_from(guide, &mut self.climber, stimuli)?;
        }
        let proven = verdict == Verdict::Converged && !self.has_loops && found.settled;
        Ok(Some(Explanation { from_max_product: true, proven, ..found }))
    }
}

fn belief(simulation: &Simulation, (area, index): (&Sheet, usize)) -> Vec<f64> {
    let mut belief = vec![0.0; area.kind.size()];
    simulation.belief(area, index, &mut belief);
    belief
}

/// Clamps a column to one state, or else to all others.
fn fix(simulation: &mut Simulation, (area, index): (&Sheet, usize), state: usize, holds: bool) {
    let weights: Vec<_> =
        (0..area.kind.size()).map(|at| f64::from((at == state) == holds)).collect();
    simulation.clamp(area, index, Some(&weights));
}

fn climb_from(
    guide: &Simulation,
    climber: &mut Simulation,
    stimuli: &[Stimulus],
) -> Result<Explanation, Error> {
    climber.reset();
    for column in columns(guide.network()) {
        fix(climber, column, vector::argmax(&belief(guide, column)), true);
    }
    // The columns keep these states when they are released.
    climber.settle()?;
    columns(guide.network()).for_each(|(area, index)| climber.clamp(area, index, None));
    show_all(climber, stimuli)?;
    climb_on(climber)
}

/// Where tables hold zeros, the columns' likeliest states may contradict each other. Fixing a few
/// at a time, the surest first, lets the others adapt.
fn decimate(guide: &mut Simulation) -> Result<(), Error> {
    let (network, (steps, rounds)) = (guide.network().clone(), DECIMATION);
    for _ in 0..steps {
        let choice = |column| {
            let belief = belief(guide, column);
            let undecided = belief.iter().filter(|&&p| p > 0.0).count() > 1;
            undecided.then(|| (column, vector::argmax(&belief), vector::max(&belief)))
        };
        let mut open: Vec<_> = columns(&network).filter_map(choice).collect();
        open.sort_by(|(.., a), (.., b)| b.total_cmp(a));
        open.truncate(network.columns().div_ceil(steps));
        let mut attempt = |holds| {
            open.iter().for_each(|&(column, state, _)| fix(guide, column, state, holds));
            let verdict = guide.run(Until::Rounds(rounds), None)?.verdict;
            Ok::<_, Error>(!matches!(verdict, Verdict::Impossible { .. }))
        };
        if open.is_empty() || !(attempt(true)? || attempt(false)?) {
            break;
        }
    }
    Ok(())
}

fn columns(network: &Network) -> impl Iterator<Item = (&Sheet, usize)> {
    network.areas().iter().flat_map(|area| (0..area.count()).map(move |index| (area, index)))
}

/// Applies the evidence that holds in the end, however late the model gives it.
fn show_all(simulation: &mut Simulation, stimuli: &[Stimulus]) -> Result<(), Error> {
    for event in simulation.network().clone().events() {
        if let Change::Clamp(evidence) = &event.change {
            simulation.apply(evidence)?;
        }
    }
    stimuli.iter().try_for_each(|stimulus| simulation.stimulate(stimulus))
}

/// Settles, and sums the columns' own terms of the log-probability.
fn climb_on(climber: &mut Simulation) -> Result<Explanation, Error> {
    let settled = climber.settle()?.verdict == Verdict::Converged;
    let network: Arc<Network> = climber.network().clone();
    let (mut states, mut log_probability) = (Vec::with_capacity(network.columns()), 0.0);
    for (area, index) in columns(&network) {
        let mut read = |name| {
            let missing = || area.path().error(format!("`{}` cannot climb", area.name));
            climber.variable(area, index, name).map(|values| values[0]).ok_or_else(missing)
        };
        states.push(read("state")? as usize);
        log_probability += read("log_p")?;
    }
    Ok(Explanation { states, log_probability, from_max_product: false, settled, proven: false })
}

fn has_loops(network: &Network) -> bool {
    let (mut joined, mut looped) = (UnionFind::<usize>::new(network.columns()), false);
    for link in network.pathways() {
        let [source, target] = [link.source, link.target].map(|area| network.areas()[area].first);
        link.for_each_edge(|edge| {
            looped |= !joined.union(source + edge.source, target + edge.target)
        });
    }
    looped
}
