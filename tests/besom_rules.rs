//! BESOM's learning rules, against the equations as printed.

use isocortex::{
    Network, Resources, Simulation,
    actor::Moment,
    kernels::Key,
    ndarray::{Array2, Array3, s},
};

use crate::support::*;

fn wire(text: &str, shards: usize) -> Simulation {
    let resources = Resources { shards: Some(shards), ..Resources::default() };
    Simulation::new(isocortex::parse(text).unwrap(), &resources).unwrap()
}

/// A state for each column of the first area, or now and then none.
fn pixels(network: &Network, sample: u64) -> Vec<Option<usize>> {
    let area = &network.areas()[0];
    let key = |index: usize| Key::new(sample).with(index as u64);
    let pixel = |key: Key| (key.with(0).uniform() < 0.9).then(|| key.below(area.kind.size()));
    (0..area.count()).map(key).map(pixel).collect()
}

/// Learns from one sample of `total`, and returns the states of the second area.
fn learn(simulation: &mut Simulation, sample: u64, total: u64) -> Vec<usize> {
    let network = simulation.network().clone();
    let (input, area) = (&network.areas()[0], &network.areas()[1]);
    let progress = sample as f64 / total as f64;
    simulation.begin(Moment { sample, phase: 0, progress, training: true }).unwrap();
    for (index, pixel) in pixels(&network, sample).into_iter().enumerate() {
        let one_hot = |state| (0..input.kind.size()).map(|at| f64::from(at == state)).collect();
        simulation.clamp(input, index, pixel.map::<Vec<_>, _>(one_hot).as_deref());
    }
    simulation.settle().unwrap();
    for area in network.areas() {
        simulation.learn(area, std::slice::from_ref(&(0..area.count()))).unwrap();
    }
    (0..area.count())
        .map(|at| simulation.variable(area, at, "state").unwrap()[0] as usize)
        .collect()
}

/// The tables of a link, connection by connection.
fn tables(simulation: &Simulation, link: usize) -> Vec<Array2<f64>> {
    let mut tables = Vec::new();
    let link = &simulation.network().pathways()[link];
    simulation
        .link_weights(link, |edge, table| tables.push((edge.target, edge.source, table.to_owned())))
        .unwrap();
    tables.sort_by_key(|&(target, source, _)| (target, source));
    tables.into_iter().map(|(.., table)| table).collect()
}

#[test]
fn the_hebbian_rule_is_the_printed_one_on_private_and_shared_tables() {
    for shared in [false, true] {
        let mut simulation = wire(
            &format!(
                r#"Network(
                    areas: {{
                        "in": (grid: (1, 6), column: Besom(units: 3)),
                        "map": (grid: (1, 2), column: Besom(units: 6, inactive: Constant(-0.3),
                            learning: (rate: Geometric(0.9, 0.1), radius: Linear(2, 0.2)))),
                    }},
                    links: [Vertical(below: "in", above: "map", copies: true, shared: {shared},
                                     field: Window(size: (1, 3), stride: 3))],
                    run: (recognition: HillClimbing))"#
            ),
            1,
        );
        let (mut expected, total) = (tables(&simulation, 0), 2000);
        let (mut taught, mut won) = ([0.0; 2], [false; 6]);
        for sample in 0..total {
            let progress = sample as f64 / total as f64;
            let (alpha, radius) = (0.9 * (0.1f64 / 0.9).powf(progress), 2.0 - 1.8 * progress);
            let seen = pixels(simulation.network(), sample);
            let winners = learn(&mut simulation, sample, total);
            for (column, seen) in seen.chunks(3).enumerate().filter(|(_, seen)| seen != &[None; 3])
            {
                let (owner, winner) = (if shared { 0 } else { column }, winners[column]);
                won[winner] = true;
                for (place, pixel) in seen.iter().enumerate().filter(|(_, pixel)| pixel.is_some()) {
                    for ((unit, state), w) in expected[3 * owner + place].indexed_iter_mut() {
                        let distance = unit.abs_diff(winner) as f64;
                        let rate = match unit {
                            0 => 1.0 / (taught[owner] + 2.0),
                            _ if winner == 0 || distance > 3.0 * radius => 0.0,
                            _ => alpha * (-distance.powi(2) / (2.0 * radius * radius)).exp(),
                        };
                        *w += rate * (f64::from(Some(state) == *pixel) - *w);
                    }
                }
                taught[owner] += 1.0;
            }
        }
        assert!(won[0] && won[1] && won[5], "the inactive unit and both ends must be tried");
        for (at, found) in tables(&simulation, 0).iter().enumerate() {
            let expected = &expected[if shared { at % 3 } else { at }];
            assert!((found - expected).iter().all(|gap| gap.abs() < 1e-9), "{found} {expected}");
        }
    }
}

