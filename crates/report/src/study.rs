//! The figures and the page of a study.

use isocortex_analysis::study::{Axis, Curve, Ending, Row, Study, Summary};
use isocortex_core::{Network, model::Schedule};
use ndarray::Array2;

use crate::{
    Chart, Figure, Marks, Page, Scale, Series, architecture,
    draw::{
        colour::{HEAT, VIRIDIS},
        extremes,
        heatmap::Heatmap,
        spread,
        ticks::{Span, number},
    },
};

/// The most series of a chart, and the most panels of a figure.
const MOST: usize = 12;
/// The most runs that are drawn as dots over one value.
const MOST_DOTS: usize = 200;

/// Something that is plotted.
struct Measure {
    title: &'static str,
    label: &'static str,
    caption: &'static str,
    scale: Scale,
    of_summary: fn(&Summary) -> Option<f64>,
    /// Its value in one run, if it has one.
    of_row: Option<fn(&Row) -> Option<f64>>,
}

fn converged(row: &Row, value: Option<f64>) -> Option<f64> {
    value.filter(|_| row.verdict == Ending::Converged)
}

static MEASURES: [Measure; 5] = [
    Measure {
        title: "Share converged",
        label: "share converged",
        caption: "The share of runs that reached a fixed point.",
        scale: Scale::Share,
        of_summary: |summary| Some(summary.share_converged),
        of_row: None,
    },
    Measure {
        title: "Rounds",
        label: "rounds to converge",
        caption: "The median over the runs that converged.",
        scale: Scale::Log,
        of_summary: |summary| summary.rounds,
        of_row: Some(|row| converged(row, Some(row.rounds as f64))),
    },
    Measure {
        title: "Error rate",
        label: "error rate",
        caption: "The mean over all runs.",
        scale: Scale::FromZero,
        of_summary: |summary| summary.error_rate,
        of_row: Some(|row| row.error_rate),
    },
    Measure {
        title: "Messages",
        label: "messages to converge",
        caption: "The median over the runs that converged.",
        scale: Scale::Log,
        of_summary: |summary| summary.messages,
        of_row: Some(|row| converged(row, Some(row.messages as f64))),
    },
    Measure {
        title: "Distance from exact",
        label: "distance from the exact beliefs",
        caption: "The mean over the runs that converged.",
        scale: Scale::FromZero,
        of_summary: |summary| summary.distance,
        of_row: Some(|row| converged(row, row.distance)),
    },
];

/// A study, ready to be drawn.
pub struct Plots<'a> {
    study: &'a Study,
    summaries: Vec<(Vec<usize>, Summary)>,
    /// The axes that have more than one value, the schedule last.
    varied: Vec<usize>,
}

impl<'a> Plots<'a> {
    /// Sums up `study`.
    pub fn new(study: &'a Study) -> Self {
        let axes = &study.design.axes;
        let mut varied: Vec<_> = (0..axes.len()).filter(|&at| axes[at].values.len() > 1).collect();
        varied.sort_by_key(|&at| axes[at].is_schedule());
        Plots { study, summaries: study.summaries(), varied }
    }

    /// The whole page. It shows the architecture if it is given the model's `network`.
    pub fn page(&self, network: Option<&Network>) -> Page {
        let Study { name, design, rows, .. } = self.study;
        let keys: Vec<_> = self.varied.iter().map(|&axis| &*self.axis(axis).key).collect();
        let over = if keys.is_empty() { "seeds".to_owned() } else { keys.join(" × ") };
        let mut page = Page::new(
            name.rsplit(['/', '\\']).next().unwrap_or(name),
            &format!("A study over {over}"),
        );
        let (all, count) = (Summary::of(rows), |count: usize| number(count as f64, 9));
        let of = if self.study.is_complete() {
            String::new()
        } else {
            format!(" of {}", count(design.runs()))
        };
        let mut facts = vec![("runs", count(rows.len()) + &of), ("seeds", count(design.seeds))];
        let endings = [all.converged, all.oscillating, all.unsettled, all.impossible];
        let endings = Ending::ALL.into_iter().zip(endings).filter(|(_, runs)| *runs > 0);
        facts.extend(endings.map(|(ending, runs)| (ending.name(), count(runs))));
        page.facts(&facts);
        page.section("Phase diagram", &self.phase_diagrams());
        page.section("Measures", &self.charts());
        page.section("Residual curves", &self.residual_curves());
        page.heading("Summary");
        self.add_table(&mut page);
        page.section("Model", &Vec::from_iter(network.and_then(|it| architecture(it).ok())));
        page
    }

