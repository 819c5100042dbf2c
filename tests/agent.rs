//! The motor loop, in the gridworld and in an environment of a user's own.

use isocortex::{
    agent::{Agent, Environment},
    kernels::Stream,
};

use crate::support::*;

fn act(options: &str, more: &[&str]) -> Ran {
    let example = repository("examples/besom-gridworld.ron");
    Sandbox::new().run_with(&format!("act --json {options}"), &[more, &[&*example]].concat())
}

fn optimal_states(options: &str, more: &[&str]) -> u64 {
    act(options, more).exits(0).json()["optimal_states"].as_u64().unwrap()
}

#[test]
fn the_agent_learns_the_shortest_ways_and_their_values() {
    let json = act("", &[]).exits(0).json();
    assert_eq!((&json["states"], &json["optimal_states"]), (&17.into(), &17.into()));
    // Beside the goal, and three steps from it.
    assert_near(&json["values"][3][4], -1.0, 1e-6);
    assert_near(&json["values"][1][4], -(1.0 + 0.95 + 0.95 * 0.95), 1e-3);
    assert!(optimal_states("--set", &["areas.basal ganglia.rate=Constant(0)"]) < 12);
    assert_eq!(optimal_states("--jitter 2 --loss 0.1", &[]), 17);
}

#[test]
#[ignore = "runs 100 seeds"]
fn nearly_every_seed_ends_fully_optimal() {
    let optimal = (0..100).filter(|seed| optimal_states(&format!("--seed {seed}"), &[]) == 17);
    let optimal = optimal.count();
    println!("fully optimal in {optimal} of 100 seeds");
    assert!(optimal >= 95);
}

#[test]
fn a_faulty_world_is_refused() {
    act("--set", &[r#"agent.grid=[".x", ".G"]"#]).exits(1).says(&["`x`"]);
    act("--set", &[r#"agent.grid=[".#G"]"#]).exits(1).says(&["no goal can be reached"]);
    act("--set", &[r#"agent.grid=["..G"]"#]).exits(1).says(&["`place`", "size 3"]);
    act("--set", &["agent.critic=move"]).exits(1).says(&["`move`"]);
    Sandbox::with("m.ron", SPRINKLER).run("act m.ron").exits(1).says(&["no `agent`"]);
}

/// Action 0 pays 1 at once. Action 1 pays nothing, but leads to where either action pays 5.
struct Patience(usize);

impl Environment for Patience {
    fn states(&self) -> usize {
        2
    }

    fn actions(&self) -> usize {
        2
    }

    fn reset(&mut self, _: &mut Stream) -> usize {
        self.0 = 0;
        0
    }

    fn step(&mut self, action: usize, _: &mut Stream) -> (f64, Option<usize>) {
        match (std::mem::replace(&mut self.0, 1), action) {
            (0, 0) => (1.0, None),
            (0, _) => (0.0, Some(1)),
            _ => (5.0, None),
        }
    }
}

#[test]
fn the_discount_decides_whether_a_later_reward_is_worth_the_wait() {
    for (discount, action, value) in [(0.9, 1, 4.5), (0.1, 0, 1.0)] {
        let network = isocortex::parse(&format!(
            r#"Network(
                areas: {{"s": (column: Besom(units: 2)), "a": (column: Besom(units: 2)),
                         "m": (column: Besom(units: 4, learning: (counting: true))),
                         "v": (column: Value(discount: {discount}))}},
                links: [Vertical(below: "s", above: "m", copies: true, weights: Counts(0)),
                        Vertical(below: "a", above: "m", copies: true, weights: Counts(0)),
                        Vertical(below: "m", above: "v")],
                agent: (sensor: "s", effector: "a", critic: "v"))"#
        ));
        let (simulation, mut world) =
            (isocortex::simulate(&network.unwrap()).unwrap(), Patience(0));
        let mut agent = Agent::new(simulation, &world).unwrap();
        agent.learn(&mut world, |_| Ok(())).unwrap();
        assert_eq!(agent.choose(0).unwrap(), Some(action));
        assert!((agent.value(0).unwrap() - value).abs() < 1e-6);
    }
}
