//! `run --exact`, against enumeration and the answers of other programs.

use std::time::Instant;

use isocortex::{
    analysis::exact::{DEFAULT_MEMORY, Joint, Refusal},
    factor::{Factor, FactorGraph, Form},
    kernels::Key,
    model::Table,
};

use crate::{
    reference::{bif, cases, stems},
    support::{SPRINKLER, Sandbox, assert_near, data, distance, repository},
};

/// Up to nine columns with every form of factor, some zeros, and hard and soft evidence.
fn random_joint(seed: u64) -> Joint {
    let mut random = Key::new(seed).stream();
    let mut draw = || random.draw();
    let states: Vec<_> = (0..3 + draw().below(7)).map(|_| 1 + draw().below(5)).collect();
    let table = |key: Key, rows: usize, width: usize| {
        let entry = |at: usize| (key.with(at as u64).uniform() - 0.15).max(0.0);
        Table::new(width, (0..rows * width).map(entry).collect())
    };
    let mut factors = Vec::new();
    for (owner, &width) in states.iter().enumerate() {
        let (form, chance) = (draw().below(3), draw().uniform() * 1.5);
        let mut scope: Vec<_> = (0..owner).filter(|_| draw().uniform() < chance).collect();
        let sizes = scope.iter().map(|&parent| states[parent]);
        let form = match form {
            0 if !scope.is_empty() => {
                Form::LinearSum(sizes.map(|rows| table(draw(), rows, width)).collect())
            }
            1 if width == 2 => Form::NoisyOr {
                leak: 0.1,
                strengths: sizes.map(|rows| table(draw(), rows, 1).entries().to_vec()).collect(),
            },
            _ => Form::Table(table(draw(), sizes.product(), width)),
        };
        scope.push(owner);
        factors.push(Factor { scope, conditional: false, form });
    }
    let evidence = states.iter().map(|&count| match (draw().below(8), draw().below(count)) {
        (0, state) => Some((0..count).map(|other| f64::from(other == state)).collect()),
        (1, _) => Some(table(draw(), 1, count).entries().to_vec()),
        _ => None,
    });
    Joint { evidence: evidence.collect(), graph: FactorGraph { states, factors } }
}

fn weight(joint: &Joint, states: &[usize]) -> f64 {
    let graph = &joint.graph;
    let factors = graph.factors.iter().map(|f| graph.value(f, |place| states[f.scope[place]]));
    let evidence = joint.evidence.iter().zip(states).filter_map(|(e, &s)| Some(e.as_ref()?[s]));
    factors.chain(evidence).product()
}

#[test]
fn marginals_and_explanations_match_enumeration() {
    let mut possible = 0;
    for seed in 0..300 {
        let joint = random_joint(seed);
        let counts = &joint.graph.states;
        let mut sums: Vec<_> = counts.iter().map(|&count| vec![0.0; count]).collect();
        let (mut total, mut best, mut states) = (0.0, 0.0_f64, counts.clone());
        for mut combination in 0..counts.iter().product() {
            for (state, count) in states.iter_mut().zip(counts) {
                (*state, combination) = (combination % count, combination / count);
            }
            let weight = weight(&joint, &states);
            (total, best) = (total + weight, best.max(weight));
            sums.iter_mut().zip(&states).for_each(|(sums, &state)| sums[state] += weight);
        }
        let found = (joint.marginals(DEFAULT_MEMORY), joint.most_probable(DEFAULT_MEMORY));
        if total == 0.0 {
            assert_eq!(found, (Err(Refusal::Impossible), Err(Refusal::Impossible)), "{seed}");
            continue;
        }
        let (marginals, explanation) = (found.0.unwrap(), found.1.unwrap());
        let mut pairs = marginals.beliefs.iter().flatten().zip(sums.iter().flatten());
        assert!(pairs.all(|(found, sum)| (found - sum / total).abs() < 1e-12), "{seed}");
        assert!((marginals.log_weight - total.ln()).abs() < 1e-10, "{seed}");
        assert!((weight(&joint, &explanation.states) / best - 1.0).abs() < 1e-10, "{seed}");
        assert!((explanation.log_weight - best.ln()).abs() < 1e-10, "{seed}");
        possible += 1;
    }
    assert!((150..300).contains(&possible), "{possible}");
}

