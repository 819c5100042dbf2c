//! MILN's columns against a worked example and a plain dense version.

use std::{collections::BTreeMap, iter::zip};

use isocortex_columns::Amnesia;
use isocortex_core::{Network, actor::Moment, model::Schedule};
use isocortex_engine::{Simulation, Until};
use isocortex_kernels::Key;

use crate::support::{assert_close, beliefs, model, one_hot, under, wire};

type Rows = Vec<Vec<f64>>;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    zip(a, b).map(|(a, b)| a * b).sum()
}

fn unit(a: &[f64]) -> Vec<f64> {
    let length = dot(a, a).sqrt();
    a.iter().map(|a| if length > 0.0 { a / length } else { 0.0 }).collect()
}

/// An input of `inputs` numbers, a hidden column, and a motor layer of two neurons.
fn chain(inputs: usize, hidden: &str, down: &str) -> String {
    format!(
        r#"(areas: {{"in": (column: Input(shape: (1, {inputs}))), "hidden": (column: {hidden}),
                    "motor": (column: Readout(units: 2))}},
            links: [Vertical(below: "in", above: "hidden"),
                    Vertical(below: "hidden", above: "motor", down: ({down}))])"#
    )
}

/// Shows the first area `input` and the last `label`, and lets them settle.
fn show(net: &mut Simulation, sample: u64, input: &[f64], label: Option<&[f64]>, until: Until) {
    let network = net.network().clone();
    let (first, last) = (&network.areas()[0], network.areas().last().unwrap());
    net.begin(Moment { sample, training: true, ..Moment::default() }).unwrap();
    for (index, values) in input.chunks(first.kind.size()).enumerate() {
        net.clamp(first, index, Some(values));
    }
    net.clamp(last, 0, label);
    net.run(until, None).unwrap();
}

fn learn(net: &mut Simulation) {
    for area in net.network().clone().areas() {
        net.learn(area, std::slice::from_ref(&(0..area.count()))).unwrap();
    }
}

/// The private arrays of an area's first column, after overwriting some.
fn arrays(net: &mut Simulation, area: usize, set: &[(&str, &[f64])]) -> BTreeMap<String, Vec<f64>> {
    let (network, mut found) = (net.network().clone(), BTreeMap::new());
    net.private_weights(&network.areas()[area], 0, &mut |name, mut array| {
        for (_, values) in set.iter().filter(|(wanted, _)| *wanted == name) {
            zip(&mut array, *values).for_each(|(to, from)| *to = *from);
        }
        found.insert(name.to_owned(), array.iter().copied().collect());
    });
    found
}

fn lobes(net: &mut Simulation) -> Rows {
    let arrays = arrays(net, 1, &[]);
    let rows = arrays["directions"].chunks(arrays["directions"].len() / arrays["scales"].len());
    zip(rows, &arrays["scales"])
        .map(|(row, scale)| row.iter().map(|w| w * scale).collect())
        .collect()
}

fn worked_example(down: &str, schedule: Schedule) -> Simulation {
    let hidden = "Lca(units: 4, winners: 2, neighbours: 0, beta: Constant(0.5))";
    let mut net = wire(&under(&model(&chain(3, hidden, down)), schedule, 1e-9), 1);
    let directions = [1., 0., 0., 0., 1., 0., 0.6, 0.8, 0., 0., 0.6, 0.8];
    arrays(
        &mut net,
        1,
        &[("directions", &directions), ("squares", &[1.0; 4]), ("ages", &[1.0; 4])],
    );
    arrays(&mut net, 2, &[("weights", &[3., 0., 4., 0., 0., 4., 3., 0.])]);
    net
}

