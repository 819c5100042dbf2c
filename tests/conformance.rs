//! Every built-in kind passes the conformance suite, and each promise catches a kind that breaks it.

use std::{
    cell::Cell,
    collections::BTreeSet,
    sync::atomic::{AtomicU32, Ordering},
};

use isocortex::{
    Format, ModelError, ModelFile, Network,
    actor::{
        Activity, Block, Column, Inbox, Kind, Local, Message, Outbox, Payload, Route, Site,
        Visitor, block_of,
    },
    conformance::{breaches, check},
    formats::files::Source,
    ndarray::aview_mut1,
    network::Sheet,
};

fn parse(text: &str) -> ModelFile {
    ModelFile::parse(Source::new("model", text), Format::Ron).unwrap()
}

fn besom(parameters: &str, recognition: &str) -> String {
    format!(
        r#"(areas: {{"retina": (grid: 6, column: Besom({parameters})),
                    "V1": (grid: 3, column: Besom(units: 4, {parameters})),
                    "V2": (grid: 2, column: Besom(units: 5, {parameters}))}},
            links: [Vertical(below: "retina", above: "V1", field: Window(size: 2, stride: 2), shared: true),
                    Vertical(below: "V1", above: "V2", field: Window(size: 2))],
            run: (recognition: {recognition}))"#
    )
}

fn miln(hidden: &str, rule: &str) -> String {
    format!(
        r#"(areas: {{"retina": (grid: 6, column: Input()), "V1": (grid: 4, column: {hidden}),
                    "pool": (grid: 2, column: Pool(units: 9)),
                    "motor": (column: Readout(units: 3, rule: {rule}))}},
            links: [Vertical(below: "retina", above: "V1", field: Window(size: 3)),
                    Vertical(below: "V1", above: "pool", field: Window(size: 2, stride: 2)),
                    Vertical(below: "pool", above: "motor")],
            training: (tasks: {{"class": (area: "motor")}}))"#
    )
}

const LATTICE: &str = r#"(areas: {"spins": (grid: 6, column: Bayes(random_field: 0.5))},
    links: [Lateral(within: "spins", field: Radius(1), coupling: SpinGlass(0.4))])"#;

const MOTOR_LOOP: &str = r#"(
    areas: {"place": (column: Besom(units: 6)),
            "motor": (column: Besom(units: 8, learning: (counting: true))),
            "critic": (column: Value())},
    links: [Vertical(below: "place", above: "motor", copies: true, weights: Counts(0)),
            Vertical(below: "motor", above: "critic")])"#;

