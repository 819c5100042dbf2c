//! Samples that are made from the seed.

use std::f64::consts::PI;

use isocortex_core::{
    model::{Bars, Regression, Synthetic},
    samples::Shape,
};
use isocortex_kernels::{Key, Stream};
use rand_distr::{Distribution, StandardNormal};

use super::{
    Part,
    raw::{Places, Raw},
    store::Store,
};

pub fn generate(kind: &Synthetic, part: Part, key: Key) -> Raw {
    let (name, samples) = match kind {
        Synthetic::Bars(bars) => ("Bars", bars.samples),
        Synthetic::Regression(regression) => ("Regression", regression.samples),
    };
    let (mut store, mut labels, mut sample) = (Store::default(), Vec::new(), Vec::new());
    for index in 0..if part == Part::Test { samples.div_ceil(5) } else { samples } {
        let mut random = key.with(index as u64).stream();
        sample.clear();
        let shape = match kind {
            Synthetic::Bars(bars) => draw_bars(bars, &mut random, &mut sample, &mut labels),
            Synthetic::Regression(task) => draw_point(task, &mut random, &mut sample, &mut labels),
        };
        store.push(&sample, shape).expect("the model's limits are lower than the store's");
    }
    let places = Places::Arrays { samples: name.to_owned(), labels: name.to_owned() };
    Raw { store, labels: labels.into(), places, headings: Vec::new() }
}

fn draw_bars(
    bars: &Bars,
    random: &mut Stream,
    pixels: &mut Vec<f64>,
    labels: &mut Vec<f64>,
) -> Shape {
    let Bars { size, panels, flip, .. } = *bars;
    let lit: Vec<_> = (0..panels).map(|_| [(); 2].map(|()| random.draw().below(size))).collect();
    labels.extend(lit.as_flattened().iter().map(|&bar| bar as f64));
    for row in 0..size {
        for &[lit_row, lit_column] in &lit {
            pixels.extend((0..size).map(|column| {
                f64::from(
                    (row == lit_row || column == lit_column) != (random.draw().uniform() < flip),
                )
            }));
        }
    }
    Shape::plane(size, size * panels)
}

fn draw_point(
    task: &Regression,
    random: &mut Stream,
    inputs: &mut Vec<f64>,
    labels: &mut Vec<f64>,
) -> Shape {
    inputs.extend((0..task.inputs).map(|_| 2.0 * random.draw().uniform() - 1.0));
    let noise: f64 = StandardNormal.sample(random);
    labels
        .push(inputs.iter().map(|input| (PI * input).sin()).product::<f64>() + task.noise * noise);
    Shape::plane(1, task.inputs)
}
