//! Pictures of what a network has learned.

mod maps;
mod mosaic;
mod weights;

use isocortex_analysis::fields::{Fields, Spectrum, Tuning, preferred_classes, units_of};
use isocortex_core::{
    Network,
    learned::{Point, Record},
    model::Size,
    network::Sheet,
};
use isocortex_engine::{Error, Simulation};
pub use maps::{class_map, orientation_map};
use weights::{Blocks, distinct_grid};
pub use weights::{broken_down, filled_in, receptive_fields};

use crate::{Chart, Figure, Marks, Scale, Series, draw::svg::shortened};

/// The terms of a broken-down weight that are shown.
const TERMS: usize = 12;
/// A map with more units than this is not drawn.
const MOST_UNITS: usize = 1 << 15;

/// Every picture of the weights of `simulation`, whose receptive fields are `fields`.
pub fn weights(simulation: &Simulation, fields: &[Fields]) -> Result<Vec<Figure>, Error> {
    let network = simulation.network();
    let mut figures = Vec::new();
    for own in fields {
        figures.push(receptive_fields(network, own));
        let source = network.pathways()[own.link].source;
        match fields.iter().find(|lower| lower.area == source) {
            Some(lower) => {
                figures.push(broken_down(
                    network,
                    own,
                    lower,
                    &own.broken_down(simulation, lower, TERMS)?,
                ));
            }
            None => figures.extend(orientations(&network.areas()[own.area], own)),
        }
    }
    for question in network.course()?.questions.iter().filter(|question| !question.task.real) {
        let labels = &network.areas()[question.area];
        let name =
            |class: usize| match network.model().data.classes_of(question.task.label).get(class) {
                Some(name) if question.task.map.is_empty() => format!("{class}: {name}"),
                _ => class.to_string(),
            };
        let names: Vec<_> = (0..question.units.len()).map(name).collect();
        for area in
            network.areas().iter().filter(|area| area.id != labels.id && area.kind.size() > 2)
        {
            let Some(classes) =
                preferred_classes(simulation, area, labels, question.units.clone())?
            else {
                continue;
            };
            let units = units_of(area).shape;
            let Some((classes, map)) =
                arranged(area.grid, units, |column, unit| classes[column * units.count() + unit])
            else {
                continue;
            };
            let shown = Blocks::new(area.grid, units).columns.into_iter();
            let shown: Vec<_> = shown.map(|column| area.column_name(column)).collect();
            let which = if area.count() > 1 {
                format!(" Shown: {}.", shown.join(", "))
            } else {
                String::new()
            };
            figures.push(class_map(&classes, map, &names).titled(
                format!("Class map of {} for {}", shortened(&area.name), shortened(&question.name)),
                format!("The class that has the largest weight with each unit.{which}"),
            ));
        }
    }
    Ok(figures)
}

/// A value for each place of the same map that the mosaic of these units has.
fn arranged<T: Default>(
    grid: Size,
    units: Size,
    value: impl Fn(usize, usize) -> T,
) -> Option<(Vec<T>, Size)> {
    let blocks = Blocks::new(grid, units);
    let cell = |place: usize| {
        let (block, unit) = (place / blocks.shape.count(), place % blocks.shape.count());
        if unit < units.count() { value(blocks.columns[block], unit) } else { T::default() }
    };
    let map = blocks.map();
    (map.count() <= MOST_UNITS).then(|| ((0..map.count()).map(cell).collect(), map))
}

fn orientations(area: &Sheet, fields: &Fields) -> Option<Figure> {
    let (_, _, height, width) = fields.images.dim();
    let spectrum = Spectrum::new((height, width));
    let tuning = |column, unit| -> Tuning { spectrum.selectivity(fields.image(column, unit)) };
    let (tunings, map) = arranged(distinct_grid(area, fields), fields.units.shape, tuning)?;
    Some(orientation_map(&tunings, map).titled(
        format!("Orientation map of {}", shortened(&area.name)),
        "Each unit's orientation, from its power spectrum. A pale cell with a short bar has little.",
    ))
}

/// The error, and the rounds that a sample took, as training went on.
pub fn learning_curves(network: &Network, record: &Record) -> Vec<Figure> {
    let phases = &network.model().training.phases;
    let chart = |label: &str, value: fn(&Point) -> Option<f64>| {
        let series = record.curve.chunk_by(|a, b| a.phase == b.phase).filter_map(|points| {
            let phase = points[0].phase;
            let given = phases.get(phase).and_then(|phase| phase.name.clone());
            let name = given.unwrap_or_else(|| format!("phase {}", phase + 1));
            let points =
                points.iter().filter_map(|point| Some((point.sample as f64, value(point)?)));
            let series = Series {
                name: if phases.len() > 1 { name } else { String::new() },
                points: points.collect(),
                colour: phase,
            };
            (!series.points.is_empty()).then_some(series)
        });
        let (x, y) = (("samples".to_owned(), Scale::FromZero), (label.to_owned(), Scale::FromZero));
        let chart =
            Chart { x, y, series: series.collect(), marks: Marks::LineAndDots, ..Chart::default() };
        (!chart.series.is_empty()).then(|| chart.figure())
    };
    let error = chart("error", |point| point.error).map(|figure| {
        figure.titled("Learning curve", "The error rate, or for real targets the root mean square error, on the first task that each phase teaches.")
    });
    let rounds = chart("rounds per sample", |point| {
        Some(point.counts.rounds as f64 / point.counts.samples.max(1) as f64)
    });
    let rounds = rounds.map(|figure| {
        figure.titled("Settling during training", "The mean number of rounds that a sample took.")
    });
    let varies = record.curve.iter().any(|point| point.counts.rounds != point.counts.samples);
    error.into_iter().chain(rounds.filter(|_| varies)).collect()
}
