//! `isocortex convert`.

use isocortex::{
    ModelFile,
    formats::to_ron,
    model::{Lateral, Link, Wire},
};
use serde_json::Value;

use crate::{
    faults::{MARKOV, load},
    reference::{bif, stems},
    run::HIERARCHY,
    support::{SPRINKLER, Sandbox, data, distance},
};

fn beliefs(sandbox: &Sandbox, model: &str, options: &str) -> Value {
    sandbox.run_with(&format!("run --json {options}"), &[model]).json()["beliefs"].take()
}

/// Converts `model` to each of `chain` in turn, and requires the same beliefs of each file, by name
/// until a format loses the names.
#[track_caller]
fn survives(sandbox: &Sandbox, model: &str, chain: &[&str], options: &str) {
    let numbers = |beliefs: &Value| -> Vec<f64> {
        let columns = beliefs.as_object().unwrap().values();
        columns
            .flat_map(|belief| belief.as_object().unwrap().values())
            .map(|p| p.as_f64().unwrap())
            .collect()
    };
    let expected = beliefs(sandbox, model, options);
    let (mut from, mut named) = (model, true);
    for to in chain {
        sandbox.run_with("convert", &[from, to]).exits(0);
        let found = beliefs(sandbox, to, options);
        named &= !to.contains(".uai");
        assert!(!named || distance(&found, &expected) < 1e-9, "{model} as {to}");
        let (found, expected) = (numbers(&found), numbers(&expected));
        assert_eq!(found.len(), expected.len());
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9), "{model} as {to}");
        from = to;
    }
}

#[test]
fn a_bayesian_network_survives_every_format_with_its_names() {
    let model = r#"(nodes: {
        "wet grass": (states: ["a, b", "é/è", "x // y"], given: ["régen/h", "table"],
                      p: [[0.1, 0.2, 0.7], [0.3, 0.3, 0.4], [1e-30, 0, 1], [0.5, 0.25, 0.25]]),
        "régen/h": (states: [">=7.5", "(0; 5]"], p: [[0.3, 0.7]], bias: [2, 1]),
        "table": (states: ["default", "{|}"]),
        "gate": (given: ["table", "régen/h"], noisy_or: (leak: 0.1, strengths: [[0, 0.5], [0.2, 0.9]])),
    })"#;
    let sandbox = Sandbox::with("m.ron", model);
    sandbox.write("e.evid", "2 0 1 3 1");
    let chain = ["a.bif", "b.ron.gz", "c.BIF.gz", "d.uai", "e.bif", "f.ron"];
    survives(&sandbox, "m.ron", &chain, "--evidence e.evid --tolerance 1e-13");
    assert!(sandbox.read("d.uai").starts_with("BAYES"));
}

#[test]
fn a_markov_network_survives_ron_and_uai() {
    let sandbox = Sandbox::with("m.uai", MARKOV);
    survives(&sandbox, "m.uai", &["a.ron", "b.uai", "c.ron"], "--tolerance 1e-13");
    let sheet = r#"(areas: {"a": (grid: (2, 3), column: Bayes(random_field: 0.5)),
                            "b": (column: Besom(units: 3))},
        links: [Lateral(within: "a", field: Radius(1), coupling: SpinGlass(0.5)),
                Vertical(below: "a", above: "b")])"#;
    sandbox.write("sheet.ron", sheet);
    survives(&sandbox, "sheet.ron", &["a.ron", "b.uai", "c.ron"], "--tolerance 1e-13");
}

#[test]
fn uai_tables_mean_what_the_format_says() {
    // The last variable of a scope varies fastest, whichever owns the table.
    let weight = |x: [usize; 3]| {
        let triple = [1., 2., 3., 4., 5., 6., 0., 8., 9., 1., 2., 0.5][x[2] * 6 + x[0] * 3 + x[1]];
        [1., 3.][x[0]] * (1 + x[0] * 3 + x[1]) as f64 * triple
    };
    // As BAYES it has unnormalised rows, and is the same network.
    for text in [MARKOV, &MARKOV.replace("MARKOV", "BAYES # of sorts")] {
        let graph = load(text, isocortex::Format::Uai).unwrap().factor_graph().unwrap();
        for x in (0..12).map(|index| [index / 6, index / 2 % 3, index % 2]) {
            assert!((graph.log_weight(&x).exp() - weight(x)).abs() < 1e-9, "{x:?}");
        }
    }
}

#[test]
fn uai_tables_that_only_look_alike_stay_apart() {
    let text = "MARKOV 2 2 3 5 1 0 1 0 1 0 2 0 1 2 1 0  2 1 2\n2 1 2\n2 1 25\n6 1 2 3 4 5 6\n6 1 2 3 4 5 6\n";
    let graph = load(text, isocortex::Format::Uai).unwrap().factor_graph().unwrap();
    let ratio = (graph.log_weight(&[1, 1]) - graph.log_weight(&[0, 0])).exp();
    assert!((ratio - 2.0 * 2.0 * 25.0 * 5.0 * 4.0).abs() < 1e-6, "{ratio}");
}

