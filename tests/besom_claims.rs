//! What the BESOM examples learn. With `--nocapture`, the tests print the figures of the docs.

use isocortex::{
    ModelFile, Resources, Simulation,
    actor::Moment,
    analysis::fields::{FieldMeasures, Fields},
    formats::data::{Loader, Part},
    ndarray::{Array2, Axis},
    registry,
    training::{Control, Record, Sample, Samples, TrainOptions, train},
};

use crate::support::*;

/// An example after training.
struct Trained {
    simulation: Simulation,
    record: Record,
}

impl Trained {
    fn new(example: &str, changes: &[&str]) -> Self {
        let mut file = ModelFile::read(repository(&format!("examples/{example}.ron"))).unwrap();
        changes.iter().for_each(|change| file.set(&change.parse().unwrap(), &registry()).unwrap());
        let options = TrainOptions { resources: Resources::single_thread(), ..Default::default() };
        let trained = train(&file, &registry(), &options, &Control::default()).unwrap();
        let network = trained.file.network(&registry()).unwrap();
        let simulation = Simulation::new(network, &options.resources).unwrap();
        Trained { simulation, record: trained.record }
    }

    fn measures(&self) -> FieldMeasures {
        Fields::all(&self.simulation).unwrap()[0].measures().unwrap()
    }

    /// The states of `area`, and the labels, with a row for each of the first samples.
    fn states(&mut self, area: &str, count: usize) -> [Array2<usize>; 2] {
        let network = self.simulation.network().clone();
        let (data, key) = (&network.model().data, network.weight_key());
        let samples = Loader { data, key, labels: &[], on_download: &|_| {} }
            .load(Part::Training)
            .unwrap()
            .unwrap();
        let (input, area) = (&network.areas()[0], network.area(area).unwrap());
        let (mut states, mut sample) = (Array2::zeros((count, area.count())), Sample::default());
        for (index, mut row) in states.outer_iter_mut().enumerate() {
            samples.read(index, &mut sample);
            self.simulation.begin(Moment { sample: index as u64, ..Moment::default() }).unwrap();
            for (column, &pixel) in sample.values.iter().enumerate() {
                self.simulation.clamp(input, column, Some(&[1.0 - pixel, pixel]));
            }
            self.simulation.settle().unwrap();
            for (column, state) in row.iter_mut().enumerate() {
                *state = self.simulation.variable(area, column, "state").unwrap()[0] as usize;
            }
        }
        let shape = (count, samples.labels(0).len());
        [states, Array2::from_shape_fn(shape, |(index, at)| samples.labels(index)[at] as usize)]
    }
}

/// How many seeds to try: `ISOCORTEX_SEEDS`, or else `default`.
fn seeds(default: usize) -> usize {
    std::env::var("ISOCORTEX_SEEDS").map_or(default, |count| count.parse().unwrap())
}

fn check_sparse_code(changes: &[&str]) {
    let mut sparse = Trained::new("besom-sparse-coding", changes);
    let dense = Trained::new(
        "besom-sparse-coding",
        &[changes, &["areas.V1.inactive=Constant(-50)"]].concat(),
    );
    let (found, control) = (sparse.measures(), dense.measures());
    let [states, _] = sparse.states("V1", 10_000);
    let active = states.map_axis(Axis(1), |row| row.iter().filter(|&&unit| unit > 0).count());
    let shares = [0, 1, 2].map(|count| active.iter().filter(|&&n| n == count).count() as f64 / 1e4);
    let used = |units: isocortex::ndarray::ArrayView1<usize>| {
        (1..=20).filter(|unit| units.iter().any(|u| u == unit)).count()
    };
    let unused = 80 - states.columns().into_iter().map(used).sum::<usize>();
    println!("{changes:?}\n{found:.3?}\ncontrol {control:.3?}\nactive {shares:?}, {unused} unused");
    assert!(found.orientation_index >= 0.78f64.max(control.orientation_index + 0.18));
    assert!(shares.iter().sum::<f64>() >= 0.95 && shares[0] <= 0.8 && unused <= 4);
    assert!(found.order_ratio.unwrap() <= 0.6 && found.angle_bins.iter().all(|&count| count >= 5));
}

#[test]
#[ignore = "trains for seconds"]
fn sparseness_makes_oriented_fields() {
    check_sparse_code(&[]);
}

#[test]
#[ignore = "trains for seconds"]
fn sparseness_makes_oriented_fields_of_larger_patches() {
    let bias = "areas.V1.inactive=Points([(0, 0), (0.2, 7)])";
    check_sparse_code(&["areas.retina.grid=12", "data.transforms[5].size=12", bias]);
}

