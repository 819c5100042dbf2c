//! When a column that has new input fires.

use isocortex_core::model::Clock;
use isocortex_kernels::Key;

use crate::shard::Shard;

/// A Poisson clock waits at most this many mean periods; it would wait longer once in 10⁷ times.
const LONGEST_WAIT: f64 = 16.0;

/// The clock of each area in the order of their columns; none if all fire on input.
pub struct Clocks(Vec<AreaClock>);

struct AreaClock {
    clock: Clock,
    key: Key,
    /// The area's first column on the shard, and that column's index in the area.
    first: usize,
    first_index: usize,
}

impl Clocks {
    pub fn new(shard: &Shard) -> Self {
        let areas = shard.network.areas();
        let any = areas.iter().any(|area| area.clock != Clock::OnInput);
        let clocks = shard.network.order().iter().filter(|_| any).map(|&area| {
            let (area, span) = (&areas[area], &shard.wiring.spans[area]);
            let key = area.run_key.named("clock");
            AreaClock { clock: area.clock, key, first: span.first, first_index: span.indices.start }
        });
        Clocks(clocks.collect())
    }

    pub fn all_fire_on_input(&self) -> bool {
        self.0.is_empty()
    }

    /// The most ticks that any column waits.
    pub fn longest_wait(&self) -> u64 {
        let waits = self.0.iter().map(|area| match area.clock {
            Clock::OnInput => 1,
            Clock::Periodic(period) => period.into(),
            Clock::Poisson(rate) => (LONGEST_WAIT / rate) as u64 + 1,
        });
        waits.fold(1, u64::max)
    }

    /// The first tick from `earliest` on at which a column's clock strikes.
    #[inline(always)]
    pub fn strike(&self, column: usize, sample: u64, earliest: u64) -> u64 {
        let Some(area) = self.0[..self.0.partition_point(|area| area.first <= column)].last()
        else {
            return earliest;
        };
        match area.clock {
            Clock::OnInput => earliest,
            Clock::Periodic(period) => earliest.next_multiple_of(period.into()),
            Clock::Poisson(rate) => {
                let index = area.first_index + column - area.first;
                let key = area.key.with(index as u64).with(sample).with(earliest);
                let wait = (1.0 - key.uniform()).ln() / (1.0 - rate).ln();
                earliest + wait.min(LONGEST_WAIT / rate) as u64
            }
        }
    }
}
