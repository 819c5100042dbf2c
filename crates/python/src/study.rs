//! Studies, as columns.

use std::{ops::ControlFlow, path::PathBuf};

use isocortex::{
    report::study::Plots,
    study::{self, Axis, Bench, Cell, Options, Row},
};
use numpy::IntoPyArray;
use pyo3::{prelude::*, types::PyDict};

use crate::{
    analysis::{Drawn, drawn},
    error::raise,
    job::Threads,
    model::Model,
};

#[pyclass(frozen, module = "isocortex._native")]
pub struct Study(study::Study);

#[pymethods]
impl Model {
    /// Each of `vary` is as for `--vary`. `pinned` are the paths that the caller has set.
    #[expect(clippy::too_many_arguments)]
    fn study(
        &self,
        py: Python,
        vary: Vec<String>,
        seeds: Option<usize>,
        pinned: Vec<String>,
        output: Option<PathBuf>,
        threads: Threads,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Study> {
        self.job(py, threads, progress.as_ref(), |job| {
            let axis = |text: &String| text.parse().map_err(|e: isocortex::Error| e.in_file(text));
            let axes = vary.iter().map(axis).collect::<Result<Vec<Axis>, _>>()?;
            let mut file = self.file.clone();
            let design = study::plan(&mut file, axes, seeds, &pinned)?;
            let runs = design.runs() as u64;
            let resources = isocortex::resources(threads.0);
            let options = Options { resources, curves: true, ..Options::default() };
            let bench = Bench::new(file, design, &self.kinds.registry, options)?;
            let stored = output.map(|path| bench.open(&path)).transpose()?;
            let results = bench.run_all(stored, |done| {
                job.report(("studying", done as u64, runs));
                if job.is_stopped() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            results.map(Study)
        })
    }
}

#[pymethods]
impl Study {
    #[staticmethod]
    fn read(py: Python, folder: PathBuf) -> PyResult<Self> {
        py.detach(|| study::Study::read(&folder)).map(Study).map_err(raise)
    }

    fn columns<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let headings = Row::headings(&self.0.design);
        let mut cells = vec![Vec::new(); headings.len()];
        for row in &self.0.rows {
            let own = row.cells(&self.0.design).into_iter().zip(&mut cells);
            own.for_each(|((_, cell), column)| column.push(cell));
        }
        let columns = PyDict::new(py);
        for (heading, cells) in headings.into_iter().zip(cells) {
            columns.set_item(heading, column(py, &cells)?)?;
        }
        Ok(columns)
    }

    fn figures(&self, joined: bool) -> Vec<Drawn> {
        let plots = Plots::new(&self.0);
        let groups = [plots.phase_diagrams(), plots.charts(), plots.residual_curves()];
        // As one picture, the first group is the summary.
        let groups = groups.into_iter().filter(|group| !group.is_empty());
        drawn(groups.take(if joined { 1 } else { usize::MAX }).flatten().collect(), joined)
    }

    fn page(&self) -> String {
        Plots::new(&self.0).page(None).html()
    }
}

/// An array of integers if every cell is one, or else of floats, or else of texts.
fn column<'py>(py: Python<'py>, cells: &[Cell]) -> PyResult<Bound<'py, PyAny>> {
    let count = |cell: &Cell| if let Cell::Count(count) = cell { Some(*count) } else { None };
    if let Some(counts) = cells.iter().map(count).collect::<Option<Vec<_>>>() {
        let signed = counts.iter().map(|&count| i64::try_from(count));
        return Ok(match signed.collect::<Result<Vec<_>, _>>() {
            Ok(signed) => signed.into_pyarray(py).into_any(),
            Err(_) => counts.into_pyarray(py).into_any(),
        });
    }
    let number = |cell: &Cell| match cell {
        Cell::Empty => Some(f64::NAN),
        Cell::Count(count) => Some(*count as f64),
        Cell::Number(number) => Some(*number),
        Cell::Text(_) => None,
    };
    if let Some(numbers) = cells.iter().map(number).collect::<Option<Vec<_>>>() {
        return Ok(numbers.into_pyarray(py).into_any());
    }
    let texts = cells.iter().map(|cell| match cell {
        Cell::Empty => String::new(),
        Cell::Count(count) => count.to_string(),
        Cell::Number(number) => number.to_string(),
        Cell::Text(text) => text.to_string(),
    });
    py.import("numpy")?.call_method1("array", (texts.collect::<Vec<_>>(),))
}