#[test]
fn a_lead_of_a_thousand_decades_can_be_lost_again() {
    let model = r#"Network(
        nodes: {"cause": (p: [[0.5, 0.5]])},
        areas: {
            "for": (grid: (1, 1000), column: Bayes(p: [[0.9, 0.1], [0.1, 0.9]])),
            "against": (grid: (1, 999), column: Bayes(p: [[0.9, 0.1], [0.1, 0.9]])),
        },
        links: [Vertical(below: "for", above: "cause"), Vertical(below: "against", above: "cause")],
    )"#;
    let line = "run m.ron --exact --json --observe for=yes --observe against=no";
    let json = Sandbox::with("m.ron", model).run(line).exits(0).json();
    assert_near(&json["exact"]["cause"]["yes"], 0.9, 1e-9);
    assert_near(&json["exact_log_weight"], 999.0 * 0.09_f64.ln() + 0.5_f64.ln(), 1e-7);
}

#[test]
fn a_column_with_hundreds_of_parents_is_not_expanded() {
    for child in ["Besom(units: 2)", "Bayes(noisy_or: (leak: 0.01))"] {
        let model = format!(
            r#"Network(
                areas: {{
                    "u": (grid: 20, column: Besom(units: 3, prior_concentration: 1)),
                    "x": (column: {child}),
                }},
                links: [Vertical(below: "x", above: "u")],
                stimuli: [(on: "x", show: Likelihood([1, 0.2]))],
            )"#
        );
        // Belief propagation is exact on this tree.
        let line = "run m.ron --exact --json --tolerance 1e-13";
        let json = Sandbox::with("m.ron", model).run(line).exits(0).json();
        assert!(distance(&json["exact"], &json["beliefs"]) < 1e-9);
    }
}

