//! Each kind of column under each schedule, on shapes that nothing was tuned for.

use std::path::Path;

use isocortex::{Model, model::Schedule};

use crate::{
    Result,
    measure::{header, in_turns, settle, short},
    models::{layers, sheet},
    peers::grid,
};

pub fn schedules(python: Option<&Path>, scratch: &Path) -> Result {
    println!("Nanoseconds per message sent, computation included; `timed` has a jitter of 3.\n");
    header(&[&["Columns"][..], &Schedule::ALL.map(Schedule::name)].concat());
    let besom = |units: usize, rule: &str| format!("Besom(units: {units}, rule: {rule})");
    let linear_sum =
        |units, rule, shared| layers(45, &besom(units, rule), &besom(units, rule), shared);
    let models = [
        ("Ising, 10×10", sheet(10, 2, "SpinGlass(0.7)")),
        ("Ising, 100×100", sheet(100, 2, "SpinGlass(0.7)")),
        ("Potts, 5 states", sheet(60, 5, "Potts(0.8)")),
        ("Potts, 33 states", sheet(60, 33, "Potts(1.5)")),
        ("Full tables, 5 states", layers(45, "Bayes(states: 5)", "Bayes(states: 5)", false)),
        (
            "Noisy-OR, parents of 7",
            layers(45, "Bayes(noisy_or: (leak: 0.05))", "Bayes(states: 7)", false),
        ),
        ("`Pearl`, 7 units", linear_sum(7, "Pearl", false)),
        ("`Pearl`, 33 units", linear_sum(33, "Pearl", false)),
        ("`Pearl`, 33 units, shared", linear_sum(33, "Pearl", true)),
        ("`Broadcast`, 7 units", linear_sum(7, "Broadcast", false)),
        ("`Ichisugi`, 7 units", linear_sum(7, "Ichisugi", false)),
    ];
    if let Some(python) = python {
        let imported = isocortex::load(grid(python, "ising", 100, scratch)?)?;
        row("Ising, 100×100, the UAI workload", imported.model().clone())?;
    }
    models.iter().try_for_each(|(name, text)| row(name, isocortex::parse(text)?.model().clone()))
}

fn row(name: &str, mut model: Model) -> Result {
    model.run.jitter = Some(3);
    let costs = in_turns(|| {
        let mut costs = Schedule::ALL.map(|_| f64::NAN);
        for (cost, schedule) in costs.iter_mut().zip(Schedule::ALL) {
            model.run.schedule = schedule;
            let (seconds, outcome) = settle(&model)?;
            *cost = seconds * 1e9 / outcome.messages as f64;
        }
        Ok(costs)
    })?;
    println!("| {name} | {} |", costs.map(short).join(" | "));
    Ok(())
}