#[test]
fn every_built_in_kind_conforms() {
    let lca = "Lca(units: 9, winners: 2, beta: Constant(0.5))";
    let models = [
        crate::support::SPRINKLER.to_owned(),
        LATTICE.to_owned(),
        LATTICE.replace("links:", "run: (recognition: MaxProduct), links:"),
        MOTOR_LOOP.to_owned(),
        besom("", "Marginals"),
        besom("", "HillClimbing"),
        besom("learning: (counting: true)", "HillClimbing"),
        besom("rule: Broadcast", "Marginals"),
        besom("rule: Ichisugi", "Marginals"),
        miln(lca, "Hebb"),
        miln(lca, "Mean"),
        miln(lca, "Delta"),
        miln("Laminar(l4: (units: 9), l23: (units: 9))", "Margin"),
    ];
    let (registry, mut seen, mut faults) = (isocortex::registry(), BTreeSet::new(), Vec::new());
    for text in models {
        let file = parse(&text);
        seen.extend(file.model.areas.values().map(|area| area.column.split().0.to_owned()));
        faults.extend(check(&file, &registry).err().map(|error| format!("{error}\n{text}\n")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!(seen, registry.names().map(str::to_owned).collect());
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
enum Flaw {
    Flawless,
    Mute,
    Unnormalised,
    Drifts,
    Unseeded,
    Counts,
    Remembers,
    Wears,
    Hides,
    Flinches,
}

#[derive(Debug, serde::Deserialize)]
struct Flawed {
    flaw: Flaw,
}

impl Kind for Flawed {
    fn size(&self) -> usize {
        1
    }

    fn message(&self, _: Route) -> Result<Message, ModelError> {
        let claims = self.flaw == Flaw::Unnormalised;
        Ok(Message::each(if claims { Payload::Distribution } else { Payload::Values }, 1))
    }

    fn block(&self, _: &Network, _: &Sheet) -> Box<dyn Block> {
        BLOCK_SO_FAR.set(0.0);
        block_of::<Gain>()
    }

    fn variables(&self) -> &[&str] {
        &["gain"]
    }
}

static COLUMNS_SO_FAR: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static BLOCK_SO_FAR: Cell<f64> = const { Cell::new(0.0) };
}

/// Sends the sum of its inputs, times a gain that it learns.
struct Gain {
    flaw: Flaw,
    gain: [f64; 1],
    activity: [f64; 1],
    was_read: Cell<bool>,
}

impl Column for Gain {
    type Kind = Flawed;

    fn new(&Flawed { flaw }: &Flawed, _: &Site) -> Result<Self, ModelError> {
        let gain = match flaw {
            Flaw::Unseeded => COLUMNS_SO_FAR.fetch_add(1, Ordering::Relaxed).into(),
            Flaw::Counts => BLOCK_SO_FAR.replace(BLOCK_SO_FAR.get() + 1.0),
            _ => 0.5,
        };
        Ok(Gain { flaw, gain: [gain], activity: [0.0], was_read: Cell::new(false) })
    }

    fn fire(&mut self, _: Local, inbox: Inbox, outbox: Outbox) -> Activity {
        let kept = if self.flaw == Flaw::Drifts { self.activity[0] } else { 0.0 };
        self.activity[0] = kept + self.gain[0] * inbox.iter().flatten().sum::<f64>();
        self.activity[0] += if self.was_read.take() { 1.0 } else { 0.0 };
        self.gain[0] -= if self.flaw == Flaw::Wears { 1e-9 } else { 0.0 };
        if self.flaw != Flaw::Mute {
            outbox.into_flat().fill(self.activity[0]);
        }
        Activity::Settled
    }

    fn belief(&self) -> &[f64] {
        &self.activity
    }

    fn reset(&mut self) {
        if self.flaw != Flaw::Remembers {
            self.activity = [0.0];
        }
    }

    fn learn(&mut self, _: Local, _: Inbox) {
        self.gain[0] += 0.01 * self.activity[0];
    }

    fn variable(&self, _: &str) -> Option<Vec<f64>> {
        self.was_read.set(self.flaw == Flaw::Flinches);
        Some(self.gain.to_vec())
    }

    fn weights(&mut self, visit: &mut Visitor) {
        if self.flaw != Flaw::Hides {
            visit("gain", aview_mut1(&mut self.gain).into_dyn());
        }
    }
}

#[test]
fn each_promise_catches_a_kind_that_breaks_it() {
    let registry = isocortex::registry().with::<Flawed>("Flawed");
    let broken = |flaw: Flaw| {
        let file = parse(&format!(
            r#"(areas: {{"in": (grid: 4, column: Input()), "out": (grid: 4, column: Flawed(flaw: {flaw:?}))}},
                links: [Vertical(below: "in", above: "out", field: OneToOne)])"#
        ));
        let breaches = breaches(&file, &registry).unwrap();
        breaches.iter().map(|breach| breach.promise).collect::<Vec<_>>().join("; ")
    };
    assert_eq!(broken(Flaw::Flawless), "");
    for (flaw, promise) in [
        (Flaw::Mute, "every output is written"),
        (Flaw::Unnormalised, "distributions sum to 1"),
        (Flaw::Drifts, "would send the same again"),
        (Flaw::Unseeded, "the same seed"),
        (Flaw::Counts, "does not depend on its block"),
        (Flaw::Remembers, "reset forgets"),
        (Flaw::Wears, "only learning changes weights"),
        (Flaw::Hides, "all that was learned"),
        (Flaw::Flinches, "reading a variable"),
    ] {
        assert!(broken(flaw).contains(promise), "{flaw:?}: {}", broken(flaw));
    }
}
