//! One check for each promise.

use std::iter::zip;

use super::subject::{Checked, Snapshot, Subject, present, teach};
use crate::{Resources, Simulation, Verdict, actor::Payload, model::Schedule};

type Check = fn(&Subject) -> Checked;

pub const PROMISES: [(&str, Check); 9] = [
    ("every output is written", writes_every_output),
    ("numbers are finite and distributions sum to 1", gives_valid_numbers),
    ("a settled column would send the same again", is_settled_when_it_says),
    ("the same seed gives the same bits", repeats),
    ("a column does not depend on its block", ignores_sharding),
    ("reset forgets the last sample", forgets),
    ("only learning changes weights", keeps_weights),
    ("the weights are all that was learned", shows_all_weights),
    ("reading a variable changes nothing", ignores_probes),
];

fn require(holds: bool, evidence: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(evidence().into()) }
}

/// The beliefs after the sample with this number.
fn answer(simulation: &mut Simulation, sample: u64) -> Checked<Snapshot> {
    present(simulation, sample).map(|_| Snapshot::of_beliefs(simulation))
}

/// Has every column fire once more, into outboxes that are full of `stale`. Requires that each
/// number that it sent before and the one that it sends now are `good`.
fn fire_again(
    simulation: &mut Simulation,
    stale: f64,
    good: impl Fn(f64, f64) -> bool,
    fault: &str,
) -> Checked {
    let before = simulation.messages();
    let mut now = vec![stale; before.len()];
    simulation.round(&before, &mut now)?;
    simulation.message_layout().into_iter().try_for_each(|sent| {
        let mut pairs = zip(&before[sent.range.clone()], &now[sent.range]);
        require(pairs.all(|(&before, &now)| good(before, now)), || {
            format!("`{}` {fault}", simulation.network().column_name(sent.column))
        })
    })
}

fn writes_every_output(subject: &Subject) -> Checked {
    const STALE: f64 = -1.234_567e89;
    let mut simulation = subject.wire(Schedule::Sync, 1)?;
    present(&mut simulation, 0)?;
    fire_again(&mut simulation, STALE, |_, now| now.abs() < 1e80, "left a number in its outbox")
}

fn gives_valid_numbers(subject: &Subject) -> Checked {
    let is_distribution = |values: &[f64]| {
        values.iter().all(|&value| value >= 0.0) && (values.iter().sum::<f64>() - 1.0).abs() < 1e-6
    };
    for schedule in Schedule::ALL {
        let mut simulation = subject.wire(schedule, 2)?;
        if let Verdict::Impossible { .. } = present(&mut simulation, 0)?.verdict {
            continue;
        }
        let (network, messages) = (simulation.network(), simulation.messages());
        for sent in simulation.message_layout() {
            let values = &messages[sent.range];
            require(sent.payload != Payload::Distribution || is_distribution(values), || {
                format!("`{}` sent {values:?} under `{schedule}`", network.column_name(sent.column))
            })?;
        }
        for area in network.areas() {
            for (index, belief) in simulation.beliefs(area).rows().into_iter().enumerate() {
                let valid = match area.kind.states() {
                    Some(_) => is_distribution(&belief.to_vec()),
                    None => belief.iter().all(|value| value.is_finite()),
                };
                require(valid, || {
                    format!("`{}` believes {belief} under `{schedule}`", area.column_name(index))
                })?;
            }
        }
    }
    Ok(())
}

fn is_settled_when_it_says(subject: &Subject) -> Checked {
    (0..4).try_for_each(|sample| {
        let mut simulation = subject.wire(Schedule::Sweep, 1)?;
        if present(&mut simulation, sample)?.verdict != Verdict::Converged {
            return Ok(());
        }
        // Inputs that stood still within the tolerance can move an output by somewhat more.
        let slack = 100.0 * simulation.network().settings().tolerance + 1e-9;
        let still = |before: f64, now: f64| (now - before).abs() <= slack * (1.0 + before.abs());
        fire_again(&mut simulation, 0.0, still, "went on changing, and did not say `Restless`")
    })
}

fn repeats(subject: &Subject) -> Checked {
    let repeatable = Schedule::ALL.into_iter().filter(|&schedule| schedule != Schedule::Free);
    for schedule in repeatable {
        let run = || answer(&mut subject.wire(schedule, 1)?, 0);
        run()?.same(&run()?, &format!("between two runs under `{schedule}`"))?;
    }
    learned(subject, 1)?.same(&learned(subject, 1)?, "between two trainings")
}

fn learned(subject: &Subject, shards: usize) -> Checked<Snapshot> {
    let mut simulation = subject.learner(shards)?;
    teach(&mut simulation, 0).map(|()| Snapshot::of_weights(&mut simulation))
}

fn ignores_sharding(subject: &Subject) -> Checked {
    for shards in [2, 3] {
        for schedule in [Schedule::Sync, Schedule::Timed] {
            let run = |shards| answer(&mut subject.wire(schedule, shards)?, 0);
            run(1)?.same(&run(shards)?, &format!("on {shards} shards under `{schedule}`"))?;
        }
        let when = format!("after training on {shards} shards");
        learned(subject, 1)?.same(&learned(subject, shards)?, &when)?;
    }
    Ok(())
}

fn forgets(subject: &Subject) -> Checked {
    let [mut fresh, mut used] =
        [subject.wire(Schedule::Sync, 1)?, subject.wire(Schedule::Sync, 1)?];
    present(&mut used, 1)?;
    used.reset();
    Snapshot::of_beliefs(&fresh).same(&Snapshot::of_beliefs(&used), "from those at the start")?;
    answer(&mut fresh, 0)?.same(&answer(&mut used, 0)?, "when another sample came before")
}

fn keeps_weights(subject: &Subject) -> Checked {
    let mut simulation = subject.learner(1)?;
    teach(&mut simulation, 0)?;
    let before = Snapshot::of_weights(&mut simulation);
    present(&mut simulation, 0)?;
    simulation.reset();
    before.same(&Snapshot::of_weights(&mut simulation), "after firing and a reset")
}

/// This is what a checkpoint does: it moves the weights into new columns, which must go on alike.
fn shows_all_weights(subject: &Subject) -> Checked {
    let mut original = subject.learner(1)?;
    teach(&mut original, 0)?;
    let network = original.network().clone();
    let mut copy = original.fork(&network, &Resources::single_thread())?;
    answer(&mut original, 0)?.same(&answer(&mut copy, 0)?, "in a copy with the same weights")?;
    teach(&mut original, 1)?;
    teach(&mut copy, 1)?;
    let when = "after a copy and its original have both learned more";
    Snapshot::of_weights(&mut original).same(&Snapshot::of_weights(&mut copy), when)
}

fn ignores_probes(subject: &Subject) -> Checked {
    let run = |mut simulation: Simulation, probed: bool| -> Checked<Snapshot> {
        present(&mut simulation, 0)?;
        let network = simulation.network().clone();
        for area in network.areas().iter().filter(|_| probed) {
            for name in area.kind.variables() {
                (0..area.count()).for_each(|index| drop(simulation.variable(area, index, name)));
            }
        }
        let messages = simulation.messages();
        simulation.round(&messages, &mut messages.clone())?;
        Ok(Snapshot::of_beliefs(&simulation))
    };
    let (runner, when) = (|| subject.wire(Schedule::Sync, 1), "after the variables were read");
    run(runner()?, false)?.same(&run(runner()?, true)?, when)?;
    run(subject.learner(1)?, false)?.same(&run(subject.learner(1)?, true)?, when)
}
