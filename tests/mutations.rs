//! Every reader, fed damaged files: it gives an error or a sound result, and never panics.

use isocortex::{
    Format, ModelFile, Override,
    formats::{
        edges::{EdgeOptions, read_edges},
        evidence::EvidenceFile,
        files::Source,
        to_ron,
    },
};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use crate::{
    faults::{MARKOV, load},
    support::{SPRINKLER, Sandbox},
};

const AREAS: &str = r##"#![enable(implicit_some)]
Network(
    areas: {"a": (grid: (2, 4), column: Besom(units: 2)), r#"b"#: (grid: (1, 2), column: Bayes)},
    links: [Vertical(below: "a", above: "b", field: Window(size: 2, stride: 2), up: (delay: 2)),
            /* c */ Lateral(within: "a", field: Radius(1.5), coupling: Table([[2, 1], [1, 2]]))],
    stimuli: [(on: "a", show: Picture([".#?1", "0.#?"]), noise: 0.1)],
    run: (schedule: Timed, max_rounds: 50),
)"##;

const SCRAPS: [&str; 30] = [
    "",
    " ",
    "\n",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ",",
    ";",
    ":",
    "\"",
    "'",
    "\\",
    "/*",
    "//",
    "#",
    "=",
    ".",
    "-",
    "0",
    "1",
    "9",
    "é",
    "e99",
    "NaN",
    "r#",
    "18446744073709551615",
    "\u{2028}",
];

/// `text` with a few characters replaced, parts repeated or cut, or the end missing.
fn mutated(text: &'static str) -> impl Strategy<Value = String> {
    let edit = (any::<Index>(), 0..4_usize, 0..SCRAPS.len() + 4);
    prop::collection::vec(edit, 1..4).prop_map(move |edits| {
        let mut text = text.to_owned();
        for (at, length, kind) in edits {
            let start = text.floor_char_boundary(at.index(text.len() + 1));
            match SCRAPS.get(kind) {
                Some(scrap) => {
                    text.replace_range(start..text.floor_char_boundary(start + length), scrap)
                }
                None if kind == SCRAPS.len() => text.truncate(start),
                None => text.extend_from_within(start..text.floor_char_boundary(start + 20)),
            }
        }
        text
    })
}

fn survives(text: &str, format: Format) {
    match load(text, format) {
        Err(error) => assert!(error.render(false).contains("--> m"), "{error}"),
        Ok(mut simulation) => {
            simulation.settle().unwrap();
            let network = simulation.network();
            let mut beliefs = network.areas().iter().flat_map(|area| simulation.beliefs(area));
            assert!(beliefs.all(f64::is_finite));
            let again = ModelFile::parse(Source::new("m", to_ron(network.model())), Format::Ron);
            assert_eq!(to_ron(&again.unwrap().model), to_ron(network.model()));
        }
    }
}

fn evidence_survives(name: &str, text: &str) {
    let network = isocortex::parse(SPRINKLER).unwrap();
    let sandbox = Sandbox::with(name, text);
    let stimuli = match EvidenceFile::read(&sandbox.path(name), &network) {
        Err(error) => return assert!(error.line().is_some() && error.render(false).contains(name)),
        Ok(EvidenceFile::One(stimuli)) => stimuli,
        Ok(EvidenceFile::Many(cases)) => {
            cases.iter(&network).unwrap().flat_map(|case| case.unwrap().stimuli).collect()
        }
    };
    assert!(stimuli.iter().all(|stimulus| network.evidence(stimulus).is_ok()));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn ron(nodes in mutated(SPRINKLER), areas in mutated(AREAS)) {
        survives(&nodes, Format::Ron);
        survives(&areas, Format::Ron);
    }

    #[test]
    fn bif(
        plain in mutated(include_str!("fixtures/dialects/default-row.bif")),
        quoted in mutated(include_str!("fixtures/dialects/quoted-with-comments.bif")),
    ) {
        survives(&plain, Format::Bif);
        survives(&quoted, Format::Bif);
    }

    #[test]
    fn uai(markov in mutated(MARKOV), bayes in mutated("BAYES 2 2 2 2 1 0 2 0 1 2 .5 .5 4 1 0 .2 .8")) {
        survives(&markov, Format::Uai);
        survives(&bayes, Format::Uai);
    }

    #[test]
    fn evidence(
        json in mutated(r#"{"W": "yes", "C": [0.2, 0.8], "S": null}"#),
        evid in mutated("2\n1 3 1\n2 0 0 2 1\n"),
        csv in mutated("case,W,C\na,yes,\"0.2,0.8\"\nb,?,no\n"),
    ) {
        evidence_survives("e.json", &json);
        evidence_survives("e.evid", &evid);
        evidence_survives("e.csv", &csv);
    }

    #[test]
    fn edges(text in mutated("source,target,delay\nV1,V2,2\nV2,V1,3.5\n\"V2\",MT,1\n")) {
        match read_edges(&Source::new("m", text), &EdgeOptions::default(), drop) {
            Ok(model) => prop_assert!(load(&to_ron(&model), Format::Ron).is_ok()),
            Err(error) => prop_assert!(error.render(false).contains("--> m:")),
        }
    }

    #[test]
    fn overrides(text in prop_oneof![
        mutated("areas.a.units=3"),
        mutated("links[1].coupling.0.1=3"),
        mutated("stimuli.0.show=State(\"1\")"),
    ]) {
        let mut file = ModelFile::parse(Source::new("m", AREAS), Format::Ron).unwrap();
        let before = file.model.clone();
        if let Ok(change) = text.parse::<Override>() {
            match file.set(&change, &isocortex::registry()) {
                Ok(()) => survives(&to_ron(&file.model), Format::Ron),
                Err(_) => prop_assert_eq!(file.model, before),
            }
        }
    }
}