#[test]
#[ignore = "trains for seconds"]
fn oriented_fields_survive_jitter_loss_and_a_deadline() {
    let lossy = ["run.schedule=Timed", "run.jitter=2", "run.loss=0.1", "training.until=Ticks(12)"];
    let trained = Trained::new("besom-sparse-coding", &lossy);
    let (index, lost) =
        (trained.measures().orientation_index, trained.record.counts().lost_share());
    println!("timed: index {index:.3}, with {lost:.3} of messages lost");
    assert!(index >= 0.78 && lost > 0.1);
}

/// The bits that each column of `a` shares with each column of `b`.
fn information(a: &Array2<usize>, b: &Array2<usize>) -> Array2<f64> {
    Array2::from_shape_fn((a.ncols(), b.ncols()), |(i, j)| {
        let mut joint = Array2::<f64>::zeros((8, 8));
        a.column(i)
            .iter()
            .zip(b.column(j))
            .for_each(|(&x, &y)| joint[(x, y)] += 1.0 / a.nrows() as f64);
        let (rows, columns) = (joint.sum_axis(Axis(1)), joint.sum_axis(Axis(0)));
        let seen = joint.indexed_iter().filter(|&(_, &p)| p > 0.0);
        seen.map(|((x, y), p)| p * (p / (rows[x] * columns[y])).log2()).sum()
    })
}

/// Whether each label has a column that shares more than `least` bits with it.
fn separates(trained: &mut Trained, area: &str, least: f64) -> bool {
    let [states, labels] = trained.states(area, 2000);
    let bits = information(&labels, &states);
    bits.outer_iter().all(|row| row.iter().any(|&bits| bits > least))
}

fn share_of_seeds(example: &str, changes: &[&str], succeeds: impl Fn(&mut Trained) -> bool) -> f64 {
    let succeeds = |seed: &usize| {
        succeeds(&mut Trained::new(example, &[changes, &[&format!("run.seed={seed}")]].concat()))
    };
    let share = (0..seeds(10)).filter(succeeds).count() as f64 / seeds(10) as f64;
    println!("{example} {changes:?}: {share} of {} seeds", seeds(10));
    share
}

#[test]
#[ignore = "trains for seconds"]
fn two_columns_separate_rows_from_columns() {
    let one_panel = [
        "data.generate=Bars(size: 8)",
        "areas.retina.grid=8",
        "areas.causes.grid=(2, 1)",
        "areas.causes.units=8",
        "areas.causes.learning.inhibition=Constant(1)",
    ];
    let share = share_of_seeds("besom-bars", &one_panel, |trained| {
        separates(trained, "causes", 0.85 * 3.0)
    });
    assert!(share >= if seeds(10) < 100 { 0.8 } else { 0.93 });
}

#[test]
#[ignore = "trains for seconds"]
fn pruning_leaves_each_column_its_own_panel() {
    let share = share_of_seeds("besom-bars", &[], |trained| {
        let (link, mut kept) = (&trained.simulation.network().pathways()[0], [[0; 2]; 4]);
        let count = |edge: isocortex::network::Edge, table: isocortex::ndarray::ArrayView2<f64>| {
            kept[edge.target][edge.source % 8 / 4] += usize::from(table.sum() > 0.0);
        };
        trained.simulation.link_weights(link, count).unwrap();
        kept.sort_unstable();
        kept == [[0, 16], [0, 16], [16, 0], [16, 0]]
    });
    assert!(share >= if seeds(10) < 100 { 0.6 } else { 0.72 });
}

#[test]
#[ignore = "trains for seconds"]
fn a_second_layer_finds_the_causes_that_the_panels_share() {
    let found = |trained: &mut Trained| separates(trained, "causes", 1.5);
    assert!(share_of_seeds("besom-two-layers", &[], found) >= 0.5);
}

#[test]
#[ignore = "needs ISOCORTEX_DATA"]
fn the_digit_hierarchy_reads_digits_and_fills_in_their_lower_half() {
    let (sandbox, mnist) = (Sandbox::new(), data("data/mnist"));
    let example = repository("examples/besom-mnist.ron");
    sandbox.run_with("train -o m.safetensors --data", &[&mnist, &example]).exits(0);
    let eval = |options| {
        sandbox
            .run_with(&format!("eval m.safetensors --json {options} --data"), &[&mnist])
            .exits(0)
            .json()
    };
    assert!(eval("")["error_rate"].as_f64().unwrap() <= 0.038);
    let filled = eval("--occlude bottom");
    assert!(
        filled["pixel_error"].as_f64().unwrap()
            < 0.8 * filled["mean_image_error"].as_f64().unwrap()
    );
}