#[test]
fn the_worked_example_holds_under_every_schedule() {
    for schedule in Schedule::ALL {
        let mut net = worked_example("", schedule);
        show(&mut net, 0, &[2.0, 2.0, 1.0], Some(&[0.0, 1.0]), Until::Settled);
        let hidden = net.network().areas()[1].clone();
        let matches = net.variable(&hidden, 0, "match").unwrap();
        assert_close(&[matches], &[vec![0.666667, 0.666667, 0.933333, 0.666667]], 1e-6);
        assert_close(&beliefs(&net)[1..2], &[vec![0.0, 0.755689, 0.654931, 0.0]], 1e-6);
        learn(&mut net);
        let (second, third) =
            (vec![0.178571, 0.678571, 0.089286], vec![0.454762, 0.554762, 0.077381]);
        assert_close(
            &lobes(&mut net),
            &[vec![1.0, 0.0, 0.0], second, third, vec![0.0, 0.6, 0.8]],
            1e-6,
        );
    }
    let rates = [2.0, 20.0, 110.0, 200.0, 10200.0].map(|age| Amnesia::default().rate(age));
    assert_close(&[rates.into()], &[vec![0.5, 0.05, 0.018182, 0.015, 0.000392]], 1e-6);
}

#[test]
fn a_late_message_never_reaches_another_sample() {
    let (input, unsupervised) = ([2.0, 2.0, 1.0], [0.0, 0.0, 1.0, 0.0]);
    let mut net = worked_example("delay: 6", Schedule::Timed);
    show(&mut net, 0, &input, Some(&[0.0, 1.0]), Until::Ticks(8));
    assert!(beliefs(&net)[1][1] > 0.7, "in time, the label decides");
    show(&mut net, 1, &input, Some(&[0.0, 1.0]), Until::Ticks(4));
    assert_close(&beliefs(&net)[1..2], &[unsupervised.into()], 1e-6);
    show(&mut net, 2, &input, None, Until::Ticks(20));
    assert_close(&beliefs(&net)[1..2], &[unsupervised.into()], 1e-6);
}

/// The algorithm as the paper gives it, in double precision and with no short cut.
struct Dense {
    weights: Rows,
    ages: Vec<f64>,
}

fn rank(potentials: &[f64], count: usize) -> Vec<f64> {
    let mut sorted = potentials.to_vec();
    sorted.sort_by(|a, b| b.total_cmp(a));
    potentials
        .iter()
        .map(|p| ((p - sorted[count]) / (sorted[0] - sorted[count])).max(0.0))
        .collect()
}

impl Dense {
    fn matches(&self, input: &[f64]) -> Vec<f64> {
        self.weights.iter().map(|weights| dot(&unit(weights), input)).collect()
    }

    fn feedback(&self, response: &[f64]) -> Vec<f64> {
        let rows: Rows = self.weights.iter().map(|row| unit(row)).collect();
        let fan_out = |line: usize| rows.iter().map(|row| row[line]).collect::<Vec<_>>();
        (0..rows[0].len()).map(|line| dot(&unit(&fan_out(line)), &unit(response))).collect()
    }

    fn learn(&mut self, shares: &[f64], input: &[f64]) {
        for (unit, share) in shares.iter().enumerate().filter(|(_, share)| **share != 0.0) {
            self.ages[unit] += 1.0;
            let age = self.ages[unit];
            let mu = 2.0 * ((age - 20.0) / 180.0).clamp(0.0, 1.0) + (age - 200.0).max(0.0) / 1e4;
            let rate = (1.0 + mu) / age;
            zip(&mut self.weights[unit], input).for_each(|(w, x)| *w += rate * (share * x - *w));
        }
    }
}

fn draw(sample: u64, length: usize, offset: f64) -> Vec<f64> {
    let value = |line| Key::new(sample).with(line).uniform() + offset;
    (0..length as u64).map(value).map(|value| if value.abs() < 0.3 { 0.0 } else { value }).collect()
}