#[test]
fn written_ron_is_tidy_and_loads_as_the_same_model() {
    let sandbox = Sandbox::with("m.ron", HIERARCHY);
    sandbox.run("convert m.ron out.ron").exits(0);
    let text = sandbox.read("out.ron");
    assert!(
        text.contains("\n        \"V2\": (grid: (7, 7), column: Besom(units: 32)),\n"),
        "{text}"
    );
    assert!(text.lines().all(|line| line.len() <= 100));
    let read = |name| ModelFile::read(sandbox.path(name)).unwrap().model;
    assert_eq!(read("out.ron"), read("m.ron"));
}

#[test]
fn what_a_format_cannot_hold_is_refused_and_nothing_is_lost() {
    let sandbox = Sandbox::with("m.ron", SPRINKLER);
    sandbox.write("out.bif", "earlier");
    for (change, cause) in [
        (r#"links=[Lateral(between: ("S", "R"))]"#, "table over `S`, `R`"),
        (r#"links=[Lateral(from: "S", to: "R")]"#, "S → R is one-way"),
        (r#"stimuli=[(on: "W", show: State("yes"))]"#, "cannot hold `stimuli`"),
        ("nodes.W.bias=[1, 2]", "bias of `W`"),
        (r#"nodes.W.states=["5\"", "6"]"#, "cannot hold the name"),
    ] {
        sandbox.run_with("convert m.ron out.bif --set", &[change]).exits(1).says(&[cause]);
    }
    assert_eq!(sandbox.read("out.bif"), "earlier");
    sandbox.run("convert m.ron ./m.ron").exits(2).says(&["overwrite"]);
    sandbox.run("convert m.ron out.xml").exits(2).says(&["`.bif`"]);
    sandbox.run("convert m.ron none/out.bif").exits(1).says(&["none/out.bif", "cannot write"]);
}

#[test]
fn a_list_of_edges_becomes_a_model() {
    let edges = "Tracing, 1991\nSource;Target;Distance\nV1;V2;4,0\nV2;V1;8\nV1;MT;0,5\nMT;MT;1\n";
    let sandbox = Sandbox::with("e.csv", edges);
    sandbox.write("l.csv", "area,level\nMT,5\nV1,1\n");
    let ran = sandbox.run("convert e.csv m.ron --levels l.csv --per-tick 2").exits(0);
    ran.says(&["to itself are left out: 1", "rounded"]);
    let model = ModelFile::read(sandbox.path("m.ron")).unwrap().model;
    let levels: Vec<_> = model.areas.iter().map(|(name, area)| (&**name, area.level)).collect();
    assert_eq!(levels, [("V1", Some(1)), ("V2", None), ("MT", Some(5))]);
    let wire = |delay| Wire { delay, ..Wire::default() };
    let between = Some(("V1".into(), "V2".into()));
    let links = [
        Lateral { between, wire: wire(2), back: Some(wire(4)), ..Lateral::default() },
        Lateral { from: Some("V1".into()), to: Some("MT".into()), ..Lateral::default() },
    ];
    assert_eq!(model.links, links.map(Link::Lateral), "{}", to_ron(&model));

    for (text, place, cause) in [
        ("V1,V2\nV2,V1\n", "e.csv:1:1", "header"),
        ("from,to\nV1,V2\nV1,V2\n", "e.csv:3:1", "twice"),
        ("from,to\nV1\n", "e.csv:2:3", "missing"),
        ("from,to,delay\nV1,V2,-1\n", "e.csv:2:7", "0 to 10000"),
        ("from,to\nV1,MTd\n", "l.csv:2:1", "did you mean `MTd`"),
    ] {
        sandbox.write("e.csv", text);
        sandbox.run("convert e.csv m.ron --levels l.csv").exits(1).says(&[place, cause]);
    }
}

#[test]
#[ignore = "needs ISOCORTEX_DATA"]
fn every_real_network_survives_conversion() {
    let sandbox = Sandbox::new();
    for network in stems("networks/bif", ".bif.gz") {
        survives(
            &sandbox,
            &bif(&network),
            &["a.ron", "b.bif", "c.uai", "d.bif"],
            "--tolerance 1e-12",
        );
    }
    for network in stems("networks/uai", ".uai") {
        let model = data(&format!("networks/uai/{network}.uai"));
        sandbox.write("e.evid", std::fs::read(format!("{model}.evid")).unwrap());
        // Several do not converge, so they are compared after a fixed number of rounds.
        let options = "--evidence e.evid --schedule sync --max-rounds 10";
        survives(&sandbox, &model, &["a.ron", "b.uai"], options);
    }
}

#[test]
#[ignore = "needs ISOCORTEX_DATA"]
fn the_macaque_keeps_every_edge() {
    let sandbox = Sandbox::new();
    let [edges, levels] =
        ["edges", "levels"].map(|name| data(&format!("data/anatomy/macaque-{name}.csv")));
    sandbox.run_with("convert", &[&edges, "m.ron", "--levels", &levels]).exits(0);
    let network = isocortex::load(sandbox.path("m.ron")).unwrap();
    assert_eq!((network.columns(), network.lanes().count()), (32, 315));
    sandbox.run("run m.ron --schedule timed --observe V1=yes").exits(0);
}