    /// Each measure against the first varied setting, with a line for each value of the others.
    pub fn charts(&self) -> Vec<Figure> {
        let Some((&along, others)) = self.varied.split_first() else { return Vec::new() };
        let (axis, groups) = (self.axis(along), self.groups(others));
        let numbers: Option<Vec<f64>> =
            axis.values.iter().map(|value| value.parse().ok()).collect();
        if numbers.is_none() && others.is_empty() && axis.values.len() <= 4 * MOST {
            return self.measures().map(|measure| self.comparison(measure, along)).collect();
        }
        let scale = match numbers.as_deref().and_then(|numbers| extremes(numbers.iter().copied())) {
            Some((low, high)) if low > 0.0 && high >= 100.0 * low => Scale::Log,
            Some(_) => Scale::Linear,
            None => Scale::Names(axis.values.clone()),
        };
        let chart = |measure: &Measure| {
            let series = groups.iter().enumerate().map(|(index, group)| {
                let mut points =
                    Vec::from_iter(self.within(others, group).map(|(levels, summary)| {
                        let x =
                            numbers.as_ref().map_or(levels[along] as f64, |all| all[levels[along]]);
                        (x, (measure.of_summary)(summary).unwrap_or(f64::NAN))
                    }));
                points.sort_by(|a, b| a.0.total_cmp(&b.0));
                let points = spread(points.len(), 2000).map(|at| points[at]).collect();
                Series {
                    name: self.name(others, group),
                    points,
                    colour: self.colour(others, group, index),
                }
            });
            let chart = Chart {
                x: (axis.key.clone(), scale.clone()),
                y: (measure.label.to_owned(), measure.scale.clone()),
                series: series.collect(),
                marks: if axis.values.len() > 50 { Marks::Line } else { Marks::LineAndDots },
                graded: self.is_graded(others),
                ..Chart::default()
            };
            chart.figure().titled(measure.title, measure.caption)
        };
        self.measures().map(chart).collect()
    }

    /// Bars, or a dot for each run, over each value of the only varied axis.
    fn comparison(&self, measure: &Measure, along: usize) -> Figure {
        let axis = self.axis(along);
        let mut values = vec![Vec::new(); axis.values.len()];
        match measure.of_row {
            Some(of_row) => self.study.rows.iter().for_each(|row| {
                values[self.study.design.run(row.run).levels[along]].extend(of_row(row));
            }),
            None => self.summaries.iter().for_each(|(levels, summary)| {
                values[levels[along]].extend((measure.of_summary)(summary));
            }),
        }
        let series = values.iter().enumerate().map(|(level, values)| {
            let middle = (values.len() as f64 - 1.0) / 2.0;
            let aside = |at: usize| (at as f64 - middle) * (0.6 / values.len() as f64).min(0.08);
            let points =
                spread(values.len(), MOST_DOTS).map(|at| (level as f64 + aside(at), values[at]));
            Series {
                points: points.collect(),
                colour: self.colour(&[along], &[level], level),
                ..Series::default()
            }
        });
        let (marks, caption) = match measure.of_row {
            Some(_) => (Marks::Dots, "A dot for each run that has this measure."),
            None => (Marks::Bars, measure.caption),
        };
        let x = (axis.key.clone(), Scale::Names(axis.values.clone()));
        let y = (measure.label.to_owned(), measure.scale.clone());
        Chart { x, y, series: series.collect(), marks, ..Chart::default() }
            .figure()
            .titled(measure.title, caption)
    }

