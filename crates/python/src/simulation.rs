//! A simulation that Python steps through and looks into.

use std::collections::BTreeMap;

use isocortex::{
    Network,
    engine::Until,
    model::Target,
    ndarray::{ArrayD, aview1},
    network::{Pathway, Sheet},
};
use numpy::IntoPyArray;
use parking_lot::Mutex;
use pyo3::{prelude::*, types::PyDict};

use crate::{
    arrays::{Array, Stacks},
    error::raise,
    job::Threads,
    model::Model,
    settle::{Ran, advance, ran},
};

#[pyclass(module = "isocortex._native")]
pub struct Simulation {
    model: Py<Model>,
    /// Never locked: Python's borrow of the class already makes each use exclusive.
    inner: Mutex<isocortex::Simulation>,
}

fn area<'a>(network: &'a Network, name: &str) -> PyResult<&'a Sheet> {
    network.area(name).map_err(raise)
}

fn missing(what: std::fmt::Arguments) -> PyErr {
    raise(isocortex::Error::new(what))
}

#[pymethods]
impl Simulation {
    #[new]
    fn new(py: Python, model: Py<Model>, threads: Threads) -> PyResult<Self> {
        let inner = model.get().job(py, threads, None, |job| model.get().wire(threads, job))?;
        Ok(Simulation { model, inner: Mutex::new(inner) })
    }

    fn time(&mut self) -> u64 {
        self.inner.get_mut().time()
    }

    fn reset(&mut self, py: Python) -> PyResult<()> {
        let simulation = self.inner.get_mut();
        match simulation.shards() {
            1 => py.detach(|| simulation.reset()),
            shards => self.model.get().job(py, Threads(Some(shards)), None, |_| {
                simulation.reset();
                Ok(())
            })?,
        }
        Ok(())
    }

    fn observe(&mut self, evidence: &Bound<PyDict>) -> PyResult<()> {
        let (model, simulation) = (self.model.get(), self.inner.get_mut());
        let applied = model.evidence(evidence)?.iter().try_for_each(|it| simulation.apply(it));
        applied.map_err(|error| model.raise(error))
    }

    fn lesion(&mut self, part: &str) -> PyResult<()> {
        let target = isocortex::target("lesion", part, &self.model.get().network).map_err(raise)?;
        self.inner.get_mut().lesion(&target).map_err(|error| self.model.get().raise(error))
    }

    /// Runs up to the time `end`, or without one to a verdict.
    fn run<'py>(
        &mut self,
        py: Python<'py>,
        end: Option<u64>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Ran<'py>> {
        let (simulation, until) = (self.inner.get_mut(), end.map_or(Until::Settled, Until::Time));
        let ended = advance(py, self.model.get(), simulation, until, progress.as_ref())?;
        ran(py, simulation, ended)
    }

    fn messages<'py>(&mut self, py: Python<'py>, from: &str, to: &str) -> PyResult<Array<'py>> {
        let (network, simulation) = (&self.model.get().network, self.inner.get_mut());
        let projection = Target::Projection(from.to_owned(), to.to_owned());
        let lanes = network.lanes_of(&projection).map_err(raise)?;
        let (sender, values) = (area(network, from)?, simulation.messages());
        let mut stacks = Stacks::new(sender);
        for sent in simulation.message_layout() {
            let on_link = lanes.iter().any(|lane| lane / 2 == sent.pathway);
            if on_link && sender.columns().contains(&sent.column) {
                stacks.push(sent.column - sender.first, aview1(&values[sent.range]).into_dyn());
            }
        }
        Ok(stacks.into_array(py, sender, true))
    }

    fn variable<'py>(&mut self, py: Python<'py>, of: &str, name: &str) -> PyResult<Array<'py>> {
        let area = area(&self.model.get().network, of)?;
        let known = area.kind.variables();
        if !known.contains(&name) {
            return Err(raise(isocortex::ModelError::unknown("variable", name, known.to_vec())));
        }
        let mut stacks = Stacks::new(area);
        for index in 0..area.count() {
            let values = self.inner.get_mut().variable(area, index, name).unwrap_or_default();
            stacks.push(index, aview1(&values).into_dyn());
        }
        Ok(stacks.into_array(py, area, false))
    }

    fn weights<'py>(&mut self, py: Python<'py>, below: &str, above: &str) -> PyResult<Array<'py>> {
        let model = self.model.get();
        let (source, target) = (area(&model.network, below)?, area(&model.network, above)?);
        let joins = |link: &&Pathway| (link.source, link.target) == (source.id, target.id);
        let mut stacks = Stacks::new(target);
        for link in model.network.pathways().iter().filter(joins) {
            let mut tables = Vec::new();
            let shown = self.inner.get_mut().link_weights(link, |edge, table| {
                tables.push(((edge.offset, edge.source), edge.target, table.to_owned()));
            });
            shown.map_err(|error| model.raise(error))?;
            tables.sort_by_key(|&(place, ..)| place);
            tables.iter().for_each(|(_, column, it)| stacks.push(*column, it.view().into_dyn()));
        }
        if stacks.is_empty() {
            return Err(missing(format_args!("no link from `{below}` to `{above}` shows weights")));
        }
        Ok(stacks.into_array(py, target, true))
    }

    fn arrays<'py>(&mut self, py: Python<'py>, of: &str) -> PyResult<BTreeMap<String, Array<'py>>> {
        let (area, simulation) = (area(&self.model.get().network, of)?, self.inner.get_mut());
        let (mut private, mut shared) = (BTreeMap::new(), BTreeMap::<_, ArrayD<f64>>::new());
        for index in 0..area.count() {
            simulation.private_weights(area, index, &mut |name, array| {
                let stacks = private.entry(name.to_owned()).or_insert_with(|| Stacks::new(area));
                stacks.push(index, array.view());
            });
        }
        simulation.shared_weights(area, &mut |name, array| {
            let mark = if private.contains_key(name) { "shared " } else { "" };
            shared.insert(format!("{mark}{name}"), array.to_owned());
        });
        let private = private.into_iter().map(|(name, it)| (name, it.into_array(py, area, false)));
        Ok(private
            .chain(shared.into_iter().map(|(name, it)| (name, it.into_pyarray(py))))
            .collect())
    }
}
