//! Exact answers, stability, and figures.

use isocortex::{
    Exact, Verdict,
    analysis::{fields::Fields, stability::Landscape},
    report::{self, Figure, learned},
};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::{
    arrays::{Array, grid_axes},
    error::ImpossibleEvidence,
    job::Threads,
    model::Model,
};

/// The width in which figures are set out as one.
const SHEET_WIDTH: f64 = 1200.0;
const IMPOSSIBLE: &str = "the evidence is impossible";

/// A title, a caption and an SVG document.
pub type Drawn = (String, String, String);

/// The spectral radius, its eigenvalue, each link's share, the damping that would help, and how
/// many fixed points were found.
type Stable = (f64, (f64, f64), Vec<(String, f64)>, Option<f64>, usize);

/// Each figure, or with `joined` all of them as one.
pub fn drawn(mut figures: Vec<Figure>, joined: bool) -> Vec<Drawn> {
    if joined && figures.len() != 1 {
        figures = vec![Figure::panels(&figures, SHEET_WIDTH)];
    }
    figures.iter().map(|it| (it.title.clone(), it.caption.clone(), it.svg())).collect()
}

#[pymethods]
impl Model {
    /// Every column's exact marginal, end to end.
    fn exact<'py>(&self, py: Python<'py>, memory: u64) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let threads = Threads::default();
        let exact = self.job(py, threads, None, |job| {
            Exact::of(&mut self.wire(threads, job)?, &self.file.origin, memory, false)
        })?;
        let exact = exact.ok_or_else(|| ImpossibleEvidence::new_err(IMPOSSIBLE))?;
        Ok(exact.marginals.beliefs.concat().into_pyarray(py))
    }

    fn stability(&self, py: Python, starts: u64) -> PyResult<Stable> {
        let threads = Threads::default();
        let found = self.job(py, threads, None, |job| {
            let mut simulation = self.wire(threads, job)?;
            let outcome = simulation.settle().map_err(|error| self.explain(error))?;
            if let Verdict::Impossible { .. } = outcome.verdict {
                return Ok(None);
            }
            let landscape = Landscape::explore(&mut simulation, &outcome, starts);
            let Landscape { own, others, .. } = landscape.map_err(|error| self.explain(error))?;
            let own = own.ok_or_else(|| isocortex::Error::new("no fixed point was found"))?;
            Ok(Some((own.stability.map_err(isocortex::Error::new)?, 1 + others.len())))
        })?;
        let (stability, count) = found.ok_or_else(|| ImpossibleEvidence::new_err(IMPOSSIBLE))?;
        let name = |link: usize| self.network.pathway_name(&self.network.pathways()[link]);
        let links = stability.links.iter().map(|&(link, share)| (name(link), share)).collect();
        let damping = stability.remedy.map(|remedy| remedy.damping);
        Ok((stability.spectral_radius, stability.eigenvalue, links, damping, count))
    }

    fn receptive_fields<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Array<'py>> {
        let area = self.network.area(name).map_err(crate::error::raise)?;
        let images = self.job(py, Threads(Some(1)), None, |job| {
            let all = Fields::all(&self.wire(Threads(Some(1)), job)?);
            let all = all.map_err(|error| self.explain(error))?;
            let none = || isocortex::Error::new(format_args!("`{name}` has no receptive fields"));
            all.into_iter().find(|it| it.area == area.id).map(|it| it.images).ok_or_else(none)
        })?;
        // Columns that share their weights have one set of fields.
        let grid = if images.dim().0 == area.count() { grid_axes(area) } else { Vec::new() };
        let shape = [&grid, &images.shape()[1..]].concat();
        let shaped =
            images.to_shape(shape).map_err(|e| crate::error::Error::new_err(e.to_string()));
        Ok(shaped?.into_owned().into_pyarray(py))
    }

    /// The architecture and, if it was trained, what it learned.
    fn figures(&self, py: Python, joined: bool) -> PyResult<Vec<Drawn>> {
        self.job(py, Threads(Some(1)), None, |job| {
            let architecture = report::architecture(&self.network);
            let mut figures = vec![architecture.map_err(|error| self.explain(error))?];
            if let Some(weights) = &self.file.model.learned {
                let simulation = self.wire(Threads(Some(1)), job)?;
                let fields = Fields::all(&simulation).map_err(|error| self.explain(error))?;
                figures.extend(learned::learning_curves(&self.network, weights.0.record()));
                figures
                    .extend(learned::weights(&simulation, &fields).map_err(|e| self.explain(e))?);
            }
            Ok(drawn(figures, joined))
        })
    }
}
