//! `--set PATH=VALUE`.

use isocortex::{
    Format, Model, ModelFile,
    formats::{files::Source, to_ron},
};

use crate::{
    faults::{GREENHOUSE, MARKOV},
    run::HIERARCHY,
    support::{SPRINKLER, Sandbox, assert_near},
};

fn model(text: &str, changes: &[&str]) -> isocortex::Result<Model> {
    let mut file = ModelFile::parse(Source::new("m", text), Format::Ron)?;
    for change in changes {
        file.set(&change.parse()?, &isocortex::registry())?;
    }
    Ok(file.model)
}

#[test]
fn an_override_equals_editing_the_file() {
    for (change, old, new) in [
        ("run.damping=0.5", "damping: 0.3", "damping: 0.5"),
        ("run.damping=None", "damping: 0.3,", ""),
        ("run.schedule=sync", "Timed", "Sync"),
        ("run.schedule=SYNC", "Timed", "Sync"),
        ("run.start=random", "seed: 7", "seed: 7, start: Random"),
        ("run.max_rounds=1e4", "seed: 7", "seed: 7, max_rounds: 10000"),
        ("areas.V1.column.units=8", "units: 16", "units: 8"),
        ("areas.V1.units = 8", "units: 16", "units: 8"),
        ("areas[\"V1\"].rule=ichisugi", "units: 16", "rule: Ichisugi, units: 16"),
        ("areas.V1.column=Bayes(states: 3)", "Besom(units: 16)", "Bayes(states: 3)"),
        ("areas.IT.grid=3", "(2, 2)", "(3, 3)"),
        ("areas.IT.grid.1=3", "(2, 2)", "(2, 3)"),
        ("areas.IT.wrap=True", "(2, 2)", "(2, 2), wrap: true"),
        ("areas.IT.clock=poisson(0.5)", "(2, 2)", "(2, 2), clock: Poisson(0.5)"),
        ("links.3.coupling=Ising(0.4)", "Potts(0.3)", "Ising(0.4)"),
        ("links.3.coupling.0=-0.4", "Potts(0.3)", "Potts(-0.4)"),
        ("links.3.coupling=0.4", "Potts(0.3)", "Potts(0.4)"),
        ("links.3.within=left V2", "within: \"V1\"", "within: \"left V2\""),
        ("links.3.field=one_to_one", "Radius(1.5)", "OneToOne"),
        ("areas.IT.units=[on, off]", "units: 100", "units: [\"on\",\"off\"]"),
        ("lesions=[(of: area(V2), at: 3)]", "run:", "lesions: [(of: Area(\"V2\"), at: 3)], run:"),
        ("links.3.within=V2", "within: \"V1\"", "within: \"V2\""),
        ("links[1].field.size=2", "size: 3", "size: 2"),
        ("links[2].up.loss=0.1", "above: \"IT\"", "above: \"IT\", up: (loss: 0.1)"),
        ("links[2].weights.0=0.1", "above: \"IT\"", "above: \"IT\", weights: Dirichlet(0.1)"),
        ("links[2].weights=0.1", "above: \"IT\"", "above: \"IT\", weights: Dirichlet(0.1)"),
        ("links[4]=Lateral(within: \"IT\")", "    ],", "Lateral(within: \"IT\")],"),
        ("lesions.0=(of: TopDown)", "run:", "lesions: [(of: TopDown)], run:"),
        ("nodes.\"a.b=c\"=(states: 3)", "run:", "nodes: {\"a.b=c\": (states: 3)}, run:"),
    ] {
        let edited = model(&HIERARCHY.replacen(old, new, 1), &[]).unwrap();
        let set = model(HIERARCHY, &[change]).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(to_ron(&set), to_ron(&edited), "{change}");
    }
}

#[test]
fn an_override_reaches_what_was_left_at_its_default() {
    let text = r#"(areas: {"a": (column: Bayes)}, links: [Lateral(within: "a")],
                   stimuli: [(on: "a", show: State("no"))])"#;
    let changes = ["areas.a.external_field=0.2", "areas.a.grid.0=5", "links.0.coupling.0=0.4"];
    let set = model(text, &[&changes[..], &["stimuli.0.show=yes", "run.seed=3"]].concat()).unwrap();
    let edited = r#"(areas: {"a": (grid: (5, 1), column: Bayes(external_field: 0.2))},
        links: [Lateral(within: "a", coupling: Potts(0.4))],
        stimuli: [(on: "a", show: State("yes"))], run: (seed: 3))"#;
    assert_eq!(to_ron(&set), to_ron(&model(edited, &[]).unwrap()));
}

#[test]
fn an_override_reaches_imported_models() {
    let sandbox = Sandbox::with("m.bif", GREENHOUSE);
    let json = sandbox.run("run m.bif --json --set nodes.Heater.p.0=[0.1,0.9]").exits(0).json();
    assert_near(&json["beliefs"]["Heater"]["on"], 0.9, 1e-12);
    sandbox.write("m.uai", MARKOV);
    let line = "run m.uai --json --set links=[] --set nodes.2.factors=[] --set nodes.0.bias.0=9";
    assert_near(&sandbox.run(line).exits(0).json()["beliefs"]["0"]["0"], 0.75, 1e-12);
}

#[test]
fn a_bad_override_is_blamed_and_not_the_file() {
    let sandbox = Sandbox::with("m.ron", HIERARCHY);
    for (change, cause) in [
        ("run.dampng=0.5", "did you mean `damping`"),
        ("rum.damping=0.5", "did you mean `run`"),
        ("run.damping=2", "less than 1"),
        ("run.damping=much", "number"),
        ("run.damping=0.5,seed:1", "number"),
        ("run.damping.x=1", "no part `x`"),
        ("run.schedule=synk", "did you mean"),
        ("areas.V3.units=8", "unknown area `V3`"),
        ("areas.V1.unit=8", "did you mean `units`"),
        ("areas.V1.grd=8", "did you mean `grid`"),
        ("areas.V1.units=0", "1 to"),
        ("links.0.up.delay=2.5", "whole number"),
        ("links.9.shared=true", "0 to 3"),
        ("links.0.above=V9", "unknown area or node `V9`"),
        ("links.3.coupling.j=1", "no field `j`"),
    ] {
        sandbox.run(&format!("check m.ron --set {change}")).exits(1).says(&[cause, change]);
    }
    sandbox.write("m.ron", SPRINKLER.replace("0.8, 0.2", "0.8, 0.8"));
    sandbox.run("check m.ron --set run.seed=1").exits(1).says(&["m.ron:3:"]);
}

#[test]
fn a_path_reaches_deep_into_a_column_without_naming_it() {
    let (sandbox, model) = (Sandbox::new(), crate::support::repository("examples/miln-mnist.ron"));
    sandbox.run_with("convert --set areas.V1.beta[1][1]=0.625", &[&model, "out.ron"]).exits(0);
    assert!(sandbox.read("out.ron").contains("0.625"));
}
