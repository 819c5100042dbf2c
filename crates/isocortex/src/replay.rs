//! Recording a run, and repeating it bit for bit.

use std::path::Path;

use crate::{
    Error, Origin, Registry, Resources, Result, Simulation,
    engine::Recording,
    explain,
    formats::recording::{self, RecordedRun},
};

/// More shards than any run is made on.
const MAX_SHARDS: usize = 1024;

/// Writes the run that `simulation` has just done, after [`Simulation::record`], to `path`.
pub fn save_recording(path: &Path, simulation: &mut Simulation) -> Result {
    let order = simulation.take_recording();
    recording::write(path, simulation.network().model(), order, simulation.digest())
}

/// A recorded run that is being repeated.
pub struct Replay {
    /// Where its model came from.
    pub origin: Origin,
    digest: u64,
}

impl Replay {
    /// Opens a recording, and gives a simulation that follows it when it is settled.
    pub fn open(
        path: &Path,
        registry: &Registry,
        resources: &Resources,
    ) -> Result<(Self, Simulation)> {
        let RecordedRun { model, order, digest } = recording::read::<Recording>(path)?;
        let shards = order.as_ref().map(|order| order.shards().min(MAX_SHARDS));
        let (network, origin) = (model.network(registry)?, model.origin);
        let simulation = Simulation::new(network, &Resources { shards, ..*resources });
        let mut simulation = simulation.map_err(|error| explain(&origin, error))?;
        let follows = order.map_or(Ok(()), |order| simulation.replay(order));
        follows.map_err(|error| explain(&origin, error))?;
        Ok((Replay { origin, digest }, simulation))
    }

    /// Requires that the settled `simulation` has come out as the recorded run did.
    pub fn check(&self, simulation: &Simulation) -> Result {
        if simulation.digest() == self.digest {
            return Ok(());
        }
        Err(Error::new("the replay did not end as the recorded run did")
            .in_file(self.origin.path().display())
            .help("the same bits need the same release of Isocortex and type of processor"))
    }
}