#[test]
fn the_fast_layer_agrees_with_a_plain_dense_one() {
    const SIDE: usize = 5;
    for (winners, learners, exponent, neighbours, sign_free, sigmoid) in [
        (5, 5, 1.0, 1, false, false),
        (8, 1, 2.0, 0, false, false),
        (2, 3, 1.5, 1, true, false),
        (4, 2, 1.0, 0, false, true),
    ] {
        let hidden = format!(
            "Lca(units: 25, winners: {winners}, learners: {learners}, exponent: {exponent:?},
                 neighbours: {neighbours}, sign_free: {sign_free}, sigmoid: {sigmoid}, beta: Constant(0.8))"
        );
        let mut net = wire(&under(&model(&chain(37, &hidden, "")), Schedule::Sweep, 0.0), 1);
        let mut hidden = Dense { weights: Vec::new(), ages: vec![1.0; 25] };
        let mut motor = Dense { weights: vec![vec![0.0; 25]; 2], ages: vec![0.0; 2] };
        for sample in 0..1500 {
            let input = draw(sample, 37, if sign_free { -0.5 } else { 0.0 });
            let label = (sample % 5 > 0).then(|| one_hot(usize::from(input[0] > input[1]), 2));
            show(&mut net, sample, &input, label.as_deref(), Until::Rounds(1));
            let found = beliefs(&net).swap_remove(1);
            learn(&mut net);

            let input = unit(&input);
            if hidden.weights.len() < 25 {
                assert_eq!(found, [0.0; 25]);
                hidden.weights.push(input);
                continue;
            }
            let matches = hidden.matches(&input);
            let above = motor.feedback(label.as_deref().unwrap_or(&[0.0; 2]));
            let potential =
                |(b, d): (&f64, &f64)| 0.8 * if sign_free { b.abs() } else { *b } + 0.2 * d;
            let mut potentials: Vec<_> = zip(&matches, &above).map(potential).collect();
            if sigmoid {
                let mean = potentials.iter().sum::<f64>() / 25.0;
                let spread = (dot(&potentials, &potentials) / 25.0 - mean * mean).sqrt();
                potentials.iter_mut().for_each(|p| *p = 1.0 / (1.0 + (-*p / spread).exp()));
            }
            let output = unit(
                &rank(&potentials, winners).iter().map(|z| z.powf(exponent)).collect::<Vec<_>>(),
            );
            assert_close(&[found], std::slice::from_ref(&output), 5e-3);

            let mut shares = rank(&potentials, learners);
            let (total, best) =
                (shares.iter().sum::<f64>(), shares.iter().position(|&z| z == 1.0).unwrap());
            for (cell, share) in shares.iter_mut().enumerate() {
                let distance = ((cell / SIDE).abs_diff(best / SIDE) as f64)
                    .hypot((cell % SIDE).abs_diff(best % SIDE) as f64);
                *share = share.max(f64::from(neighbours) * (1.0 - distance / 2.0)) / total;
                *share *= if sign_free { matches[cell] } else { 1.0 };
            }
            hidden.learn(&shares, &input);
            label.inspect(|label| motor.learn(label, &output));
            // Learning amplifies rounding, so the dense version starts afresh now and then.
            if sample % 10 == 0 {
                let weights =
                    arrays(&mut net, 2, &[])["weights"].chunks(25).map(Vec::from).collect();
                for (dense, fast) in [(&mut hidden, lobes(&mut net)), (&mut motor, weights)] {
                    assert_close(&fast, &dense.weights, 2e-4);
                    dense.weights = fast;
                }
            }
        }
        let arrays = arrays(&mut net, 1, &[]);
        assert_eq!(arrays["ages"], hidden.ages);
        for (row, square) in zip(arrays["directions"].chunks(37), &arrays["squares"]) {
            assert!((dot(row, row) / square - 1.0).abs() < 1e-4, "the tracked length has drifted");
        }
    }
}

#[test]
fn a_hidden_layer_feeds_back_the_cosine_with_each_fan_out() {
    let text = r#"(areas: {"in": (column: Input(shape: (1, 9))),
            "low": (column: Lca(units: 20, beta: Constant(0.9))), "high": (column: Lca(units: 18))},
        links: [Vertical(below: "in", above: "low"), Vertical(below: "low", above: "high")])"#;
    let mut net = wire(&model(text), 1);
    for sample in 0..=200 {
        learn(&mut net);
        show(&mut net, sample, &draw(sample, 9, 0.0), None, Until::Rounds(1));
    }
    let weights = arrays(&mut net, 2, &[])["directions"].chunks(20).map(Vec::from).collect();
    let expected = Dense { weights, ages: Vec::new() }.feedback(&beliefs(&net)[2]);
    assert!(expected.iter().any(|&cosine| cosine > 0.1));
    assert_close(&[net.sent(&net.network().areas()[2], 0).unwrap().into()], &[expected], 1e-6);
}

