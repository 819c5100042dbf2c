//! Evidence from flags and files.

use crate::support::{SPRINKLER, Sandbox, assert_near, distance};

#[test]
fn every_way_to_give_evidence_agrees() {
    let sandbox = Sandbox::with("m.ron", SPRINKLER);
    for (name, text) in [
        ("e.json", r#"{"W": "yes", "C": "yes"}"#),
        ("e.json", r#"{"W": true, "C": [0, 2.5], "S": null}"#),
        ("e.json", r#"{"W": 1, "C": "YES"}"#),
        ("e.evid", "2 3 1 2 1"),
        ("e.evid", "2\n3 1\n2 1\n"),
        ("e.evid", "1\n2 3 1 2 1\n"),
    ] {
        sandbox.write(name, text);
        let json = sandbox.run(&format!("run m.ron --json --evidence {name}")).exits(0).json();
        assert_near(&json["beliefs"]["R"]["yes"], 0.170140, 1e-6);
    }
    let json = sandbox.run("run m.ron --json --observe S=1,3").exits(0).json();
    assert_near(&json["beliefs"]["S"]["yes"], 0.6 / 1.4, 1e-12);
}

#[test]
fn names_and_states_may_hold_punctuation() {
    let model =
        r#"(nodes: {"a": (states: ["<7.5", ">=7.5", "1,2"]), "a=b": (states: ["x=1", "y"])})"#;
    let sandbox = Sandbox::with("m.ron", model);
    for (name, state) in [("a", ">=7.5"), ("a", "<7.5"), ("a", "1,2"), ("a=b", "x=1")] {
        let json =
            sandbox.run(&format!("run m.ron --json --observe {name}={state}")).exits(0).json();
        assert_near(&json["beliefs"][name][state], 1.0, 1e-12);
    }
}

#[test]
fn bad_evidence_is_refused_with_its_place() {
    let sandbox = Sandbox::with("m.ron", SPRINKLER);
    for (name, text, place, cause) in [
        ("e.json", "{\n\"w\": \"yes\"}", "2:1", "did you mean `W`"),
        ("e.json", "{\"W\": \"yess\"}", "1:7", "did you mean `yes`"),
        ("e.json", "{\"W\": [1, -1]}", "1:7", "no valid weight"),
        ("e.json", "{\"W\": 1, \"W\": 0}", "1:", "twice"),
        ("e.json", "{\"W\": \"yes\"", "1:", "EOF"),
        ("e.evid", "1 4 0", "1:3", "no variable 4"),
        ("e.evid", "1 3 2", "1:5", "no state 2"),
        ("e.evid", "2 3 1 2", "1:", "ends too soon"),
        ("e.csv", "W,Cc\nyes,no\n", "1:3", "did you mean `C`"),
        ("e.csv", "W,C\nyes,no\n\nno,maybe\n", "4:4", "unknown state `maybe`"),
        ("e.csv", "W,C\nyes,no,no\n", "2:8", "3 cells"),
        ("e.csv", "W,C,W\nyes,no,no\n", "1:5", "two columns"),
        ("e.csv", "W,C\n", "1:", "no case"),
    ] {
        sandbox.write(name, text);
        let ran = sandbox.run(&format!("run m.ron --evidence {name}")).exits(1);
        assert_eq!(ran.says(&[&format!("{name}:{place}"), cause]).stdout, "");
    }
    sandbox.run("run m.ron --observe W=wet").exits(1).says(&["--observe W=wet", "`no`, `yes`"]);
    sandbox.run("run m.ron --observe W=yes --observe W=no").exits(1).says(&["twice"]);
}

#[test]
fn many_cases_come_in_order_on_any_number_of_threads() {
    let sandbox = Sandbox::with("m.ron", SPRINKLER);
    let row = |case: usize| format!("c{case},{}\n", ["yes,", "yes,yes", "?,NA"][case % 3]);
    sandbox.write("e.csv", format!("id,W,C\n{}", (0..5000).map(row).collect::<String>()));
    let run = |more| sandbox.run(&format!("run m.ron --evidence e.csv --only R {more}")).exits(0);
    let csv = run("--threads 1").stdout;
    assert_eq!(csv, run("--threads 3").stdout);
    assert_eq!(csv.lines().next(), Some("case,verdict,rounds,R=no,R=yes"));
    assert_eq!(csv.lines().count(), 5001);
    for (case, line) in csv.lines().skip(1).enumerate() {
        assert!(line.starts_with(&format!("c{case},converged,")));
        let rain: f64 = line.rsplit(',').next().unwrap().parse().unwrap();
        assert!((rain - [0.058217, 0.170140, 0.02][case % 3]).abs() < 1e-6, "{line}");
    }
    let alone = sandbox.run("run m.ron --observe W=yes --only R --json").json();
    assert_eq!(distance(&run("--json").json()["cases"][4998]["beliefs"], &alone["beliefs"]), 0.0);
}

#[test]
fn an_impossible_case_spoils_no_other_and_names_stay_text() {
    let sandbox = Sandbox::with("m.ron", r#"(nodes: {"=1+1": (p: [[1, 0]])})"#);
    sandbox.write("e.csv", "case,=1+1\n@a,yes\nb,no\n");
    let ran = sandbox.run("run m.ron --evidence e.csv --threads 1").exits(1);
    let ran = ran.says(&["1 converged, 1 impossible"]);
    let lines: Vec<_> = ran.stdout.lines().collect();
    assert_eq!(lines[0], "case,verdict,rounds,'=1+1=no,'=1+1=yes");
    assert!(lines[1].starts_with("'@a,impossible,") && lines[1].ends_with(",,"));
    assert!(lines[2].starts_with("b,converged,") && lines[2].ends_with(",1.0,0.0"));

    sandbox.write("e.evid", "2\n1 0 0\n0\n");
    let json = sandbox.run("run m.ron --evidence e.evid --json").exits(0).json();
    assert_eq!((&json["cases"][1]["case"], &json["verdict"]), (&"2".into(), &"converged".into()));
}

#[test]
fn cases_read_the_same_however_they_are_saved() {
    let sandbox = Sandbox::with("m.ron", SPRINKLER);
    let results = |bytes: &[u8]| {
        sandbox.write("e.csv", bytes);
        sandbox.run("run m.ron --evidence e.csv").exits(0).stdout
    };
    let clean = results(b"W,C\nyes,\nno,yes\n");
    for text in [
        "\u{feff}W;C\r\nyes;\r\n;\r\nno;yes\r\n",
        "Cases, May\n\nW\tC\nyes\t\nno\tyes",
        "sep=;\rw;c;;\rYES;;;\rNo;Yes;;\r",
        "\"W\", \"C\"\n\"yes\", \"\"\n no , yes \n",
        "W,\u{a0}C\n1.0,NaN\n0.0,TRUE\n",
    ] {
        assert_eq!(results(text.as_bytes()), clean, "{text:?}");
    }
    let utf16 = "\u{feff}W\tC\r\nyes\t\r\nno\tyes\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    assert_eq!(results(&utf16.collect::<Vec<_>>()), clean);
}
