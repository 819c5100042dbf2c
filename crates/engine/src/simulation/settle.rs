//! The loop that steps a schedule and gives the verdict.

use std::{mem, sync::atomic::Ordering};

use isocortex_core::model::Schedule;

use super::{Simulation, cycle::CycleWatch};
use crate::{
    Error, Outcome, Tally, Verdict,
    outcome::least,
    schedule::{Step, refresh_mailboxes},
};

/// When a run stops, if it has not converged by then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    /// At an oscillation, or after the model's `max_rounds`.
    Settled,
    /// Before this tick (or round) of model time, so that it can go on later.
    Time(u64),
    /// A deadline of this many rounds. Lost messages are not sent again.
    Rounds(u64),
    /// A deadline of this many ticks (or rounds). Lost messages are not sent again.
    Ticks(u64),
}

/// Looks at a simulation after every round, or every tick at which something happened. Under
/// `free` it looks only when all threads have stopped. Looking changes no result.
pub type Observer<'a> = dyn FnMut(&mut Simulation) -> Result<(), Error> + 'a;

impl Simulation {
    /// Runs until there is a verdict.
    pub fn settle(&mut self) -> Result<Outcome, Error> {
        self.run(Until::Settled, None)
    }

    /// Runs on from the present messages, through the model's timed stimuli and lesions.
    pub fn run(
        &mut self,
        until: Until,
        mut observer: Option<&mut Observer>,
    ) -> Result<Outcome, Error> {
        let (end, rounds) = match until {
            Until::Settled => (None, self.network.settings().max_rounds),
            Until::Time(time) => (Some(time), u64::MAX),
            Until::Rounds(rounds) => (None, rounds),
            Until::Ticks(ticks) => (Some(self.progress.now.saturating_add(ticks)), u64::MAX),
        };
        let resend = matches!(until, Until::Settled | Until::Time(_));
        let mut first_round = self.spent_rounds();
        let mut watch = CycleWatch::default();
        // Verdicts are given only where a window of ticks ends, so that an observer, which cuts
        // windows short, changes none of them.
        let (mut window, mut window_is_over) = (Tally::default(), true);
        let verdict = loop {
            let events = self.progress.events;
            self.apply_due_events()?;
            if self.progress.events > events && until == Until::Settled {
                (first_round, watch) = (self.spent_rounds(), CycleWatch::default());
            }
            self.take_in_changes();

            let total = self.progress.total;
            let rounds_left = rounds.saturating_sub(self.spent_rounds() - first_round);
            if window_is_over {
                if let Some(column) = total.impossible {
                    break Verdict::Impossible { column };
                }
                if total.diverged.is_some() || (total.busy && rounds_left == 0) {
                    break Verdict::Unsettled;
                }
            }
            let stop = least(self.next_event(), end);
            let start = total.next_tick.unwrap_or(self.progress.now);
            if !total.busy || stop.is_some_and(|stop| stop <= start) {
                // Nothing happens before the next event or the end.
                if !total.busy && resend && !self.audit() {
                    continue;
                }
                self.progress.now = self.progress.now.max(stop.unwrap_or(0));
                if stop != end && stop.is_some() {
                    continue;
                }
                let complete = resend || total.lost == 0;
                let settled = !total.busy && complete && self.next_event().is_none();
                break if settled { Verdict::Converged } else { Verdict::Unsettled };
            }

            let window_end = match self.schedule() {
                Schedule::Timed => (start / self.window + 1) * self.window,
                Schedule::Free => start.saturating_add(rounds_left),
                _ => start + 1,
            };
            let by_tick = observer.is_some() && self.schedule() == Schedule::Timed;
            let window_end = stop.map_or(window_end, |stop| stop.min(window_end));
            let horizon = if by_tick { start + 1 } else { window_end };
            window = window.merge(self.step(start, horizon, resend)?);
            if let Some(observe) = &mut observer {
                observe(self)?;
            }
            window_is_over = self.progress.total.next_tick.is_none_or(|next| next >= window_end);
            if window_is_over {
                let window = mem::take(&mut window);
                self.progress.total.residual = window.residual;
                if until == Until::Settled
                    && let Some(period) = self.period(&mut watch, window, window_end)
                {
                    break Verdict::Oscillating { period };
                }
            }
        };
        Ok(self.outcome(verdict))
    }

