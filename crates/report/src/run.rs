//! The page of one run.

use std::{collections::BTreeSet, iter::zip};

use base64::prelude::{BASE64_STANDARD, Engine};
use isocortex_analysis::watch::{AreaTimes, Film, Frame};
use isocortex_core::{
    Network,
    model::Schedule,
    network::{Change, Event},
};
use isocortex_engine::{Outcome, Verdict};
use ndarray::ArrayView2;
use serde_json::json;

use crate::{
    Chart, Figure, Page, Scale, Series, architecture,
    architecture::{Diagram, Paint},
    draw::{
        colour::{HEAT, Ramp, VIRIDIS},
        extremes,
        svg::{Anchor, Pen, Svg},
        ticks::{Span, number},
    },
};

/// With more areas than this, there is one residual curve for all.
const MOST_CURVES: usize = 8;

/// The page of a run of the model called `name`: its verdict, a player of activity and residuals,
/// residual curves, the architecture, and the `times` of its areas.
pub fn run_page(
    name: &str,
    network: &Network,
    outcome: &Outcome,
    film: &Film,
    times: &[AreaTimes],
) -> Page {
    let settings = network.settings();
    let subtitle =
        format!("One run under the {} schedule, with seed {}", settings.schedule, settings.seed);
    let mut page = Page::new(name, &subtitle);
    let count = |count: u64| number(count as f64, 9);
    let verdict = match outcome.verdict {
        Verdict::Oscillating { period } => format!("oscillating, period {period}"),
        verdict => verdict.name().to_owned(),
    };
    let mut facts = vec![("verdict", verdict), ("rounds", count(outcome.rounds))];
    facts.extend(outcome.ticks.map(|ticks| ("ticks", count(ticks))));
    facts.push(("messages", count(outcome.messages)));
    facts.extend((outcome.lost > 0).then(|| ("lost", count(outcome.lost))));
    facts.push(("last residual", number(outcome.residual, 2)));
    facts.push(("columns", count(network.columns() as u64)));
    page.facts(&facts);

    let unit = if settings.schedule == Schedule::Timed { "tick" } else { "round" };
    let levels = BTreeSet::from_iter(network.areas().iter().map(|area| area.level)).len();
    let across = network.areas().len().div_ceil(levels);
    let side = (560.0 / levels.max(across) as f64).clamp(64.0, 340.0);
    match Diagram::new(network, side, false) {
        Ok(diagram) => add_player(&mut page, &diagram, network, film, unit),
        Err(error) => page.paragraph(&error.message),
    }
    let mut figures = vec![residual_curves(network, film, unit)];
    figures.extend(architecture(network));
    page.section("Convergence and architecture", &figures);

    page.heading(&format!("Onset and settling, in {unit}s"));
    let mut areas: Vec<_> = zip(network.areas(), times).collect();
    areas.sort_by_key(|(_, times)| times.onset.unwrap_or(u64::MAX));
    let row = |(area, times): (&isocortex_core::network::Sheet, &AreaTimes)| {
        let onset = times.onset.map_or("never".to_owned(), count);
        vec![
            area.name.clone(),
            area.level.to_string(),
            onset,
            times.settled.map(count).unwrap_or_default(),
        ]
    };
    page.table(&["area", "level", "onset", "settled"], &Vec::from_iter(areas.into_iter().map(row)));
    page
}

/// One quantity in every cell of every frame, as levels of a ramp.
struct Reel {
    title: &'static str,
    caption: &'static str,
    label: &'static str,
    ramp: Ramp,
    span: Span,
    levels: Vec<u8>,
}

fn activity(network: &Network, film: &Film) -> Reel {
    let mut ranges = Vec::new();
    for (area, screen) in zip(network.areas(), &film.screens) {
        let values = film.frames.iter().flat_map(|frame| &frame.activity[screen.cells.clone()]);
        let seen = extremes(values.map(|&value| value.into()).chain([0.0]));
        let range = seen.filter(|(low, high)| area.kind.states().is_none() && high > low);
        ranges.extend(screen.cells.clone().map(|_| range.unwrap_or((0.0, 1.0))));
    }
    let level = |(&value, (low, high)): (&f32, &(f64, f64))| {
        Ramp::level((f64::from(value) - low) / (high - low))
    };
    Reel {
        title: "Activity",
        caption: "For a column of two states, the probability of the second; for one of more, that \
                  of the likeliest. Other kinds show their activity within its range over the run.",
        label: "activity",
        ramp: VIRIDIS,
        span: Span::between(0.0, 1.0, false),
        levels: film
            .frames
            .iter()
            .flat_map(|frame| zip(&frame.activity, &ranges).map(level))
            .collect(),
    }
}