#[test]
fn a_laminar_column_is_an_unsupervised_layer_under_a_supervised_one() {
    let (l4, l23) = ("(units: 16)", "(units: 9, beta: Constant(0.5))");
    let mut paired = wire(&model(&chain(12, &format!("Laminar(l4: {l4}, l23: {l23})"), "")), 1);
    let stack = format!(
        r#"(areas: {{"in": (column: Input(shape: (1, 12))), "L4": (column: Lca{l4}),
                    "L23": (column: Lca{l23}), "motor": (column: Readout(units: 2))}},
            links: [Vertical(below: "in", above: "L4"), Vertical(below: "L4", above: "L23"),
                    Vertical(below: "L23", above: "motor")])"#
    );
    let mut stack = wire(&model(&stack), 1);
    for sample in 0..300 {
        for net in [&mut paired, &mut stack] {
            show(
                net,
                sample,
                &draw(sample, 12, 0.0),
                Some(&one_hot(sample as usize % 2, 2)),
                Until::Rounds(1),
            );
            learn(net);
        }
    }
    assert!(arrays(&mut stack, 2, &[])["ages"][0] > 10.0);
    assert_eq!(
        arrays(&mut paired, 1, &[])["l23_directions"],
        arrays(&mut stack, 2, &[])["directions"]
    );
}

#[test]
fn another_area_can_excite_or_inhibit_a_neuron() {
    let links = [
        r#"Vertical(below: "hidden", above: "cue", flow: Down, gain: GAIN)"#,
        r#"Lateral(from: "cue", to: "hidden", gain: GAIN)"#,
    ];
    for link in links {
        for (gain, cued, winner) in [("1", 2, 2), ("-1", 0, 1), ("-1", 2, 0)] {
            let text = format!(
                r#"(areas: {{"in": (column: Input(shape: (1, 3))),
                            "hidden": (column: Lca(units: 3, winners: 1, beta: Constant(0.5))),
                            "cue": (column: Input(shape: (1, 3)))}},
                    links: [Vertical(below: "in", above: "hidden"), {}])"#,
                link.replace("GAIN", gain)
            );
            let mut net = wire(&model(&text), 1);
            for sample in 0..3 {
                show(&mut net, sample, &one_hot(sample as usize, 3), None, Until::Settled);
                learn(&mut net);
            }
            show(&mut net, 3, &[3.0, 2.0, 1.0], Some(&one_hot(cued, 3)), Until::Settled);
            assert_eq!(beliefs(&net)[1], one_hot(winner, 3), "{text}");
        }
    }
}

#[test]
fn a_column_inhibits_a_weaker_neighbour() {
    let text = r#"(areas: {"in": (grid: (1, 2), column: Input(shape: (1, 2))),
            "V1": (grid: (1, 2), column: Lca(units: 2, strength: Match)), "rest": (column: Input())},
        links: [Vertical(below: "in", above: "V1", field: OneToOne), Lateral(within: "V1", gain: -0.9)])"#;
    let mut net = wire(&under(&model(text), Schedule::Sync, 1e-9), 1);
    for (sample, input) in zip(0.., [[1., 0., 1., 0.], [0., 1., 0., 1.], [1., 0., 3., 4.]]) {
        learn(&mut net);
        show(&mut net, sample, &input, None, Until::Settled);
    }
    assert_close(&beliefs(&net)[2..4], &[vec![1.0, 0.0], vec![0.0, 0.0]], 1e-6);
}

