//! Column kinds that are written in Python.
//!
//! `isocortex.kinds` gives, for each name, a function that makes an adapter from the parameters in
//! a model file. The adapter answers the questions of [`Kind`], and makes the object that a
//! [`PythonBlock`] calls.

mod block;

use std::{collections::VecDeque, sync::Arc};

use block::PythonBlock;
use isocortex::{
    ModelError, Network, Registry,
    actor::{Block, Kind, Message, Payload, Role, Route},
    columns::{Laminar, Lca},
    formats::{files::Source, from_ron},
    model::{MAX_STATES, States},
    network::Sheet,
};
use parking_lot::Mutex;
use pyo3::prelude::*;
use serde_json::Value;

use crate::error::raise;

/// The name of each kind, and the function that makes its adapter from JSON.
pub type Classes = Vec<(String, Py<PyAny>)>;

/// The sides of a column, in the order in which Python is given them.
const SIDES: [(Role, &str); 3] =
    [(Role::Below, "below"), (Role::Beside, "beside"), (Role::Above, "above")];

/// The library passes an exception on as text. It waits here to be raised again.
#[derive(Clone, Debug, Default)]
struct Exceptions(Arc<Mutex<VecDeque<(String, PyErr)>>>);

impl Exceptions {
    /// Enough for every thread of a study to fail at once.
    const KEPT: usize = 1024;

    /// Calls Python. An exception is kept, and becomes a fault.
    fn attach<T>(&self, call: impl FnOnce(Python) -> PyResult<T>) -> Result<T, ModelError> {
        Python::attach(|py| {
            call(py).map_err(|exception| {
                let text = exception.to_string();
                // An error cuts a long message short, and replaces control characters.
                let start = text.chars().take(100).take_while(|c| !c.is_control()).collect();
                let mut kept = self.0.lock();
                kept.push_back((start, exception));
                let oldest = if kept.len() > Self::KEPT { kept.pop_front() } else { None };
                // Freeing an exception can run Python, which must not wait on the lock.
                drop((kept, oldest));
                ModelError::new(text)
            })
        })
    }
}

/// The built-in kinds, and those of the user.
pub struct Kinds {
    pub registry: Registry,
    exceptions: Exceptions,
}

impl Kinds {
    pub fn new(classes: Classes) -> Arc<Self> {
        let exceptions = Exceptions::default();
        let registry = classes.into_iter().fold(isocortex::registry(), |registry, (name, make)| {
            let exceptions = exceptions.clone();
            registry.with_builder(&name, move |parameters| {
                Ok(Arc::new(PythonKind::new(&make, parameters, exceptions.clone())?))
            })
        });
        Arc::new(Kinds { registry, exceptions })
    }

    /// The exception of a kind, if that is what `error` comes from, or else a new one.
    pub fn raise(&self, error: isocortex::Error) -> PyErr {
        self.exception(error.message()).unwrap_or_else(|| raise(error))
    }

    /// The exception of a kind that `message` quotes.
    pub fn exception(&self, message: &str) -> Option<PyErr> {
        let mut kept = self.exceptions.0.lock();
        let at = kept.iter().rposition(|(start, _)| message.contains(start))?;
        kept.remove(at).map(|(_, exception)| exception)
    }
}

#[derive(Debug)]
struct PythonKind {
    adapter: Py<PyAny>,
    size: usize,
    states: Option<States>,
    damping: f64,
    exceptions: Exceptions,
}

impl PythonKind {
    fn new(make: &Py<PyAny>, parameters: &str, exceptions: Exceptions) -> Result<Self, ModelError> {
        let parameters: Value = from_ron(&Source::new("", parameters))
            .map_err(|error| ModelError::new(error.message()))?;
        let (adapter, (size, probabilities, damping)) = exceptions.attach(|py| {
            let adapter = make.call1(py, (parameters.to_string(),))?;
            let facts: (usize, bool, f64) = adapter.call_method0(py, "facts")?.extract(py)?;
            Ok((adapter, facts))
        })?;
        let states = probabilities.then_some(States::Count(size));
        Ok(PythonKind { adapter, size, states, damping, exceptions })
    }

    fn payload(&self) -> Payload {
        if self.states.is_some() { Payload::Distribution } else { Payload::Values }
    }
}

fn check_length(length: usize, field: &str) -> Result<(), ModelError> {
    let holds = (1..=MAX_STATES).contains(&length);
    ModelError::require(holds, field, format_args!("must be 1 to {MAX_STATES}"))
}

/// Whether `message` is the (index, value) pairs of the sender's active units.
fn is_winners(message: Message, sender: &Sheet) -> bool {
    let competes = sender.kind_as::<Lca>().is_some() || sender.kind_as::<Laminar>().is_some();
    competes && message.payload == Payload::Sparse && message.width > 1
}

impl Kind for PythonKind {
    fn size(&self) -> usize {
        self.size
    }

    fn message(&self, route: Route) -> Result<Message, ModelError> {
        let side = SIDES.iter().find(|(role, _)| *role == route.role).map(|(_, name)| *name);
        let width = self.exceptions.attach(|py| {
            self.adapter.call_method1(py, "width", (side, route.peer.kind.size()))?.extract(py)
        })?;
        check_length(width, "width").map(|()| Message::each(self.payload(), width))
    }

    fn block(&self, _: &Network, _: &Sheet) -> Box<dyn Block> {
        Box::new(PythonBlock::default())
    }

    fn states(&self) -> Option<&States> {
        self.states.as_ref()
    }

    fn check(&self) -> Result<(), ModelError> {
        let holds = (0.0..1.0).contains(&self.damping);
        ModelError::require(holds, "damping", "must be at least 0 and less than 1")?;
        check_length(self.size, "size")
    }

    fn check_links(&self, network: &Network, area: &Sheet) -> Result<(), ModelError> {
        for lane in network.lanes().filter(|lane| lane.to == area.id) {
            let (sender, Message { payload, width, .. }) =
                (&network.areas()[lane.from], lane.message);
            // What goes down to a column that does not listen is one sparse 0.
            let is_nothing = payload == Payload::Sparse && width == 1;
            if !(payload.is_continuous() || is_nothing || is_winners(lane.message, sender)) {
                let cause = format!("a Python kind cannot read what `{}` sends", sender.name);
                return Err(ModelError::new(cause).help("it reads activity and distributions"));
            }
        }
        Ok(())
    }

    fn damping(&self) -> f64 {
        self.damping
    }
}
