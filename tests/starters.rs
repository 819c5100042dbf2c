//! `new` and `completions`, which make an installed copy whole.

use isocortex::Example;

use crate::support::{Sandbox, assert_near};

#[test]
fn every_example_is_listed_and_stands_alone() {
    let listed = Sandbox::new().run("new").exits(0).stdout;
    for example in Example::ALL {
        assert!(example.summary().len() > 10, "{} needs an opening comment", example.name);
        assert!(listed.contains(&example.summary()));
        example.file().unwrap().network(&isocortex::registry()).unwrap();
        assert!(!example.text_for("mine.ron").contains(&format!("examples/{}.ron", example.name)));
    }
    assert!(Example::ALL.len() >= 4);
}

#[test]
fn a_starter_runs_and_is_never_overwritten_unasked() {
    let sandbox = Sandbox::new();
    let told = sandbox.run("new sprinkler").exits(0).stdout;
    assert!(told.contains("isocortex run sprinkler.ron --observe W=yes"), "{told}");
    let ran = sandbox.run("run sprinkler.ron --observe W=yes --json").exits(0).json();
    assert_near(&ran["beliefs"]["S"]["yes"], 0.627855, 1e-6);

    sandbox.write("mine.ron", "my work");
    sandbox.run("new mine").exits(1).says(&["mine.ron", "already exists"]);
    assert_eq!(sandbox.read("mine.ron"), "my work");
    sandbox.run("new mine.ron --from ising --force").exits(0);
    assert!(sandbox.read("mine.ron").contains("isocortex run mine.ron"));

    sandbox.run("new cortex").exits(0);
    sandbox.run("run cortex.ron").exits(0);
    sandbox.run("new sprinkle").exits(1).says(&["did you mean `sprinkler`"]);
    sandbox.run("new other --from nothing").exits(1).says(&["unknown example `nothing`"]);
}

#[test]
fn a_starter_brings_its_evidence_and_data() {
    let sandbox = Sandbox::new();
    let told = sandbox.run("new deeper/mine --from attention-rao").exits(0).stdout;
    let (_, suggested) = told.split_once("  isocortex ").unwrap();
    sandbox.run(suggested.lines().next().unwrap()).exits(0);
    sandbox.run("new deeper/second --from attention-rao").exits(0);
    sandbox.run("new besom-two-layers").exits(0);
    sandbox.run("train besom-two-layers.ron --set training.phases=[(samples:5)]").exits(0);
}

#[test]
fn completions_know_the_commands_and_their_options() {
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = Sandbox::new().run_with("completions", &[shell]).exits(0).stdout;
        assert!(script.contains("train") && script.contains("max-rounds"), "{shell}");
    }
}
