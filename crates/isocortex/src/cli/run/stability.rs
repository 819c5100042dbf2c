//! `isocortex run --stability`.

use std::io::{self, Write};

use isocortex_analysis::stability::{FixedPoint, Landscape, Remedy, Stability};
use ndarray::{Array1, Axis};
use serde_json::{Value, json};

use crate::{
    Beliefs, Network, Selection,
    cli::{
        output::{JsonObject, counted},
        table::Table,
    },
};

/// How many links and columns are named in text, and how many columns in JSON.
const NAMED: (usize, usize) = (3, 20);

pub struct Why<'a> {
    pub network: &'a Network,
    pub selection: &'a Selection<'a>,
    pub landscape: &'a Landscape,
    /// Whether the run itself reached a fixed point.
    pub converged: bool,
}

impl Why<'_> {
    fn points(&self) -> impl Iterator<Item = &FixedPoint> {
        self.landscape.own.iter().chain(&self.landscape.others)
    }

    /// The link with its place in the model, since two areas may be joined by several.
    fn link_name(&self, pathway: usize) -> String {
        let pathway = &self.network.pathways()[pathway];
        let place = pathway.written.map(|index| format!(" (links[{index}])"));
        self.network.pathway_name(pathway) + &place.unwrap_or_default()
    }

    pub fn write_json(&self, json: &mut JsonObject<impl Write>) -> io::Result<()> {
        let own = self.landscape.own.as_ref().and_then(|point| point.stability.as_ref().ok());
        json.field("spectral_radius", own.map(|stability| stability.spectral_radius))?;
        json.field("stable", own.map(Stability::is_stable))?;
        json.field("stability", own.map(|stability| self.details(stability)))?;
        json.field("random_starts", self.landscape.starts)?;
        json.field("unsettled_starts", self.landscape.unsettled)?;
        let out = json.key("fixed_points")?;
        out.write_all(b"[")?;
        for (index, point) in self.points().enumerate() {
            out.write_all(if index == 0 { b"" } else { b"," })?;
            let stability = point.stability.as_ref().ok();
            let mut json = JsonObject::new(&mut *out)?;
            json.field("starts", point.starts)?;
            json.field("spectral_radius", stability.map(|stability| stability.spectral_radius))?;
            json.field("stable", stability.map(Stability::is_stable))?;
            json.field("beliefs", Beliefs::new(self.selection, |a| point.beliefs[a.id].clone()))?;
            json.close()?;
        }
        out.write_all(b"]")
    }

    fn details(&self, stability: &Stability) -> Value {
        let links = stability.links.iter();
        let links =
            links.map(|&(link, share)| json!({"link": self.link_name(link), "share": share}));
        let columns = stability.columns.iter().take(NAMED.1).map(
            |&(column, share)| json!({"column": self.network.column_name(column), "share": share}),
        );
        json!({
            "resolved": stability.resolved,
            "eigenvalue": {"real": stability.eigenvalue.0, "imaginary": stability.eigenvalue.1},
            "period": stability.period(),
            "links": links.collect::<Value>(),
            "columns": columns.collect::<Value>(),
            "remedy": stability.remedy,
        })
    }

    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out)?;
        match self.landscape.own.as_ref().map(|point| &point.stability) {
            None => writeln!(out, "No fixed point was found from where the run stopped.")?,
            Some(Err(obstacle)) => writeln!(out, "There is no spectral radius: {obstacle}.")?,
            Some(Ok(stability)) => self.explain(stability, out)?,
        }
        let Landscape { own, others, starts, unsettled } = self.landscape;
        if *starts == 0 {
            return Ok(());
        }
        let further = if own.is_some() { "further fixed point" } else { "fixed point" };
        let found = match others.len() {
            0 => format!("no {further}"),
            count => counted(count as u64, further),
        };
        write!(out, "\n{} found {found}", counted(*starts, "random start"))?;
        match unsettled {
            0 => writeln!(out, ".")?,
            _ => writeln!(out, "; {unsettled} did not converge.")?,
        }
        if others.is_empty() { Ok(()) } else { self.list(out) }
    }

    fn explain(&self, stability: &Stability, out: &mut impl Write) -> io::Result<()> {
        let (radius, stable) = (stability.spectral_radius, stability.is_stable());
        let which =
            if self.converged { "This fixed point" } else { "The fixed point that it missed" };
        let (verdict, about) = (
            if stable { "stable" } else { "unstable" },
            if stability.resolved { "" } else { "about " },
        );
        writeln!(
            out,
            "{which} is {verdict}: an undamped synchronous round has spectral radius {about}{radius:.4}."
        )?;
        if radius == 0.0 {
            return writeln!(out, "Every small disturbance is gone after a few rounds.");
        }
        let change = if stable { "The slowest disturbance shrinks" } else { "A disturbance grows" };
        write!(out, "{change} by {:.1}% a round", 100.0 * (radius - 1.0).abs())?;
        match stability.period() {
            Some(period) => writeln!(out, ", and swings with a period of {period:.1} rounds.")?,
            None => writeln!(out, ", without swinging.")?,
        }
        let list = |shares: &[(usize, f64)], name: &dyn Fn(usize) -> String| {
            let named = shares.iter().take(NAMED.0).filter(|(_, share)| *share >= 0.005);
            let named = named.map(|&(at, share)| format!("{} {:.0}%", name(at), 100.0 * share));
            named.collect::<Vec<_>>().join(", ").replace(char::is_control, "\u{fffd}")
        };
        let links = list(&stability.links, &|link| self.link_name(link));
        writeln!(out, "Links that carry it: {}", if links.is_empty() { "many" } else { &links })?;
        let even = 1.0 / stability.columns.len() as f64;
        if stability.columns.first().is_some_and(|&(_, share)| share > (1.5 * even).max(0.005)) {
            let columns = list(&stability.columns, &|column| self.network.column_name(column));
            writeln!(out, "Columns that send it: {columns}")?;
        }
        match stability.remedy {
            Some(Remedy { damping, spectral_radius }) if spectral_radius < 1.0 => {
                let effect = if stable { "settle faster" } else { "stable" };
                writeln!(
                    out,
                    "--damping {damping} makes it {effect}, with radius {spectral_radius:.4}."
                )
            }
            Some(Remedy { damping, .. }) => writeln!(
                out,
                "--damping {damping} stops the swinging, but no damping makes this fixed point \
                 stable: another disturbance grows steadily."
            ),
            None if stable => writeln!(out, "Damping would not make it settle faster."),
            None => writeln!(out, "No damping makes it stable."),
        }
    }

    /// Shows each fixed point by the belief in which they differ most.
    fn list(&self, out: &mut impl Write) -> io::Result<()> {
        let points: Vec<_> = self.points().collect();
        let mut widest = (f64::MIN, &self.network.areas()[0], (0, 0));
        for area in self.network.areas() {
            for (place, &first) in points[0].beliefs[area.id].indexed_iter() {
                let gaps = points.iter().map(|point| (point.beliefs[area.id][place] - first).abs());
                // Of equal gaps, the last state of the first column is the one to show.
                let gap = gaps.sum::<f64>() + 1e-4 * place.1 as f64 / area.kind.size() as f64;
                if gap > widest.0 + 1e-5 {
                    widest = (gap, area, place);
                }
            }
        }
        let (_, area, (index, state)) = widest;
        let state_name = Beliefs::state_name(area, state);
        let mut table = Table::right_aligned(1..5);
        let own = format!("{}={state_name}", area.column_name(index));
        let mean = (area.count() > 1).then(|| format!("mean of {}", area.name));
        table.row(["fixed point", "starts", "radius", &own].into_iter().chain(mean.as_deref()));
        for (number, point) in points.iter().enumerate() {
            let beliefs = &point.beliefs[area.id];
            let means = beliefs.mean_axis(Axis(0)).filter(|_| mean.is_some());
            let is_own = number == 0 && self.landscape.own.is_some();
            let cells = [
                format!("{}{}", number + 1, if is_own { " (above)" } else { "" }),
                point.starts.to_string(),
                point
                    .stability
                    .as_ref()
                    .map_or("-".into(), |s| format!("{:.4}", s.spectral_radius)),
                format!("{:.6}", beliefs[(index, state)]),
            ];
            table.row(
                cells.into_iter().chain(means.map(|m: Array1<f64>| format!("{:.6}", m[state]))),
            );
        }
        table.write(out)
    }
}
