//! A wired network with its present messages: the engine's front door.

mod connections;
mod cycle;
mod focus;
mod inspect;
mod learn;
mod lend;
mod round;
mod sample;
mod settle;
mod stimulate;

use std::{
    any::Any,
    sync::{Arc, atomic::AtomicBool},
};

pub(crate) use focus::{Focus, Places};
use isocortex_core::{
    Network,
    actor::{Moment, Updates},
    model::Start,
    wiring::Partition,
};
pub use round::Sent;
pub use settle::{Observer, Until};

use crate::{
    Error, Footprint, Recording, Resources, Tally, Transport,
    ranks::{Portion, Spread, World},
    schedule::{self, Free, Scheduler},
    shard::Shard,
    transport::Channels,
};

/// A network, wired for its schedule, with its weights and its present messages.
///
/// Over several [ranks](crate::ranks), all must make the same calls. Verdicts, beliefs and factors
/// are then those of the whole network; messages, variables and weights are this rank's own.
pub struct Simulation {
    network: Arc<Network>,
    partition: Partition,
    /// The shards of this process.
    shards: Vec<Shard>,
    scheduler: Box<dyn Scheduler>,
    transport: Arc<dyn Transport>,
    world: World,
    interrupt: Arc<AtomicBool>,
    /// A state for every column, if a stimulus asks for a sample.
    sample: Vec<usize>,
    /// Under `timed`, how many ticks shards can run without hearing from each other.
    window: u64,
    /// About how many messages a round has.
    connections: u64,
    /// Room for each shard's updates to shared weights.
    updates: Vec<Updates>,
    progress: Progress,
}

/// How far the present sample has come.
#[derive(Default)]
struct Progress {
    /// The next tick under `timed`, and otherwise the next round of model time.
    now: u64,
    /// Rounds in which something was done, under a schedule that has rounds of its own.
    rounds: u64,
    /// How many of the network's events have happened.
    events: usize,
    /// Whether the network was changed from outside since it last fired.
    changed: bool,
    /// The counts of all steps, and the rest as of the last.
    total: Tally,
}

impl Simulation {
    /// Wires `network` and applies the stimuli and lesions that hold from the start.
    pub fn new(network: impl Into<Arc<Network>>, resources: &Resources) -> Result<Self, Error> {
        let network = network.into();
        let transport = Self::transport_for(&network, resources)?;
        let mut simulation = Self::blank(network, transport)?;
        if let [shard] = &mut simulation.shards[..] {
            shard.claim_memory(resources.threads);
        }
        simulation.started()
    }

    /// Requires room for `network`, and decides on its shards.
    fn transport_for(
        network: &Network,
        resources: &Resources,
    ) -> Result<Arc<dyn Transport>, Error> {
        let world = resources.world;
        if !world.is_alone() {
            if let Some(limit) = resources.memory_limit {
                Portion::require_room(network, (world.rank(), world.count()), limit as f64)?;
            }
            let each = world.gather(resources.shards_for(network)).into_iter().min();
            return Ok(Arc::new(Spread::new(world, each.unwrap_or(1))));
        }
        if let Some(limit) = resources.memory_limit {
            let (needed, limit) = (Footprint::of(network).bytes, limit as f64);
            if needed > limit {
                return Err(Error::TooBig { needed, limit });
            }
        }
        Ok(Arc::new(Channels::new(resources.shards_for(network))))
    }

    /// Wires the shards of `network` that `transport` says are this process's.
    pub fn over(network: Arc<Network>, transport: Arc<dyn Transport>) -> Result<Self, Error> {
        Self::blank(network, transport)?.started()
    }

    fn started(mut self) -> Result<Self, Error> {
        let network = self.network.clone();
        if let Some(learned) = &network.model().learned {
            learned.0.restore(&network, &mut self)?;
        }
        self.begin(Moment::default())?;
        Ok(self)
    }

    /// A wired network with nothing learned and no sample begun.
    fn blank(network: Arc<Network>, transport: Arc<dyn Transport>) -> Result<Self, Error> {
        let world = transport.world();
        world.admit(&network)?;
        let partition =
            Partition::over(&network, world.count(), transport.shards() / world.count());
        let mut shards: Vec<Option<Shard>> = transport.local().map(|_| None).collect();
        schedule::each::<_, Error>(transport.local().zip(&mut shards), true, |(id, shard)| {
            *shard = Some(Shard::new(&network, &partition, id)?);
            Ok(())
        })?;
        let shards: Vec<_> = shards.into_iter().flatten().collect();
        Ok(Simulation {
            scheduler: schedule::scheduler(network.settings().schedule, &shards),
            window: network.lanes().map(|lane| lane.wire.delay.into()).min().unwrap_or(1),
            connections: network.pathways().iter().map(|link| 2 * link.edges() as u64).sum(),
            updates: vec![Updates::default(); shards.len()],
            network,
            partition,
            shards,
            transport,
            world,
            interrupt: Arc::default(),
            sample: Vec::new(),
            progress: Progress::default(),
        })
    }

    /// The network.
    pub fn network(&self) -> &Arc<Network> {
        &self.network
    }

    /// The ranks that share it.
    #[inline]
    pub fn world(&self) -> World {
        self.world
    }

    /// How many shards it is cut into.
    pub fn shards(&self) -> usize {
        self.partition.shards()
    }

    /// Goes back to the start: the model's own stimuli and lesions, and no others. Weights stay.
    pub fn reset(&mut self) {
        for shard in &mut self.shards {
            shard.release();
            shard.heal();
            shard.scope = None;
        }
        self.begin(Moment::default()).expect("the model's own events were applied once before");
    }

    /// Starts a sample. Messages, those on their way included, and columns' states are forgotten,
    /// and model time starts again. Evidence and lesions stay.
    pub fn begin(&mut self, moment: Moment) -> Result<(), Error> {
        self.progress = Progress::default();
        self.progress.total.busy = true;
        self.scheduler.begin();
        let large = self.shards[0].messages.len() > 1 << 17;
        schedule::each::<_, Error>(self.shards.iter_mut(), large, |shard| {
            shard.begin(moment);
            Ok(())
        })?;
        if self.network.settings().start == Start::Random {
            schedule::refresh_mailboxes(&mut self.shards, &*self.transport);
        }
        self.apply_due_events()
    }

    /// Makes runs end with [`Error::Interrupted`] soon after `flag` is raised.
    pub fn interrupt_with(&mut self, flag: Arc<AtomicBool>) {
        self.interrupt = flag;
    }

    fn free(&mut self) -> Option<&mut Free> {
        (&mut *self.scheduler as &mut dyn Any).downcast_mut()
    }

    /// Starts writing down the order of events, if the schedule is `free`. The others need no
    /// recording, since they repeat by themselves.
    pub fn record(&mut self) {
        if let Some(free) = self.free() {
            (free.recording, free.replaying) = (Some(Recording::default()), false);
        }
    }

    /// What has been recorded.
    pub fn take_recording(&mut self) -> Option<Recording> {
        self.free()?.recording.take()
    }

    /// Makes a `free` run follow a recording made on as many shards.
    pub fn replay(&mut self, recording: Recording) -> Result<(), Error> {
        let fits = recording.shards() == self.shards();
        let free = self.free().filter(|_| fits).ok_or(Error::ForeignRecording)?;
        (free.recording, free.replaying) = (Some(recording), true);
        Ok(())
    }
}