    /// The share converged, the rounds and any error rate over the first two varied settings, with
    /// a panel for each value of the others.
    pub fn phase_diagrams(&self) -> Vec<Figure> {
        let [x, y, others @ ..] = &self.varied[..] else { return Vec::new() };
        let (across, up) = (self.axis(*x), self.axis(*y));
        let diagram = |measure: &Measure| {
            let values = self.summaries.iter().filter_map(|(_, it)| (measure.of_summary)(it));
            let (span, ramp) = match measure.scale {
                Scale::Share => (Span::between(0.0, 1.0, false), VIRIDIS),
                Scale::Log => (Span::logarithmic(values), HEAT),
                _ => (Span::from_zero(values), HEAT),
            };
            let panel = |group: &Vec<usize>| {
                let mut cells = Array2::default((up.values.len(), across.values.len()));
                for (levels, summary) in self.within(others, group) {
                    let value = (measure.of_summary)(summary);
                    let swings = measure.scale == Scale::Share && summary.oscillating > 0;
                    let text = value.map(|value| number(value, if value < 1.0 { 2 } else { 3 }));
                    cells[(levels[*y], levels[*x])] =
                        (value, text.unwrap_or_default() + if swings { "~" } else { "" });
                }
                let (x, y) = ((&*across.key, &across.values[..]), (&*up.key, &up.values[..]));
                let map = Heatmap { x, y, cells, ramp, span: &span, label: measure.label };
                map.figure().titled(self.name(others, group), "")
            };
            let mut panels: Vec<_> = self.groups(others).iter().map(panel).collect();
            let figure =
                if others.is_empty() { panels.remove(0) } else { Figure::panels(&panels, 1350.0) };
            let note = match measure.scale {
                Scale::Share => "A ~ marks where some runs oscillated.",
                _ => "A grey cell has no such run.",
            };
            let title = format!("{} over {} and {}", measure.title, across.key, up.key);
            figure.titled(title, format!("{} {note}", measure.caption))
        };
        let wanted = |measure: &&Measure| MEASURES[..3].iter().any(|it| it.title == measure.title);
        self.measures().filter(wanted).map(diagram).collect()
    }

    /// The residual curves of the first seed: one line per schedule, and a figure for each of a
    /// few values of the other settings. If the schedule is fixed, the last setting takes its part.
    pub fn residual_curves(&self) -> Vec<Figure> {
        let (others, lines) = self.varied.split_at(self.varied.len().saturating_sub(1));
        let curves = self.study.curves.iter().map(|it| (self.study.design.run(it.run).levels, it));
        let curves: Vec<(Vec<usize>, &Curve)> = curves.collect();
        let groups = self.groups(others);
        let figure = |group: &Vec<usize>| {
            let series = self.groups(lines).into_iter().enumerate().filter_map(|(index, line)| {
                let fits = |levels: &[usize]| {
                    matches(levels, others, group) && matches(levels, lines, &line)
                };
                let (_, curve) = curves.iter().find(|(levels, _)| fits(levels))?;
                let points = curve.points.iter().map(|&(round, residual)| (round as f64, residual));
                Some(Series {
                    name: self.name(lines, &line),
                    points: points.collect(),
                    colour: self.colour(lines, &line, index),
                })
            });
            let series: Vec<_> = series.collect();
            let longest =
                series.iter().filter_map(|it| it.points.last()).map(|it| it.0).fold(0.0, f64::max);
            let x =
                ("round".to_owned(), if longest > 300.0 { Scale::Log } else { Scale::FromZero });
            let y = ("residual".to_owned(), Scale::Log);
            let title = if others.is_empty() {
                "Residual curves".to_owned()
            } else {
                format!("Residuals at {}", self.name(others, group))
            };
            let caption = "The largest undamped change of any message, for the first seed. Zero lies \
                           on the lower edge. A free run is seen only at its end.";
            let chart = Chart { x, y, series, graded: self.is_graded(lines), ..Chart::default() };
            (longest > 0.0).then(|| chart.figure().titled(title, caption))
        };
        spread(groups.len(), 4).filter_map(|at| figure(&groups[at])).collect()
    }

