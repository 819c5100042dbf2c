//! BIF as different programs write it.

use crate::support::{Sandbox, assert_near, repository};

fn dialect(name: &str) -> String {
    repository(&format!("tests/fixtures/dialects/{name}.bif"))
}

#[test]
fn every_dialect_gives_the_same_beliefs() {
    let names = [
        "plain",
        "default-row",
        "flat-table",
        "quoted-with-comments",
        "rows-out-of-order",
        "windows",
    ];
    for name in names {
        let ran = Sandbox::new().run_with("run --json --observe Air=warm", &[&dialect(name)]);
        let beliefs = &ran.exits(0).json()["beliefs"];
        assert_near(&beliefs["Heater"]["on"], 0.621359, 1e-6);
        assert_near(&beliefs["Season"]["winter"], 0.300971, 1e-6);
    }
}

#[test]
fn a_bad_file_is_refused_with_its_fault_and_line() {
    for (name, phrases) in [
        ("bad-cycle", ["cycle through `Heater`, `Air`", "bad-cycle.bif:19:"]),
        ("bad-missing-row", ["row (spring, on) of `Air` is missing", "bad-missing-row.bif:18:"]),
        ("bad-row-sum", ["sum to 1.5", "bad-row-sum.bif:20:"]),
    ] {
        Sandbox::new().run_with("check", &[&dialect(name)]).exits(1).says(&phrases);
    }
}

#[test]
fn a_written_file_has_quotes_only_where_it_needs_them() {
    let sandbox = Sandbox::new();
    sandbox.run_with("convert", &[&dialect("quoted-with-comments"), "out.bif"]).exits(0);
    let text = sandbox.read("out.bif");
    assert!(text.contains("probability ( Air | Season, Heater ) {\n  (winter, off) 0.95, 0.05;"));
}
