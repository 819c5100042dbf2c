//! Bad input gets an error that names the place and the cause.

use isocortex::{
    Error, Format, ModelFile,
    formats::files::{MAX_TEXT_BYTES, Source, read_bytes, write_atomically},
};

use crate::{
    run::HIERARCHY,
    support::{SPRINKLER, Sandbox},
};

pub const GREENHOUSE: &str = include_str!("fixtures/dialects/plain.bif");
pub const MARKOV: &str = "MARKOV\n3\n2 3 2\n3\n1 0\n2 0 1\n3 2 0 1\n\n2\n1 3\n\n6\n1 2 3\n4 5 6\n\n\
                          12\n1 2 3 4 5 6\n0 8 9 1 2 0.5\n";

/// Reads, checks and wires a text.
pub fn load(text: &str, format: Format) -> Result<isocortex::Simulation, Error> {
    let file = ModelFile::parse(Source::new("m", text), format)?;
    let resources = isocortex::Resources { memory_limit: Some(1 << 26), ..Default::default() };
    isocortex::Simulation::new(file.network(&isocortex::registry())?, &resources)
        .map_err(|error| isocortex::explain(&file.origin, error))
}

/// Requires that `text`, with each `old` made `new`, is refused at `place` for `cause`.
#[track_caller]
fn refuses(text: &str, format: Format, edits: &[(&str, &str, &str, &str)]) {
    let mut wrong = Vec::new();
    for (old, new, place, cause) in edits {
        assert!(text.contains(old), "{old}");
        let error = load(&text.replacen(old, new, 1), format).err().map(|error| error.to_string());
        let error = error.unwrap_or_default();
        if !error.starts_with(&format!("m:{place}:")) || !error.contains(cause) {
            wrong.push(format!("{new}: {error}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn faults_in_nodes_are_placed() {
    let edits = [
        ("given: [\"R\"]", "gven: [\"R\"]", "5:15", "did you mean `given`"),
        ("[\"S\", \"R\"]", "[\"S\", \"r\"]", "6:28", "did you mean `R`"),
        ("[0.1, 0.9]", "[-0.1, 1.1]", "8:14", "not negative"),
        ("[0.1, 0.9]", "[0.1, NaN]", "8:19", "finite"),
        ("[0.1, 0.9]", "[1e999, 0.9]", "8:14", "finite"),
        ("[0.1, 0.9]", "[0.3, 0.9]", "8:13", "sum to 1.2"),
        ("[0.1, 0.9],", "", "6:37", "needs 4 rows"),
        ("[0.1, 0.9]", "[0.1, 0.8, 0.1]", "8", "this row has 3"),
        ("\"R\": (p", "\"S\": (p", "4", "`S` is defined twice"),
        ("\"R\": (p: [[", "\"R\": (given: [\"C\"], p: [[1, 0], [", "5", "cycle"),
        ("\"S\": (", "\"é\": (states: 99999999999, ", "3:23", "states"),
        ("    },\n)", "", "9", "ends too soon"),
        ("0.98, 0.02", "0.98 0.02", "4", "comma"),
    ];
    refuses(SPRINKLER, Format::Ron, &edits);
}

#[test]
fn faults_in_areas_and_links_are_placed() {
    let edits = [
        ("Besom(units: 16)", "Besm(units: 16)", "4:44", "did you mean `Besom`"),
        ("units: 16", "unit: 16", "4:50", "did you mean `units`"),
        ("units: 16", "units: 0", "4:57", "1 to"),
        ("units: 16", "units: -16", "4", "expected a count"),
        ("delay: 2", "delay: 2.5", "11:30", "whole number"),
        ("delay: 2", "delay: 2e3", "11", "whole number"),
        ("above: \"IT\"", "above: IT", "12:38", "in double quotes"),
        (", above: \"IT\"", "", "12", "`above` is missing"),
        ("(32, 32)", "(4000000, 4000000)", "3:26", "at most"),
        ("(32, 32)", "-32", "3", "a count"),
        ("above: \"IT\"", "above: \"TI\"", "12:38", "did you mean `IT`"),
        ("size: 3", "size: 5", "10:51", "takes 6×6 places"),
        ("loss: 0.01", "loss: 1.01", "11:68", "between 0 and 1"),
        ("delay: 2", "delay: -2", "11", "negative"),
        ("Potts(0.3)", "Potts(inf)", "13:61", "coupling"),
        ("Radius", "Radios", "13:38", "did you mean `Radius`"),
        ("damping: 0.3", "damping: 3", "15:37", "less than 1"),
        ("below: \"V2\", above: \"IT\"", "below: \"V2\", above: \"retina\"", "12", "cycle"),
    ];
    refuses(HIERARCHY, Format::Ron, &edits);
}

#[test]
fn faults_in_bif_are_placed() {
    let edits = [
        ("variable Air", "varible Air", "9:1", "did you mean `variable`"),
        ("variable Air", "variable Heater", "9:10", "declared twice"),
        ("[ 3 ]", "[ 4 ]", "4:8", "4 states are declared"),
        ("[ 3 ]", "[ 99999999999999999999 ]", "4:8", "discrete [ N ]"),
        ("discrete [ 3 ]", "continuous", "4:8", "only discrete"),
        ("off, on", "on, on", "7:29", "two states are `on`"),
        ("| Season", "| Seson", "18:21", "did you mean `Season`"),
        ("(spring, off)", "(sprng, off)", "20:4", "did you mean `spring`"),
        ("(spring, off)", "(spring)", "20:3", "2 parents"),
        ("(spring, off)", "(winter, off)", "20:3", "already have a row"),
        ("0.95, 0.05", "1.05, -0.05", "19:23", "not negative"),
        ("0.95, 0.05", "nan, 0.05", "19:17", "finite"),
        ("0.95, 0.05", "0.95", "19:3", "expected 2 probabilities"),
        ("probability ( Heater ) {\n  table 0.6, 0.4;\n}", "", "6:10", "no `probability` block"),
        ("(summer, on) 0.1, 0.9;\n}", "(summer, on) 0.1", "24", "ends too soon"),
        ("variable Air", "/* variable Air", "9:1", "never closed"),
        ("variable Air", "variable \"Air", "9:10", "never closed"),
    ];
    refuses(GREENHOUSE, Format::Bif, &edits);
}

#[test]
fn faults_in_uai_are_placed() {
    let edits = [
        ("MARKOV", "MARKOW", "1:1", "`BAYES` or `MARKOV`"),
        ("3\n2 3 2", "3000000000000\n2 3 2", "2:1", "ends too soon"),
        ("2 3 2", "2 0 2", "3:3", "states"),
        ("2 3 2", "2 -3 2", "3:3", "found `-3`"),
        ("2 0 1\n", "2 0 3\n", "6:5", "no variable 3"),
        ("2 0 1\n", "2 1 1\n", "6:5", "twice"),
        ("6\n1 2 3", "5\n1 2 3", "12:1", "needs 6 entries"),
        ("4 5 6", "4 -5 6", "14:3", "not negative"),
        ("4 5 6", "4 inf 6", "14:3", "finite"),
        ("1 3\n", "0 0\n", "9:1", "every weight"),
        (" 0.5", "", "16:1", "ends too soon"),
        (" 0.5", " 0.5 7", "18:15", "left over"),
    ];
    refuses(MARKOV, Format::Uai, &edits);
    let cyclic = "BAYES\n2\n2 2\n2\n2 1 0\n2 0 1\n4 1 0 0 1\n4 1 0 0 1";
    refuses(cyclic, Format::Uai, &[("", "", "6:1", "cycle")]);
}

#[test]
fn an_error_shows_the_line_with_a_caret() {
    let sandbox = Sandbox::with("m.ron", SPRINKLER.replace("given: [\"R\"]", "gven: [\"R\"]"));
    let shown =
        ["--> m.ron:5:15", "5 |         \"C\": (gven", "|               ^^^^\n", "`given`?"];
    sandbox.run("check m.ron").exits(1).says(&shown);
}

#[test]
fn deep_or_long_input_gets_a_short_error() {
    let sandbox = Sandbox::new();
    let (deep, long) = ("([{".repeat(100_000), "x".repeat(300_000));
    for (name, text) in [
        ("deep.ron", format!("(areas: {{\"a\": (column: Besom(units: {}", "[".repeat(300_000))),
        ("comment.ron", "/*".repeat(100_000)),
        ("long.ron", format!("(nodes: {{\"{long}\": (given: [\"{long}y\"])}})")),
        ("deep.bif", format!("network n {}", deep)),
        ("long.bif", long.clone()),
        ("long.uai", long),
        ("empty.ron", String::new()),
        ("empty.bif", String::new()),
        ("empty.uai", String::new()),
    ] {
        sandbox.write(name, text);
        let ran = sandbox.run(&format!("check {name}")).exits(1).says(&[&format!("{name}:1:")]);
        assert!(ran.stderr.len() < 1500, "{name}: {} bytes", ran.stderr.len());
    }
    sandbox.write("m.ron", SPRINKLER);
    sandbox.write("deep.json", format!("{{\"W\": {}", "[".repeat(300_000)));
    sandbox.run("run m.ron --evidence deep.json").exits(1).says(&["deep.json:1:", "recursion"]);
}

#[test]
fn a_model_too_big_for_the_machine_is_refused() {
    let model = r#"(areas: {"a": (grid: 30000, column: Besom(units: 100))},
                    links: [Lateral(within: "a")])"#;
    for command in ["check m.ron", "run m.ron", "convert m.ron m.uai"] {
        Sandbox::with("m.ron", model).run(command).exits(1).says(&["memory", "m.ron"]);
    }
    let uai = format!("MARKOV 9000000 {}0", "2 ".repeat(9_000_000));
    Sandbox::with("m.uai", uai).run("check m.uai").exits(1).says(&["m.uai:1:8", "limit"]);
    let parents: Vec<_> = (0..70).map(|index| format!("v{index}")).collect();
    let declare = |name| format!("variable {name} {{ type discrete [2] {{ a, b }}; }}\n");
    let declared: String = parents.iter().map(declare).collect();
    let bif = format!("{declared}probability ({}) {{ default 0.5 0.5; }}", parents.join(" "));
    Sandbox::with("m.bif", bif).run("check m.bif").exits(1).says(&["m.bif:71:", "passes"]);
}

#[test]
fn a_file_that_is_no_text_or_too_large_is_refused() {
    let sandbox = Sandbox::with("latin.ron", b"(nodes: {\n\"caf\xe9\": ()})");
    sandbox.run("check latin.ron").exits(1).says(&["latin.ron:2:5", "UTF-8"]);
    sandbox.run("check none.ron").exits(1).says(&["none.ron", "cannot read"]);
    sandbox.write("m.txt", SPRINKLER);
    sandbox.run("check m.txt").exits(1).says(&["m.txt", "`.ron`"]);

    let zipped = sandbox.path("m.ron.gz");
    write_atomically(&zipped, |file| file.write_all(&[b' '; 3 << 20])).unwrap();
    assert!(read_bytes(&zipped, 2 << 20).unwrap_err().message().contains("limit of 2 MiB"));
    sandbox.write("cut.ron.gz", &std::fs::read(zipped).unwrap()[..500]);
    sandbox.run("check cut.ron.gz").exits(1).says(&["cannot unzip"]);
    std::fs::File::create(sandbox.path("big.uai")).unwrap().set_len(MAX_TEXT_BYTES + 1).unwrap();
    sandbox.run("check big.uai").exits(1).says(&["limit"]);
}