#[test]
fn each_cause_of_error_is_told_apart() {
    let model = |rule: &str| {
        let area =
            |name, prior| format!(r#""{name}": (column: Besom(rule: {rule}, prior: {prior}))"#);
        let link = |above, below, table| {
            format!(r#"Vertical(below: "{below}", above: "{above}", weights: Table({table}))"#)
        };
        let areas = [("U1", "[0.6, 0.4]"), ("U2", "None"), ("Y1", "None"), ("Y2", "None")];
        let links = [
            link("U1", "Y1", "[[0.9, 0.1], [0.2, 0.8]]"),
            link("U2", "Y1", "[[0.7, 0.3], [0.4, 0.6]]"),
            link("U1", "Y2", "[[0.6, 0.4], [0.1, 0.9]]"),
            link("U2", "Y2", "[[0.8, 0.2], [0.3, 0.7]]"),
        ];
        let areas = areas.map(|(name, prior)| area(name, prior)).join(",");
        Sandbox::with("m.ron", format!("Network(areas: {{{areas}}}, links: [{}])", links.join(",")))
    };
    let line = "run m.ron --exact --json --observe Y1=1 --observe Y2=0";
    let json = model("Ichisugi").run(&format!("{line} --max-rounds 3")).exits(3).json();
    assert_near(&json["exact"]["U1"]["yes"], 0.464768, 1e-6);
    assert_near(&json["error"]["rule"]["worst"], 0.464258 - 0.439158, 2e-6);
    assert_near(&json["error"]["loops"]["worst"], 0.451274 - 0.450569, 2e-6);
    let gaps = [("U1", 0.439158), ("U2", 0.473517)]
        .map(|(name, end)| (json["beliefs"][name]["yes"].as_f64().unwrap() - end).abs());
    assert_near(&json["error"]["stopping"]["mean"], (gaps[0] + gaps[1]) / 2.0, 2e-6);

    let json = model("Pearl").run(line).exits(0).json();
    assert_near(&json["error"]["rule"]["worst"], 0.0, 0.0);
    assert_near(&json["error"]["stopping"]["worst"], 0.0, 1e-6);
}

#[test]
fn the_explanation_comes_from_the_tree_too() {
    let line = "run m.ron --exact --mpe --json --observe W=yes";
    let json = Sandbox::with("m.ron", SPRINKLER).run(line).exits(0).json();
    assert_eq!((&json["mpe"]["S"], &json["mpe_method"]), (&"yes".into(), &"junction tree".into()));
    assert_near(&json["mpe_log_probability"], (0.2 * 0.98 * 0.7 * 0.9_f64).ln(), 1e-12);
}

#[test]
fn what_has_no_exact_answer_is_refused_with_the_cause() {
    let sandbox = Sandbox::with("m.ron", SPRINKLER);
    let ising = repository("examples/studies/ising.ron");
    let refusal = sandbox.run_with("run --exact", &[&ising]).exits(1).says(&["would need", "GiB"]);
    // On a small machine the limit is the memory that is free.
    if isocortex::available_memory().is_none_or(|bytes| bytes > 5 << 30) {
        refusal.says(&["4.0 GiB"]);
    }
    sandbox.run("run m.ron --exact --exact-memory 10").exits(1).says(&["limit is 10 B"]);
    sandbox.run("run m.ron --exact --set lesions=[(of:TopDown)]").exits(1).says(&["lesion"]);
    sandbox.run("run m.ron --exact --exact-memory lots").exits(2);
}

#[test]
fn a_contradiction_that_messages_miss_is_found() {
    // No three spins can all differ, but each pair can.
    let model = r#"Network(
        areas: {"s": (grid: (1, 3), column: Bayes)},
        links: [Lateral(within: "s", coupling: Table([[0, 1], [1, 0]]))],
    )"#;
    let sandbox = Sandbox::with("m.ron", model);
    sandbox.run("run m.ron").exits(0);
    assert_eq!(sandbox.run("run m.ron --exact --json").exits(1).json()["verdict"], "impossible");
}

#[test]
#[ignore = "needs ISOCORTEX_DATA"]
fn marginals_match_the_references() {
    let (sandbox, mut worst) = (Sandbox::new(), 0.0_f64);
    for network in stems("networks/reference", ".json.gz") {
        for case in cases(&network) {
            sandbox.write("e.json", case["evidence"].to_string());
            let line = "run --json --exact --max-rounds 300 --evidence e.json";
            let json = sandbox.run_with(line, &[&bif(&network)]).json();
            if case["exact"].is_object() {
                let error = distance(&json["exact"], &case["exact"]);
                assert!(error < 1e-6, "{network}/{}: {error}", case["name"]);
                worst = worst.max(error);
            } else {
                println!("{network}/{} has no reference", case["name"]);
            }
        }
    }
    println!("all within {worst:.1e}");
}

#[test]
#[ignore = "needs ISOCORTEX_DATA"]
fn marginals_match_the_uai_competition() {
    let run = |name: &str| {
        let model = data(&format!("networks/uai/{name}.uai"));
        let line = "run --json --exact --max-rounds 100 --evidence";
        Sandbox::new().run_with(line, &[&format!("{model}.evid"), &model])
    };
    for name in ["Grids_11", "Grids_12", "DBN_11", "Pedigree_11", "Promedus_11"] {
        let text = std::fs::read_to_string(data(&format!("networks/uai/{name}.uai.MAR"))).unwrap();
        let mut numbers = text.split_whitespace().skip(2).map(|word| word.parse::<f64>().unwrap());
        let mut worst = 0.0_f64;
        for belief in run(name).json()["exact"].as_object().unwrap().values() {
            let belief = belief.as_object().unwrap();
            assert_eq!(numbers.next(), Some(belief.len() as f64));
            let gaps = belief.values().map(|p| p.as_f64().unwrap() - numbers.next().unwrap());
            worst = gaps.map(f64::abs).fold(worst, f64::max);
        }
        assert!(worst < 1e-4 && numbers.next().is_none(), "{name}: {worst}");
        println!("{name}: within {worst:.1e}");
    }
    let start = Instant::now();
    let refused = run("linkage_11").exits(1).says(&["would need", "4.0 GiB"]);
    println!("{} after {:?}", refused.stderr, start.elapsed());
}