fn residuals(network: &Network, film: &Film) -> Reel {
    let values = || film.frames.iter().flat_map(|frame| &frame.residual).map(|&it| f64::from(it));
    let least = network.settings().tolerance.max(1e-16);
    let span = Span::logarithmic([least, extremes(values()).unwrap_or_default().1.max(1.0)]);
    Reel {
        title: "Residual",
        caption: "The largest undamped change of a column's messages since the frame before.",
        label: "residual",
        ramp: HEAT,
        levels: values().map(|value| Ramp::level(span.share(value))).collect(),
        span,
    }
}

fn add_player(page: &mut Page, diagram: &Diagram, network: &Network, film: &Film, unit: &str) {
    let time = |(index, frame): (usize, &Frame)| match index {
        0 => "at rest".to_owned(),
        _ => format!("{unit} {}", frame.time),
    };
    let times: Vec<_> = film.frames.iter().enumerate().map(time).collect();
    let (last, cells) = (times.len() - 1, film.frames[0].activity.len());
    let reels = [activity(network, film), residuals(network, film)];
    let figures = reels.each_ref().map(|reel| {
        let levels = |area: usize| {
            let screen = &film.screens[area];
            let levels = &reel.levels[last * cells..][screen.cells.clone()];
            let shape = <(usize, usize)>::from(screen.shape);
            ArrayView2::from_shape(shape, levels).expect("a screen's cells fill its shape")
        };
        let Reel { ramp, label, .. } = *reel;
        let figure =
            diagram.painted(&Paint { levels: &levels, ramp, ticks: &reel.span.ticks, label });
        stamped(figure, &times[last]).titled(reel.title, reel.caption)
    });
    let reel = |reel: &Reel| {
        let palette = reel.ramp.levels().map(|fill| [fill.to_string(), fill.ink().to_string()]);
        json!({"palette": Vec::from_iter(palette), "levels": BASE64_STANDARD.encode(&reel.levels)})
    };
    let screens = film.screens.iter().map(|it| [it.cells.start, it.shape.rows, it.shape.columns]);
    // No name from the model is in here, so nothing can end the element early.
    let data = json!({
        "times": times,
        "cells": cells,
        "screens": Vec::from_iter(screens),
        "reels": reels.each_ref().map(reel),
    });
    page.heading("Over time");
    page.markup(&format!(
        r#"<div class="player"><div class="controls"><button>Play</button><input type="range" aria-label="time" autocomplete="off" min="0" max="{last}" value="{last}"><output>{}</output></div>"#,
        times[last]
    ));
    page.figures(&figures);
    page.markup(&format!(r#"<script type="application/json">{data}</script></div>"#));
}

/// `figure` under the time that it shows, so that a saved frame says which it is.
fn stamped(figure: Figure, time: &str) -> Figure {
    let mut svg = Svg::default();
    svg.add(r#"<g class="clock">"#);
    svg.text((16.0, 14.0), Anchor::Start, Pen::sized(12.0), time);
    svg.add(format_args!("</g><g transform=\"translate(0 12)\">\n{}</g>", figure.body));
    svg.finish(figure.width, figure.height + 12.0)
}

fn residual_curves(network: &Network, film: &Film, unit: &str) -> Figure {
    // Changes at the level of rounding would take up most of the axis.
    let least = (network.settings().tolerance / 1e3).min(1e-12);
    let series = |colour: usize, name: &str, cells: std::ops::Range<usize>| {
        let largest =
            |frame: &Frame| frame.residual[cells.clone()].iter().copied().fold(0.0, f32::max);
        let points = film.frames.iter().map(|frame| (frame.time as f64, f64::from(largest(frame))));
        Series {
            name: name.to_owned(),
            points: points.filter(|point| point.1 > least).collect(),
            colour,
        }
    };
    let series = match film.screens.len() {
        2..=MOST_CURVES => zip(network.areas(), &film.screens)
            .map(|(area, screen)| series(area.id, &area.name, screen.cells.clone()))
            .collect(),
        _ => vec![series(0, "", 0..film.frames[0].residual.len())],
    };
    let rule = |event: &Event| {
        let word = if matches!(event.change, Change::Clamp(_)) { "stimulus" } else { "lesion" };
        (event.at as f64, word.to_owned())
    };
    let mut rules: Vec<_> =
        network.events().iter().filter(|event| event.at > 0).map(rule).collect();
    rules.dedup_by_key(|rule| rule.0);
    rules.truncate(40);
    let (x, y) = ((unit.to_owned(), Scale::Linear), ("residual".to_owned(), Scale::Log));
    Chart { x, y, series, rules, ..Chart::default() }.figure().titled(
        "Residual curves",
        "The largest undamped change of any message, at the times when there was one.",
    )
}