    fn add_table(&self, page: &mut Page) {
        let mut headings: Vec<_> = self.varied.iter().map(|&axis| &*self.axis(axis).key).collect();
        headings.extend(["runs", "converged", "oscillating", "rounds", "ticks", "messages"]);
        headings.extend(["seconds", "distance", "fixed points", "error rate"]);
        let row = |(levels, it): &(Vec<usize>, Summary)| {
            let [runs, converged, oscillating, fixed_points] =
                [it.runs, it.converged, it.oscillating, it.fixed_points]
                    .map(|count| Some(count as f64));
            let numbers = [
                runs,
                converged,
                oscillating,
                it.rounds,
                it.ticks,
                it.messages,
                it.solve_seconds,
                it.distance,
                fixed_points,
                it.error_rate,
            ];
            let values =
                self.varied.iter().map(|&axis| self.axis(axis).values[levels[axis]].clone());
            values.chain(numbers.map(|it| it.map(|it| number(it, 3)).unwrap_or_default())).collect()
        };
        page.table(&headings, &Vec::from_iter(self.summaries.iter().map(row)));
    }

    fn axis(&self, index: usize) -> &'a Axis {
        &self.study.design.axes[index]
    }

    /// The measures that some runs have.
    fn measures(&self) -> impl Iterator<Item = &'static Measure> {
        MEASURES.iter().filter(|it| {
            self.summaries.iter().any(|(_, summary)| (it.of_summary)(summary).is_some())
        })
    }

    /// Combinations of the levels of `axes`: all, or an even choice of [`MOST`].
    fn groups(&self, axes: &[usize]) -> Vec<Vec<usize>> {
        let sizes: Vec<_> = axes.iter().map(|&axis| self.axis(axis).values.len()).collect();
        let level = |number: usize, at: usize| {
            number / sizes[at + 1..].iter().product::<usize>() % sizes[at]
        };
        let numbers = spread(sizes.iter().product(), MOST);
        numbers.map(|number| (0..axes.len()).map(|at| level(number, at)).collect()).collect()
    }

    fn within(
        &self,
        axes: &[usize],
        group: &[usize],
    ) -> impl Iterator<Item = &(Vec<usize>, Summary)> {
        self.summaries.iter().filter(move |(levels, _)| matches(levels, axes, group))
    }

    fn name(&self, axes: &[usize], group: &[usize]) -> String {
        let part = |(&axis, &level): (&usize, &usize)| match self.axis(axis) {
            axis if axis.is_schedule() => axis.values[level].clone(),
            Axis { key, values, .. } => {
                let value = values[level].parse().map_or(values[level].clone(), |it| number(it, 4));
                format!("{} {value}", key.rsplit('.').next().unwrap_or(key))
            }
        };
        axes.iter().zip(group).map(part).collect::<Vec<_>>().join(", ")
    }

    /// A schedule has the same colour in every study.
    fn colour(&self, axes: &[usize], group: &[usize], otherwise: usize) -> usize {
        match (axes, group) {
            (&[axis], &[level]) if self.axis(axis).is_schedule() => {
                self.axis(axis).values[level].parse().map_or(otherwise, |it: Schedule| it as usize)
            }
            _ => otherwise,
        }
    }

    fn is_graded(&self, axes: &[usize]) -> bool {
        matches!(axes, &[axis] if self.axis(axis).values.iter().all(|it| it.parse::<f64>().is_ok()))
    }
}

/// Whether a combination has the levels `group` on `axes`.
fn matches(levels: &[usize], axes: &[usize], group: &[usize]) -> bool {
    axes.iter().zip(group).all(|(&axis, &level)| levels[axis] == level)
}
