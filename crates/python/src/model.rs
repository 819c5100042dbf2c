//! A checked model, which never changes.

use std::{path::PathBuf, sync::Arc};

use isocortex::{
    Example, Format, ModelFile, Network, Override, Simulation, conformance, engine, explain,
    formats::{files::Source, to_ron},
    training,
};
use parking_lot::Mutex;
use pyo3::{prelude::*, types::PyDict};

use crate::{
    error::raise,
    evidence,
    job::{Job, Threads},
    kind::{Classes, Kinds},
};

/// An area's name, grid, belief length and state names.
type AreaFacts = (String, (usize, usize), usize, Option<Vec<String>>);

#[pyclass(frozen, module = "isocortex._native")]
pub struct Model {
    pub file: ModelFile,
    pub network: Arc<Network>,
    pub kinds: Arc<Kinds>,
    /// The simulation of the last run, if it was small, so that the next need not be wired.
    pub spare: Mutex<Option<(Threads, Simulation)>>,
}

impl Model {
    /// The model of the file that `make` gives. It works without the GIL.
    pub fn new(
        py: Python,
        kinds: Arc<Kinds>,
        make: impl FnOnce() -> isocortex::Result<ModelFile> + Send,
    ) -> PyResult<Self> {
        let made = py.detach(|| make().and_then(|it| Ok((it.network(&kinds.registry)?, it))));
        let (network, file) = made.map_err(|error| kinds.raise(error))?;
        Ok(Model { file, network: Arc::new(network), kinds, spare: Mutex::default() })
    }

    pub fn explain(&self, error: impl Into<engine::Error>) -> isocortex::Error {
        explain(&self.file.origin, error.into())
    }

    pub fn raise(&self, error: impl Into<engine::Error>) -> PyErr {
        self.kinds.raise(self.explain(error))
    }

    /// Does `work` as a [`Job`].
    pub fn job<T: Send>(
        &self,
        py: Python,
        threads: Threads,
        progress: Option<&Py<PyAny>>,
        work: impl FnOnce(&Job) -> isocortex::Result<T> + Send,
    ) -> PyResult<T> {
        Job::run(py, threads, progress, work)?.map_err(|error| self.kinds.raise(error))
    }

    /// A new simulation, which `job` can stop.
    pub fn wire(&self, threads: Threads, job: &Job) -> isocortex::Result<Simulation> {
        let wired = Simulation::new(self.network.clone(), &isocortex::resources(threads.0));
        let mut simulation = wired.map_err(|error| self.explain(error))?;
        simulation.interrupt_with(job.stop.clone());
        Ok(simulation)
    }
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn read(py: Python, path: PathBuf, kinds: Classes) -> PyResult<Self> {
        Model::new(py, Kinds::new(kinds), || ModelFile::read(path))
    }

    /// `name` says by its extension which format `text` has.
    #[staticmethod]
    fn parse(py: Python, text: String, name: String, kinds: Classes) -> PyResult<Self> {
        let format = Format::of(name.as_ref()).map_err(raise)?;
        Model::new(py, Kinds::new(kinds), || ModelFile::parse(Source::new(name, text), format))
    }

    #[staticmethod]
    fn example(py: Python, name: &str) -> PyResult<Self> {
        Model::new(py, Kinds::new(Vec::new()), || Example::named(name)?.file())
    }

    fn set(&self, py: Python, changes: Vec<(String, String)>, kinds: Classes) -> PyResult<Self> {
        let kinds = Kinds::new(kinds);
        Model::new(py, kinds.clone(), || {
            let mut file = self.file.clone();
            for (path, value) in changes {
                file.set(&Override::new(&path, value)?, &kinds.registry)?;
            }
            Ok(file)
        })
    }

    /// This model with `evidence` after its own stimuli.
    fn observed(&self, py: Python, evidence: &Bound<PyDict>) -> PyResult<Self> {
        let stimuli = evidence::stimuli(&self.network, evidence)?;
        evidence::checked(&self.network, &stimuli)?;
        Model::new(py, self.kinds.clone(), || {
            let mut file = self.file.clone();
            file.model.stimuli.extend(stimuli);
            Ok(file)
        })
    }

    /// This model with absolute paths to its data.
    fn anchored(&self, py: Python) -> PyResult<Self> {
        Model::new(py, self.kinds.clone(), || Ok(training::anchored(&self.file)))
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        self.job(py, Threads(Some(1)), None, |_| {
            training::save(&self.file, &self.kinds.registry, &path)
        })
    }

    fn ron(&self) -> String {
        to_ron(&self.file.model)
    }

    pub fn name(&self) -> String {
        self.file.origin.path().file_name().unwrap_or_default().display().to_string()
    }

    fn seed(&self) -> u64 {
        self.file.model.run.seed
    }

    fn areas(&self) -> Vec<AreaFacts> {
        let areas = self.network.areas().iter().map(|area| {
            let states = area.kind.states().map(|it| it.names().map(String::from).collect());
            (area.name.clone(), area.grid.into(), area.kind.size(), states)
        });
        areas.collect()
    }

    /// The area that `name` is or is in, and the index of its column if it names one of several.
    fn select(&self, name: &str) -> PyResult<(String, Option<usize>)> {
        let (area, indices) = self.network.select(name).map_err(raise)?;
        Ok((area.name.clone(), (indices.len() < area.count()).then_some(indices.start)))
    }

    /// Each promise of the conformance suite that is broken, and how.
    fn breaches(&self, py: Python) -> PyResult<Vec<(&'static str, String)>> {
        let breaches = self.job(py, Threads::default(), None, |_| {
            conformance::breaches(&self.file, &self.kinds.registry)
        })?;
        breaches.iter().find_map(|it| self.kinds.exception(&it.evidence)).map_or(Ok(()), Err)?;
        Ok(breaches.into_iter().map(|breach| (breach.promise, breach.evidence)).collect())
    }
}
