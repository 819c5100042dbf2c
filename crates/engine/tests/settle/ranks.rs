//! Several ranks against one process. Threads stand in for the ranks, so no MPI is needed.

use std::{
    sync::{Arc, atomic::AtomicBool},
    thread,
};

use crossbeam_channel::{Receiver, Sender, unbounded};
use isocortex_core::{
    Model, Network,
    actor::Moment,
    model::{Schedule, Start},
};
use isocortex_engine::{
    Error, Outcome, Resources, Simulation, Until,
    ranks::{Portion, Ranks, World},
};
use parking_lot::Mutex;

use crate::support::{beliefs, hierarchy, model, torus, under};

/// Ranks, and shards on each. With seven, some of a small network's shards hold nothing.
const LAYOUTS: [(usize, usize); 4] = [(2, 1), (3, 2), (4, 1), (7, 3)];

#[derive(Debug)]
struct Thread {
    rank: usize,
    to: Vec<Sender<Vec<u8>>>,
    from: Vec<Receiver<Vec<u8>>>,
}

impl Ranks for Thread {
    fn rank(&self) -> usize {
        self.rank
    }

    fn count(&self) -> usize {
        self.to.len()
    }

    fn exchange(&self, outgoing: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        self.to.iter().zip(outgoing).for_each(|(to, message)| to.send(message).unwrap());
        let patience = std::time::Duration::from_secs(60);
        self.from.iter().map(|from| from.recv_timeout(patience).unwrap()).collect()
    }
}

/// What `job` gives on each rank, or the one error that all of them must have.
fn on_ranks<T: Send>(
    (ranks, each): (usize, usize),
    job: impl Fn(Resources) -> Result<T, Error> + Sync,
) -> Result<Vec<T>, String> {
    let row = |_| (0..ranks).map(|_| unbounded()).collect();
    let channels: Vec<Vec<_>> = (0..ranks).map(row).collect();
    let results = Mutex::new(Vec::new());
    let work = |rank: usize| {
        let to = channels[rank].iter().map(|(to, _)| to.clone()).collect();
        let from = channels.iter().map(|row| row[rank].1.clone()).collect();
        World::run(Box::leak(Box::new(Thread { rank, to, from })), |world| {
            let result = job(Resources { world, shards: Some(each), ..Resources::default() });
            result.map(|result| results.lock().push(result)).map_err(|error| error.to_string())
        })
    };
    let ends: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = (0..ranks).map(|rank| scope.spawn(move || work(rank))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert!(ends.iter().all(|end| *end == ends[0]), "{ends:?}");
    ends[0].clone().map(|()| results.into_inner())
}

fn network(model: &Model) -> Arc<Network> {
    Arc::new(Network::new(model.clone(), &isocortex_columns::registry()).unwrap())
}

/// Requires that `job` gives every rank what it gives one process.
#[track_caller]
fn assert_same<T: PartialEq + Send>(model: &Model, job: fn(&mut Simulation) -> Result<T, Error>) {
    let network = network(model);
    let job = |resources| job(&mut Simulation::new(network.clone(), &resources)?);
    let alone = job(Resources::single_thread()).unwrap();
    for layout in LAYOUTS {
        assert!(on_ranks(layout, job).unwrap().iter().all(|found| *found == alone), "{layout:?}");
    }
}

fn settled(simulation: &mut Simulation) -> Result<(Outcome, u64, [f64; 2]), Error> {
    let outcome = Outcome { crossed: 0, ..simulation.settle()? };
    let (area, mut last) = (&simulation.network().areas()[0], [0.0; 2]);
    if area.kind.size() == last.len() {
        simulation.belief(area, area.count() - 1, &mut last);
    }
    Ok((outcome, simulation.digest(), last))
}

#[test]
fn ranks_settle_to_the_same_bits() {
    let pair = r#"(nodes: {"a": (p: [[1, 0]]), "b": (given: ["a"], p: [[1, 0], [0.5, 0.5]])},
                   stimuli: [(on: "b", show: State("yes"))])"#;
    let mut random = hierarchy();
    random.run.start = Start::Random;
    // They converge, oscillate, and are impossible.
    for model in [random, torus(-0.5, 0.1), model(pair)] {
        for schedule in [Schedule::Sync, Schedule::Timed] {
            assert_same(&under(&model, schedule, 1e-3), settled);
        }
    }
}

