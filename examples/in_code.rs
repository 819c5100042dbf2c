//! Builds a network in code, and settles it under every schedule.
//!
//!     cargo run --release --example in_code

use isocortex::{
    Model, Network,
    columns::Besom,
    model::{Area, ColumnSpec, Field, Link, Schedule, States, Stimulus, Vertical, Weights, Window},
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let besom = |units| {
        ColumnSpec::new("Besom", &Besom { units: States::Count(units), ..Besom::default() })
    };
    let mut model = Model::default();
    model.areas.insert("input".into(), Area::new(8, besom(2)?));
    model.areas.insert("features".into(), Area::new(3, besom(4)?));
    model.links.push(Link::Vertical(Vertical {
        below: "input".into(),
        above: "features".into(),
        field: Field::Window(Window { size: 4.into(), stride: 2.into(), ..Window::default() }),
        weights: Weights::Dirichlet(2.0),
        ..Vertical::default()
    }));
    model.stimuli.push(Stimulus::observe("input", "1"));

    for schedule in Schedule::ALL {
        model.run.schedule = schedule;
        let network = Network::new(model.clone(), &isocortex::registry())?.into();
        let mut simulation = isocortex::simulate(&network)?;
        let outcome = simulation.settle()?;
        let beliefs = simulation.beliefs(network.area("features")?);
        println!(
            "{schedule:9}{} in {:2} rounds: {:.4}",
            outcome.verdict.name(),
            outcome.rounds,
            beliefs.row(4)
        );
    }
    Ok(())
}
