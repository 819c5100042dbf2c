//! The same jobs in Isocortex and in its peers.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Instant,
};

use isocortex::{
    Model, Verdict, analysis::exact::Joint, formats::evidence::EvidenceFile, model::Schedule,
};
use serde_json::Value;

use crate::{
    Result,
    measure::{
        command, geometric_mean, header, in_turns, number, repository, script, settle, short,
    },
};

/// Writes one of the grid workloads as a UAI file.
pub fn grid(python: &Path, kind: &str, side: usize, scratch: &Path) -> Result<PathBuf> {
    let path = scratch.join(format!("{kind}.uai"));
    fs::write(&path, script(python, "write_grid.py", &[&kind, &side.to_string()])?)?;
    Ok(path)
}

/// A model file with its evidence.
struct Workload {
    name: String,
    path: PathBuf,
    evidence: PathBuf,
}

impl Workload {
    /// A bnlearn network. Evidence that is not in the folder is drawn: every fifth variable, at a
    /// sample of the network itself.
    fn bayesian(networks: &Path, name: &str, case: &str, scratch: &Path) -> Result<Self> {
        let path = networks.join(format!("bif/{name}.bif.gz"));
        let mut evidence = networks.join(format!("evidence/{name}.{case}.json"));
        if !evidence.exists() {
            let network = isocortex::load(&path)?;
            let sample = isocortex::simulate(&network)?.draw_sample()?.to_vec();
            let observed =
                network.areas().iter().step_by(5).filter(|_| case != "none").filter_map(|node| {
                    Some((node.name.clone(), node.kind.states()?.name(sample[node.first]).into()))
                });
            evidence = scratch.join(format!("{name}.{case}.json"));
            fs::write(&evidence, Value::Object(observed.collect()).to_string())?;
        }
        Ok(Workload { name: format!("{name}, {case}"), path, evidence })
    }

    fn grid(python: &Path, kind: &str, side: usize, scratch: &Path) -> Result<Self> {
        let (path, evidence) = (grid(python, kind, side, scratch)?, scratch.join("none.json"));
        fs::write(&evidence, "{}")?;
        Ok(Workload { name: format!("{kind} {side}×{side}"), path, evidence })
    }

    fn model(&self) -> Result<Model> {
        let network = isocortex::load(&self.path)?;
        let mut model = network.model().clone();
        if let EvidenceFile::One(stimuli) = EvidenceFile::read(&self.evidence, &network)? {
            model.stimuli.extend(stimuli);
        }
        Ok(model)
    }

    fn peer(&self, python: &Path, peer: &str) -> Result<Value> {
        Ok(script(
            python,
            "time_bp.py",
            &[&self.path, &"--evidence", &self.evidence, &"--peer", &peer],
        )?
        .parse()?)
    }

    /// Seconds for PGMax, pyAgrum, `sweep`, `sync`, our whole command and PGMax's load.
    fn time(&self, python: &Path, scratch: &Path) -> Result<[f64; 6]> {
        let solved = |peer: &Value| {
            if peer["converged"] == true { number(peer, "solve_seconds") } else { f64::NAN }
        };
        let mut model = self.model()?;
        let mut ours = |schedule| -> Result<f64> {
            model.run.schedule = schedule;
            let (seconds, outcome) = settle(&model)?;
            Ok(if outcome.verdict == Verdict::Converged { seconds } else { f64::NAN })
        };
        let line = "run @ --evidence @ --threads 1 --json";
        in_turns(|| {
            let (pyagrum, pgmax) = (self.peer(python, "pyagrum")?, self.peer(python, "pgmax")?);
            let (sync, sweep) = (ours(Schedule::Sync)?, ours(Schedule::Sweep)?);
            let whole = command(scratch, line, &[&self.path, &self.evidence])?.seconds;
            Ok([
                solved(&pgmax),
                solved(&pyagrum),
                sweep,
                sync,
                whole,
                number(&pgmax, "load_seconds"),
            ])
        })
    }
}