#[test]
fn ranks_draw_the_same_sample_and_declare_the_same_factors() {
    for lateral in ["", r#"Lateral(within: "low", field: Radius(1), coupling: Potts(0.5))"#] {
        let model = model(&format!(
            r#"(areas: {{"low": (grid: 4, column: Besom(units: 3)), "top": (column: Bayes(states: 3)),
                         "high": (grid: 3, column: Besom(units: 4))}},
                links: [Vertical(below: "low", above: "high", field: Window(size: 2)),
                        Vertical(below: "high", above: "top"), {lateral}],
                stimuli: [(on: "low", show: Sample)], run: (schedule: Sync))"#
        ));
        assert_same(&model, |simulation| {
            simulation.settle()?;
            Ok((
                simulation.draw_sample()?.to_vec(),
                simulation.factor_graph()?,
                beliefs(simulation),
            ))
        });
    }
}

#[test]
fn the_leader_reads_the_weights_that_one_process_learns() {
    let network = network(&model(
        r#"(areas: {"retina": (grid: 6, column: Input()), "V1": (grid: 4, column: Lca(units: 5)),
                    "V2": (grid: 3, column: Lca(units: 4)), "IT": (column: Lca(units: 3))},
            links: [Vertical(below: "retina", above: "V1", field: Window(size: 3), shared: true),
                    Vertical(below: "V1", above: "V2", field: Window(size: 2)),
                    Vertical(below: "V2", above: "IT")],
            run: (schedule: Timed, jitter: 1, loss: 0.1))"#,
    ));
    let learned = |samples: u64, resources| {
        let mut simulation = Simulation::new(network.clone(), &resources)?;
        for sample in 0..samples {
            for index in 0..36 {
                let pixel = ((index as u64 + 3) * (sample + 5) % 11) as f64;
                simulation.clamp(&network.areas()[0], index, Some(&[pixel]));
            }
            simulation.begin(Moment { sample, training: true, ..Moment::default() })?;
            simulation.run(Until::Ticks(8), None)?;
            for area in network.areas() {
                simulation.learn(area, std::slice::from_ref(&(0..area.count())))?;
            }
        }
        Ok(simulation.lend_weights(|weights| {
            let mut bits = Vec::new();
            for area in network.areas() {
                for owner in area.owners() {
                    assert!(weights.visit(area, owner, 0, &mut |_, values| {
                        bits.extend(values.iter().map(|value| value.to_bits()));
                    }));
                }
            }
            bits
        }))
    };
    let alone = learned(10, Resources::single_thread()).unwrap().unwrap();
    assert_ne!(learned(0, Resources::single_thread()).unwrap().unwrap(), alone);
    for layout in LAYOUTS {
        let read = on_ranks(layout, |resources| learned(10, resources)).unwrap();
        assert!(read.into_iter().flatten().eq([alone.clone()]), "{layout:?}");
    }
}

#[test]
fn what_stops_one_rank_stops_all() {
    let shared = network(&under(&torus(0.3, 0.1), Schedule::Sync, 1e-9));
    let stopped = |change: fn(&mut Resources) -> bool| {
        let ended = on_ranks((3, 1), |mut resources| {
            let interrupted = resources.world.rank() == 1 && change(&mut resources);
            let mut simulation = Simulation::new(shared.clone(), &resources)?;
            simulation.interrupt_with(Arc::new(AtomicBool::new(interrupted)));
            simulation.settle()
        });
        ended.unwrap_err()
    };
    assert_eq!(stopped(|_| true), "interrupted");
    let too_big = stopped(|resources| resources.memory_limit.replace(100).is_some());
    assert!(too_big.starts_with("rank 1 needs about"), "{too_big}");

    let serial = network(&torus(0.3, 0.1));
    let refused = on_ranks((2, 1), |it| Simulation::new(serial.clone(), &it).map(drop));
    assert!(refused.unwrap_err().contains("`sweep` cannot run over several ranks"));
    let differ = on_ranks((3, 1), |it| Ok(it.world.agree("file", it.world.rank() as u64 / 2)?));
    assert!(differ.unwrap_err().starts_with("ranks 0 and 2 have not read the same file"));
}

#[test]
fn a_band_of_a_torus_sends_across_its_two_edges() {
    let network = network(&under(&torus(0.3, 0.1), Schedule::Sync, 1e-6));
    for portion in Portion::of(&network, 4).unwrap() {
        // Two rows of 16 columns, each with one message of two numbers and an envelope.
        assert_eq!((portion.columns, portion.sent), (64, 32.0 * (16.0 + 12.0)));
    }
}