    fn schedule(&self) -> Schedule {
        self.network.settings().schedule
    }

    /// Makes the schedule look again after evidence or a lesion.
    fn take_in_changes(&mut self) {
        if !mem::take(&mut self.progress.changed) {
            return;
        }
        let total = &mut self.progress.total;
        if total.firings > 0 {
            self.shards.iter_mut().for_each(|shard| shard.soften());
            self.scheduler.soften(&self.shards);
        }
        (total.busy, total.next_tick, total.impossible) = (true, None, None);
    }

    fn step(&mut self, now: u64, horizon: u64, resend: bool) -> Result<Tally, Error> {
        let step =
            Step { transport: &*self.transport, interrupt: &self.interrupt, now, horizon, resend };
        let stepped = self.scheduler.step(&mut self.shards, &step);
        let own = Tally { interrupted: self.interrupt.load(Ordering::Relaxed), ..Tally::default() };
        let own =
            self.shards.iter_mut().fold(own, |all, shard| all.merge(mem::take(&mut shard.tally)));
        stepped?;
        let tally = self.transport.combine(own);
        let Tally { busy, next_tick, in_flight, residual, .. } = tally;
        let progress = &mut self.progress;
        progress.total =
            Tally { busy, next_tick, in_flight, residual, ..progress.total.merge(tally) };
        progress.rounds += 1;
        progress.now = match self.network.settings().schedule {
            Schedule::Free => {
                horizon.min(now + tally.firings.div_ceil(self.network.columns() as u64).max(1))
            }
            // With nothing left to do, time stands where it would whatever the horizon was.
            Schedule::Timed if !busy => progress.total.last_tick.max(now) + 1,
            _ => horizon,
        };
        if tally.interrupted { Err(Error::Interrupted) } else { Ok(tally) }
    }

    /// Silence is not convergence, since a lost message leaves a stale mailbox. So each mailbox is
    /// compared with its sender. Returns whether all agreed; if not, the readers are awake again.
    fn audit(&mut self) -> bool {
        if self.schedule() != Schedule::Timed {
            return true;
        }
        refresh_mailboxes(&mut self.shards, &*self.transport);
        let busy = self.shards.iter().any(|shard| shard.disturbed);
        self.progress.total.busy = self.transport.combine(Tally { busy, ..Tally::default() }).busy;
        !self.progress.total.busy
    }

    fn period(&self, watch: &mut CycleWatch, window: Tally, time: u64) -> Option<u64> {
        let repeatable =
            matches!(self.schedule(), Schedule::Sync | Schedule::Sweep | Schedule::Timed);
        if !repeatable
            || !self.progress.total.busy
            || window.firings == 0
            || self.next_event().is_some()
        {
            return None;
        }
        watch.note(time, window.residual, || {
            let own = |shard: &crate::shard::Shard| Tally {
                fingerprint: shard.fingerprint(),
                ..Tally::default()
            };
            self.transport
                .combine(self.shards.iter().map(own).fold(Tally::default(), Tally::merge))
                .fingerprint
        })
    }

    /// The whole rounds that count against a limit.
    fn spent_rounds(&self) -> u64 {
        let total = &self.progress.total;
        let by_firings = total.firings / self.network.columns() as u64;
        match self.schedule() {
            // Sending lost messages again must run into the limit too.
            Schedule::Timed => by_firings.max(total.lost / self.connections.max(1)),
            Schedule::Free => by_firings,
            _ => self.progress.rounds,
        }
    }

    /// The time of what happened last: a tick under `timed`, and otherwise the rounds done.
    pub fn time(&self) -> u64 {
        match self.schedule() {
            Schedule::Timed => self.progress.total.last_tick,
            _ => self.progress.now,
        }
    }

    /// The costs so far, under the given verdict.
    pub fn outcome(&self, verdict: Verdict) -> Outcome {
        let total = &self.progress.total;
        Outcome {
            verdict,
            rounds: match self.schedule() {
                Schedule::Timed | Schedule::Free => {
                    total.firings.div_ceil(self.network.columns() as u64)
                }
                _ => self.progress.rounds,
            },
            ticks: (self.schedule() == Schedule::Timed).then_some(total.last_tick),
            firings: total.firings,
            messages: total.messages,
            lost: total.lost + total.in_flight,
            crossed: total.crossed,
            residual: total.residual,
            diverged: total.diverged,
        }
    }
}
