//! What a network needs, worked out before anything is allocated, and what it may have.

use isocortex_core::{
    Network,
    actor::{Message, Payload},
    model::{Coupling, Link, Node, Schedule, Table, Wire},
    network::{Change, Lane, Pathway, Sheet},
    wiring::{Head, Mailbox, Output, Post, Reader, Slot},
};

use crate::ranks::World;

/// What a simulation may use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Resources {
    /// The most threads. All cores if `None`.
    pub threads: Option<usize>,
    /// Forces the number of shards for `sync`, `timed` and `free`, even where it does not pay.
    pub shards: Option<usize>,
    /// A model that needs more bytes than this is refused.
    pub memory_limit: Option<u64>,
    /// The ranks that share the work. The other fields are then for this rank's part.
    pub world: World,
}

impl Resources {
    /// One thread, as for one run among many.
    pub fn single_thread() -> Self {
        Resources { threads: Some(1), ..Self::default() }
    }

    /// The same threads and memory, for work that this process does by itself.
    #[must_use]
    pub fn alone(self) -> Self {
        Resources { world: World::default(), ..self }
    }

    /// How many shards `network` gets here: one per thread, as far as each has enough to do.
    pub fn shards_for(&self, network: &Network) -> usize {
        // About 0.2 ms a round, against some tens of microseconds for threads to meet.
        const WORK_PER_SHARD: f64 = 150_000.0;
        if !network.settings().schedule.is_parallel() {
            return 1;
        }
        let worthwhile = || {
            let wanted =
                (Footprint::of(network).work / WORK_PER_SHARD) as usize / self.world.count();
            if wanted < 2 {
                1
            } else {
                wanted.min(self.threads.unwrap_or_else(rayon::current_num_threads))
            }
        };
        self.shards.unwrap_or_else(|| if self.threads == Some(1) { 1 } else { worthwhile() }).max(1)
    }
}

/// The size of a network under its schedule. Counts that depend on edge effects are upper bounds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Footprint {
    /// Columns.
    pub columns: usize,
    /// Connected pairs of columns.
    pub connections: f64,
    /// Messages when every column fires once.
    pub messages: f64,
    /// Peak memory.
    pub bytes: f64,
    /// A rough cost of one round, in nanoseconds.
    work: f64,
}

impl Footprint {
    /// Sizes `network`.
    pub fn of(network: &Network) -> Self {
        const NUMBER: f64 = size_of::<f64>() as f64;
        /// While wiring: the record of one end of a connection, and of its output.
        const END: f64 = 28.0;
        /// A factor, with its scope and table, while a Gibbs chain draws a stimulus.
        const FACTOR: f64 = 150.0;
        let columns = network.columns() as f64;
        let connections: f64 = network.pathways().iter().map(|pathway| pathway.edges()).sum();
        let (mut messages, mut outputs, mut stored, mut delivered, mut work) =
            (0.0, 0.0, 0.0, 0.0, 0.0);
        for pathway in network.pathways() {
            for lane in pathway.lanes() {
                let (count, width) = (pathway.messages_per_lane(), lane.message.width as f64);
                let written = if lane.message.broadcast {
                    network.areas()[lane.from].count() as f64
                } else {
                    count
                };
                messages += count;
                outputs += written;
                stored += written * width * NUMBER;
                delivered += count * width * NUMBER;
                work += count * nanoseconds(pathway, lane.message, network.settings().schedule);
            }
        }
        let bytes = |size: usize| size as f64;
        let kinds: f64 = network.areas().iter().map(|area| area.kind.memory(network, area)).sum();
        let mut ports = columns * bytes(size_of::<Head>())
            + outputs * bytes(size_of::<Output>())
            + messages * bytes(size_of::<Slot>() + size_of::<Reader>());
        let running = match network.settings().schedule {
            Schedule::Sync => 2.0 * stored,
            Schedule::Timed => {
                ports += messages * bytes(size_of::<Post>() + size_of::<Mailbox>());
                stored + delivered + messages * NUMBER + in_flight(network)
            }
            // A ticket for each column, and some entries in the queue.
            Schedule::Residual => stored + 36.0 * columns,
            _ => stored + 4.0 * columns,
        };
        let wiring = 2.0 * connections * END + 16.0 * columns;
        let evidence = || {
            network.events().iter().filter_map(|event| match &event.change {
                Change::Clamp(evidence) => Some(evidence),
                Change::Silence(_) => None,
            })
        };
        let sampled = evidence().any(|evidence| evidence.is_sampled());
        let undirected = || network.pathways().iter().filter(|pathway| pathway.is_undirected());
        let size = |area: usize| network.areas()[area].kind.size() as f64;
        let entries = undirected().map(|link| link.edges() * size(link.source) * size(link.target));
        let sampling = match (sampled, undirected().next().is_some()) {
            (false, _) => 0.0,
            (true, false) => wiring + 2.0 * NUMBER * columns,
            (true, true) => {
                wiring + kinds + (columns + connections) * FACTOR + entries.sum::<f64>() * NUMBER
            }
        };
        let mut observed = vec![0; network.areas().len()];
        for evidence in evidence() {
            let numbers = evidence.indices.len() * network.areas()[evidence.area].kind.size();
            observed[evidence.area] = numbers.max(observed[evidence.area]);
        }
        let observed: f64 = observed.iter().map(|&numbers| numbers as f64 * NUMBER).sum();
        let bytes = kinds + ports + wiring.max(running + sampling + observed);
        Footprint { columns: network.columns(), connections, messages, bytes, work }
    }