#[test]
fn a_counting_column_recruits_its_units_and_holds_smoothed_frequencies() {
    let mut simulation = wire(
        r#"Network(
            areas: {
                "in": (grid: (1, 2), column: Besom(units: 3)),
                "top": (column: Besom(units: 4,
                    learning: (counting: true, recruit: true, win_count_penalty: Constant(1)))),
            },
            links: [Vertical(below: "in", above: "top", copies: true, weights: Counts(0.1))],
            run: (recognition: HillClimbing))"#,
        1,
    );
    let (mut counts, mut wins) = (Array3::from_elem((2, 4, 3), 0.1f64), [0.0f64; 4]);
    let network = simulation.network().clone();
    let whole = (0..300).filter(|&sample| pixels(&network, sample).iter().all(Option::is_some));
    for (turn, sample) in whole.enumerate() {
        let seen: Vec<_> = pixels(&network, sample).into_iter().flatten().collect();
        let score = |unit: usize| {
            let fit = |child| counts[(child, unit, seen[child])] / (wins[unit] + 0.3);
            (fit(0) * fit(1) / wins[unit]).ln()
        };
        let winner = learn(&mut simulation, sample, 300)[0];
        match turn {
            0..4 => assert_eq!(winner, turn),
            _ => assert!((0..4).all(|unit| score(unit) < score(winner) + 1e-9)),
        }
        wins[winner] += 1.0;
        (0..2).for_each(|child| counts[(child, winner, seen[child])] += 1.0);
    }
    for (child, table) in tables(&simulation, 0).iter().enumerate() {
        for ((unit, state), found) in table.indexed_iter() {
            let expected = counts[(child, unit, state)] / counts.slice(s![child, unit, ..]).sum();
            assert!((found - expected).abs() < 1e-12);
        }
    }
}

/// Every mechanism at once.
fn everything(schedule: &str) -> String {
    format!(
        r#"Network(
            areas: {{
                "in": (grid: 4, column: Besom(units: 2)),
                "V1": (grid: 3, column: Besom(units: 5, inactive: Linear(0, 1), learning: (
                    radius: Geometric(2, 0.3), noise: 0.02, win_rate_penalty: Constant(1),
                    inhibition: Constant(0.5), recency: 0.05, prune: (bits: 0.002, after: 0.2)))),
                "V2": (grid: 2, column: Besom(units: 4,
                    learning: (counting: true, recruit: true, win_count_penalty: Constant(1)))),
            }},
            links: [
                Vertical(below: "in", above: "V1", field: Window(size: 2)),
                Vertical(below: "V1", above: "V2", field: Window(size: 2), shared: true,
                         weights: Counts(0.5)),
                Lateral(within: "V1", field: Radius(1), coupling: Potts(0.1)),
            ],
            run: (recognition: HillClimbing, schedule: {schedule}, jitter: 2, loss: 0.1))"#
    )
}

#[test]
fn neither_shards_nor_a_copy_through_the_saved_weights_change_a_bit() {
    for schedule in ["Sync", "Timed"] {
        let trained = |shards, copied_at| {
            let mut simulation = wire(&everything(schedule), shards);
            for sample in 0..200 {
                if sample == copied_at {
                    let network = simulation.network().clone();
                    simulation = simulation.fork(&network, &Resources::single_thread()).unwrap();
                }
                learn(&mut simulation, sample, 200);
            }
            [tables(&simulation, 0), tables(&simulation, 1)]
        };
        let plain = trained(1, u64::MAX);
        assert_ne!(plain[1], tables(&wire(&everything(schedule), 1), 1));
        assert_eq!(plain, trained(3, u64::MAX));
        assert_eq!(plain, trained(1, 77));
    }
}

#[test]
fn a_pruned_checkpoint_gives_marginals_from_its_learned_tables() {
    let sandbox = Sandbox::new();
    let train = "train -o bars.safetensors --set data.generate.samples=6000";
    sandbox.run_with(train, &[&repository("examples/besom-bars.ron")]).exits(0);
    sandbox.run("convert bars.safetensors bars.ron").exits(0);
    let network = isocortex::load(sandbox.path("bars.ron")).unwrap();
    assert!((64.0..100.0).contains(&network.pathways()[0].edges()));

    let picture = r#####"stimuli=[(on: "retina", show: Picture([".#....#.", "####..#.", ".#..####", "?#....#."]))]"#####;
    let run = |options| sandbox.run_with(options, &[picture]).exits(0).json();
    let json = run("run bars.safetensors --json --exact --mpe --set");
    assert!(distance(&json["beliefs"], &json["exact"]) < 0.05);
    let sure = |column: usize| {
        let belief = json["beliefs"][format!("causes[{column},0]")].as_object().unwrap();
        belief.values().any(|p| p.as_f64().unwrap() > 0.7)
    };
    assert!((0..4).all(sure), "{}", json["beliefs"]);
    assert_eq!(json["beliefs"], run("run bars.ron --json --set")["beliefs"]);
}

#[test]
fn with_copies_each_parent_of_an_observed_child_has_its_own_posterior() {
    let model = r#"Network(
        areas: {"y": (column: Besom()), "u": (grid: (1, 2), column: Besom())},
        links: [Vertical(below: "y", above: "u", copies: true, weights: Table([[0.9, 0.1], [0.2, 0.8]]))])"#;
    let json = Sandbox::with("m.ron", model)
        .run("run m.ron --observe y=yes --exact --json")
        .exits(0)
        .json();
    assert_near(&json["beliefs"]["u[0,1]"]["yes"], 0.8 / 0.9, 1e-9);
    assert!(distance(&json["beliefs"], &json["exact"]) < 1e-9);
}