pub fn propagation(python: &Path, networks: Option<&Path>, scratch: &Path) -> Result {
    let cases = [
        ("alarm", "fifth"),
        ("andes", "fifth"),
        ("pigs", "fifth"),
        ("link", "leaves"),
        ("munin", "fifth"),
        ("diabetes", "none"),
        ("diabetes", "fifth"),
    ];
    let mut workloads = Vec::new();
    for (networks, (name, case)) in
        networks.into_iter().flat_map(|folder| cases.map(|case| (folder, case)))
    {
        workloads.push(Workload::bayesian(networks, name, case, scratch)?);
    }
    workloads.extend([
        Workload::grid(python, "ising", 100, scratch)?,
        Workload::grid(python, "potts", 64, scratch)?,
    ]);

    println!(
        "Milliseconds to a tolerance of 1e-6 on one thread; a dash means no convergence, or not supported.\n"
    );
    header(&[
        "Workload",
        "PGMax",
        "pyAgrum",
        "`sweep`",
        "× best peer",
        "`sync`",
        "× PGMax",
        "Whole command",
        "PGMax's load",
    ]);
    let mut ratios = Vec::new();
    for workload in workloads {
        let [pgmax, pyagrum, sweep, sync, whole, load] =
            workload.time(python, scratch)?.map(|seconds| seconds * 1e3);
        let ratio = pgmax.min(pyagrum) / sweep;
        ratios.push(ratio);
        let cells = [pgmax, pyagrum, sweep, ratio, sync, pgmax / sync, whole, load];
        println!("| {} | {} |", workload.name, cells.map(short).join(" | "));
    }
    println!(
        "\nGeometric mean of `sweep` against the best peer: {}×",
        short(geometric_mean(&ratios))
    );
    Ok(())
}

pub fn exact(python: &Path, networks: &Path, scratch: &Path) -> Result {
    println!(
        "Milliseconds for all marginals on one thread, finding the elimination order included.\n"
    );
    header(&["Workload", "LazyPropagation", "Isocortex", "×"]);
    let mut ratios = Vec::new();
    for name in ["andes", "pigs", "pathfinder", "water", "munin", "diabetes"] {
        let workload = Workload::bayesian(networks, name, "fifth", scratch)?;
        let network = isocortex::Network::new(workload.model()?, &isocortex::registry())?;
        let joint = Joint::of(&mut isocortex::simulate(&network.into())?)?;
        let [peer, ours] = in_turns(|| {
            let peer = number(&workload.peer(python, "lazy")?, "solve_seconds");
            let mut ours = f64::INFINITY;
            for _ in 0..5 {
                let start = Instant::now();
                joint.marginals(u64::MAX)?;
                ours = ours.min(start.elapsed().as_secs_f64());
            }
            Ok([peer, ours])
        })?;
        ratios.push(peer / ours);
        println!(
            "| {} | {} |",
            workload.name,
            [peer * 1e3, ours * 1e3, peer / ours].map(short).join(" | ")
        );
    }
    println!("\nGeometric mean: {}×", short(geometric_mean(&ratios)));
    Ok(())
}

pub fn lca(python: &Path, mnist: &Path, scratch: &Path) -> Result {
    println!(
        "Training samples per second on one thread: our whole network against numba's one layer.\n"
    );
    header(&["Example", "Neurons", "numba's k", "numba", "Isocortex", "×"]);
    for (example, side, k) in [
        ("miln-mnist", 20, 1),
        ("miln-mnist", 40, 1),
        ("miln-paper", 20, 20),
        ("miln-paper", 40, 40),
    ] {
        let (images, neurons) = (mnist.join("train-images-idx3-ubyte.gz"), side * side);
        let line = format!(
            "train @ --data @ -o {example}{side}.safetensors --set areas.V1.units={neurons} --threads 1 --json"
        );
        let seconds_per_sample = in_turns(|| {
            let peer =
                script(python, "time_lca.py", &[&images, &neurons.to_string(), &k.to_string()])?;
            _ = fs::remove_file(scratch.join(format!("{example}{side}.safetensors")));
            let ran =
                command(scratch, &line, &[&repository(&format!("examples/{example}.ron")), mnist])?;
            Ok([
                1.0 / number(&peer.parse()?, "numba"),
                ran.number("train_seconds") / ran.number("samples"),
            ])
        })?;
        let [peer, ours] = seconds_per_sample.map(f64::recip);
        println!(
            "| `{example}` | {neurons} | {k} | {} |",
            [peer, ours, ours / peer].map(short).join(" | ")
        );
    }
    Ok(())
}
