//! Watching a network while it settles. No watcher changes a result, and none grows with the run.

mod film;
mod probe;
mod thinned;
mod timing;

pub use film::{Camera, Film, Frame, Screen, pictured};
use isocortex_engine::{Error, Outcome, Reading, Simulation, Until};
pub use probe::Recorder;
pub use timing::{AreaTimes, Stopwatch};

/// Something that follows a run.
pub trait Watcher {
    /// Whether it wants readings, which cost a pass over all columns at every look.
    fn meters(&self) -> bool {
        false
    }

    /// Looks after a round, or a tick at which something happened. `readings` has what each column
    /// of the network did in it, if any watcher wants that.
    fn look(&mut self, simulation: &mut Simulation, readings: &[Reading]) -> Result<(), Error>;

    /// Looks once more when the run is over.
    fn end(&mut self, _simulation: &mut Simulation) -> Result<(), Error> {
        Ok(())
    }
}

/// Settles `simulation` under the eyes of `watchers`.
pub fn settle(
    simulation: &mut Simulation,
    watchers: &mut [&mut dyn Watcher],
) -> Result<Outcome, Error> {
    if watchers.is_empty() {
        return simulation.settle();
    }
    let network = simulation.network().clone();
    let meters = watchers.iter().any(|watcher| watcher.meters());
    if meters {
        simulation.start_metering();
    }
    let mut readings = Vec::new();
    let mut observe = |simulation: &mut Simulation| {
        readings.clear();
        for area in network.areas().iter().filter(|_| meters) {
            let take = |index| simulation.take_reading(area, index).unwrap_or_default();
            readings.extend((0..area.count()).map(take));
        }
        watchers.iter_mut().try_for_each(|watcher| watcher.look(simulation, &readings))
    };
    let outcome = simulation.run(Until::Settled, Some(&mut observe))?;
    watchers.iter_mut().try_for_each(|watcher| watcher.end(simulation))?;
    Ok(outcome)
}