    /// The bytes that `network` holds itself, which count when each variable is described alone. A
    /// simulation's come on top, and all simulations share these.
    pub fn of_description(network: &Network) -> f64 {
        /// The names of an item, their index, and its place in the file.
        const NAMES: usize = 200;
        let table = |table: Option<&Table>| table.map_or(0, |table| size_of_val(table.entries()));
        // The model holds each as written, and the network holds a copy.
        let nodes = network.model().nodes.values().map(|node| {
            2 * size_of::<Node>() + size_of::<Sheet>() + NAMES + table(node.p.as_ref())
        });
        let links = network.model().links.len() * (2 * size_of::<Link>() + NAMES);
        (nodes.sum::<usize>() + links + size_of_val(network.pathways())) as f64
    }

    /// A number of bytes in words, such as `1.5 GiB`.
    pub fn human(bytes: f64) -> String {
        const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
        let power = (bytes.max(1.0).log2() / 10.0) as usize;
        match UNITS.get(power) {
            Some(unit) => format!("{:.*} {unit}", power.min(1), bytes / 1024f64.powi(power as i32)),
            None => format!("{bytes:.1e} bytes"),
        }
    }
}

/// A rough cost of one message.
fn nanoseconds(pathway: &Pathway, message: Message, schedule: Schedule) -> f64 {
    use Coupling::{Ising, Potts, SpinGlass};
    let coupled = pathway.lateral().filter(|_| message.payload == Payload::Distribution);
    let width = message.width as f64;
    match (coupled.map(|link| &link.coupling), schedule) {
        (Some(Potts(_) | Ising(_) | SpinGlass(_)), Schedule::Timed) => 2.0 * width,
        (Some(Potts(_) | Ising(_) | SpinGlass(_)), _) => width / 2.0,
        _ => 2.0 + width * (1.0 + width / 16.0),
    }
}

/// The bytes of the messages that are on their way under `timed`.
fn in_flight(network: &Network) -> f64 {
    /// What one takes besides its numbers.
    const ENVELOPE: usize = 16;
    /// A run that settles has done so before more than about this many pile up on a connection.
    const MOST_WAVES: f64 = 32.0;
    // In step, all messages travel as one wave. Otherwise a column may send in every tick.
    let delay = network.lanes().next().map(|lane| lane.wire.delay);
    let is_in_step = |wire: Wire| Some(wire.delay) == delay && wire.jitter == 0 && wire.loss == 0.0;
    let in_step = network.lanes().all(|lane| is_in_step(lane.wire));
    let bytes = |lane: &Lane| {
        let ticks = f64::from(lane.wire.delay) + f64::from(lane.wire.jitter) / 2.0;
        let waves = MOST_WAVES.min(2.0 + if in_step { 0.0 } else { ticks });
        let each = lane.message.width * size_of::<f64>() + ENVELOPE;
        waves * network.pathways()[lane.id / 2].messages_per_lane() * each as f64
    };
    network.lanes().map(bytes).sum()
}