#[test]
fn local_fields_learn_the_same_bits_on_any_shards_and_after_saving() {
    for (shared, schedule) in
        [(true, Schedule::Sync), (false, Schedule::Sync), (true, Schedule::Timed)]
    {
        let text = format!(
            r#"(areas: {{"in": (grid: 7, column: Input()),
                "V1": (grid: 7, column: Lca(units: 20, centre: true, strength: Match, beta: Constant(0.9))),
                "pool": (grid: 3, column: Pool(units: 20)), "motor": (column: Readout(units: 2, rule: Delta, rate: Constant(0.5)))}},
            links: [Vertical(below: "in", above: "V1", field: Window(size: 3, padding: 1), shared: {shared}),
                    Lateral(within: "V1", field: Radius(1)),
                    Vertical(below: "V1", above: "pool", field: Window(size: 3, stride: 2)),
                    Vertical(below: "pool", above: "motor")])"#
        );
        let [one, three] = [1, 3].map(|shards| {
            let mut net = wire(&under(&model(&text), schedule, 1e-6), shards);
            for sample in 0..40 {
                let label = one_hot(sample as usize % 2, 2);
                show(&mut net, sample, &draw(sample, 49, 0.0), Some(&label), Until::Ticks(5));
                learn(&mut net);
                for area in net.network().clone().areas().iter().filter(|_| shards == 3) {
                    net.shared_weights(area, &mut |_, _| {});
                    net.private_weights(area, 0, &mut |_, _| {});
                }
            }
            show(&mut net, 40, &draw(40, 49, 0.0), None, Until::Ticks(5));
            beliefs(&net)
        });
        assert!(one.last().unwrap().iter().all(|&response| response > 0.1), "{:?}", one.last());
        assert_eq!(one, three);
    }
}

#[test]
fn a_pool_is_the_root_of_the_sum() {
    let text = r#"(areas: {"in": (grid: (1, 2), column: Input(shape: (1, 2))), "pool": (column: Pool(units: 2))},
        links: [Vertical(below: "in", above: "pool")])"#;
    let mut net = wire(&model(text), 1);
    show(&mut net, 0, &[1.0, 7.0, 3.0, 2.0], None, Until::Settled);
    assert_eq!(beliefs(&net)[2], [2.0, 3.0]);
}

#[test]
fn each_read_out_rule_learns_its_taught_task_alone() {
    for (rule, weights) in [
        ("Hebb", [0.6, 0.8, 0.0, 0.0]),
        ("Margin", [0.3, 0.4, -0.3, -0.4]),
        ("Delta", [0.3, 0.4, 0.0, 0.0]),
        ("Mean", [1.0, 1.0, 0.0, 0.0]),
    ] {
        let text = format!(
            r#"(areas: {{"in": (column: Input(shape: (1, 2))),
                "motor": (column: Readout(units: 4, tasks: [2, 2], rule: {rule}, rate: Constant(0.5)))}},
            links: [Vertical(below: "in", above: "motor")])"#
        );
        let mut net = wire(&model(&text), 1);
        arrays(&mut net, 1, &[("weights", &[0.6, 0.8, 0.6, 0.8])]);
        show(&mut net, 0, &[3.0, 4.0], Some(&[0.0, 0.0, 1.0, 0.0]), Until::Settled);
        assert!(beliefs(&net)[1][0] > 0.7, "the free task responds");
        learn(&mut net);
        let expected = [&[0.6, 0.8, 0.6, 0.8][..], &weights].concat();
        assert_close(&[arrays(&mut net, 1, &[])["weights"].clone()], &[expected], 1e-6);
    }
}

#[test]
fn faulty_models_are_refused_by_name() {
    for (hidden, cause) in [
        ("Lca(units: 1)", "units"),
        ("Lca(units: 9, winners: 9)", "winners"),
        ("Lca(beta: Constant(2))", "beta"),
        ("Lca(exponent: NaN)", "exponent"),
        ("Lca(amnesia: (t2: 5))", "amnesia.t2"),
        ("Laminar(l4: (beta: Constant(0.5)), l23: ())", "l4.beta"),
        ("Pool(units: 4)", "must be 3"),
        ("Readout(units: 3, tasks: [1, 1])", "add up to 3"),
        ("Besom(units: 3)", "probabilities"),
    ] {
        let error =
            Network::new(model(&chain(3, hidden, "")), &isocortex_columns::registry()).unwrap_err();
        assert!(error.to_string().contains(cause), "{hidden}: {error}");
    }
}
