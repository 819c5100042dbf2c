//! Columns whose rule is one Python call for many of them.
//!
//! Beliefs and clamps stay here, since the engine reads and writes them one column at a time.
//! Weights are NumPy arrays, so that no call copies them.

use std::{iter::zip, ops::Range};

use isocortex::{
    ModelError, Network,
    actor::{
        Activity, Batch, Block, Failure, Inbox, Moment, Owner, Payload, Port, Settled, Site,
        Updates, Visitor,
    },
    kernels::vector,
    ndarray::{Array3, ArrayView2, s},
    network::Sheet,
    wiring::{Ends, Partition},
};
use numpy::{
    IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3, PyReadwriteArrayDyn,
    ToPyArray,
};
use pyo3::prelude::*;

use super::{Exceptions, PythonKind, SIDES, is_winners};

/// For each side, the most ports that a column of the area has, and the widest message.
type Extents = [(usize, usize); 3];

/// What a Python call gives back: the outputs to each side, the beliefs, and who is restless.
type Fired<'py> =
    ([PyReadonlyArray3<'py, f64>; 3], PyReadonlyArray2<'py, f64>, PyReadonlyArray1<'py, bool>);

#[derive(Default)]
pub struct PythonBlock {
    /// It is made with the first column.
    rule: Option<Rule>,
    beliefs: Vec<f64>,
    /// NaN where a column is free.
    clamps: Vec<f64>,
    /// For each column and side, whether each input [lists winners](is_winners).
    ports: Vec<[Vec<bool>; 3]>,
}

struct Rule {
    object: Py<PyAny>,
    exceptions: Exceptions,
    size: usize,
    payload: Payload,
    inputs: Extents,
    /// The index in the area of the block's first column.
    first: usize,
}

/// The length of an input as Python sees it, with all of a sparse sender's units.
fn dense_width(port: &Port) -> usize {
    if is_winners(port.message, port.peer) { port.peer.kind.size() } else { port.message.width }
}

/// The extents of the inputs and outputs of all of `area`, so that no sharding changes a shape.
fn extents(network: &Network, area: &Sheet) -> Result<[Extents; 2], ModelError> {
    let mut found = [Extents::default(); 2];
    let partition = Partition::new(network, 1);
    Ends::new(network, &partition, 0, false)?.for_each_site(|_, site| {
        let widths: [fn(&Port) -> usize; 2] = [dense_width, |port| port.message.width];
        for (extents, (ports, width)) in zip(&mut found, zip([site.inputs, site.outputs], widths)) {
            for (extent, (role, _)) in zip(extents, SIDES).filter(|_| site.area.id == area.id) {
                let widths = ports.iter().filter(|it| it.role == role).map(width);
                *extent = (extent.0.max(widths.clone().count()), widths.fold(extent.1, usize::max));
            }
        }
        Ok::<_, ModelError>(())
    })?;
    Ok(found)
}

impl Rule {
    fn new(site: &Site) -> Result<Self, ModelError> {
        let (kind, area): (&PythonKind, _) = (site.kind(), site.area);
        let [inputs, outputs] = extents(site.network, area)?;
        let grid: (usize, usize) = area.grid.into();
        let arguments = (grid, inputs, outputs, area.weight_key.bits());
        let object =
            kind.exceptions.attach(|py| kind.adapter.call_method1(py, "block", arguments))?;
        let (exceptions, size, payload) = (kind.exceptions.clone(), kind.size, kind.payload());
        Ok(Rule { object, exceptions, size, payload, inputs, first: site.index })
    }
}

impl PythonBlock {
    fn rule(&self) -> &Rule {
        self.rule.as_ref().expect("a block has a column")
    }

    fn values_of(&self, columns: Range<usize>) -> Range<usize> {
        columns.start * self.rule().size..columns.end * self.rule().size
    }

    /// Calls `method` with the state and inboxes of `columns`.
    fn call<'py, 'a>(
        &self,
        py: Python<'py>,
        method: &str,
        columns: Range<usize>,
        moment: &Moment,
        inbox: impl Fn(usize) -> Inbox<'a>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let rule = self.rule();
        let inputs = [0, 1, 2].map(|side| {
            let (ports, width) = rule.inputs[side];
            let mut all =
                Array3::from_elem((columns.len(), ports, width), rule.payload.rest(width));
            let values = all.as_slice_mut().expect("it is new");
            for (column, room) in zip(columns.clone(), values.chunks_mut((ports * width).max(1))) {
                let messages = zip(inbox(column).from(SIDES[side].0), &self.ports[column][side]);
                for ((message, &sparse), room) in zip(messages, room.chunks_mut(width.max(1))) {
                    room.fill(0.0);
                    if sparse {
                        let winners = message.chunks(2).take_while(|pair| pair[1] != 0.0);
                        winners.for_each(|pair| room[pair[0] as usize] = pair[1]);
                    } else {
                        room[..message.len()].copy_from_slice(message);
                    }
                }
            }
            all.into_pyarray(py)
        });
        let rows = |values: &[f64]| {
            let values = &values[self.values_of(columns.clone())];
            let rows = ArrayView2::from_shape((columns.len(), rule.size), values);
            rows.expect("each column has a row").to_pyarray(py)
        };
        let state = (rows(&self.beliefs), rows(&self.clamps));
        let counts = self.ports[columns.clone()].as_flattened().iter().map(|it| it.len() as i64);
        let ports = Vec::from_iter(counts).into_pyarray(py);
        let moment = (moment.sample, moment.phase, moment.progress, moment.training);
        let arguments = (rule.first + columns.start, inputs, ports, state, moment);
        rule.object.bind(py).call_method1(method, arguments)
    }
}

impl Block for PythonBlock {
    fn add(&mut self, site: &Site) -> Result<(), ModelError> {
        if self.rule.is_none() {
            self.rule = Some(Rule::new(site)?);
        }
        let Rule { size, payload, .. } = *self.rule();
        self.beliefs.resize(self.beliefs.len() + size, payload.rest(size));
        self.clamps.resize(self.beliefs.len(), f64::NAN);
        self.ports.push(SIDES.map(|(role, _)| {
            let inputs = site.inputs.iter().filter(|port| port.role == role);
            inputs.map(|port| is_winners(port.message, port.peer)).collect()
        }));
        Ok(())
    }

    fn fire(&mut self, batch: &mut Batch) -> Result<(), Failure> {
        let (columns, exceptions) = (batch.columns.clone(), self.rule().exceptions.clone());
        let is_distribution = self.rule().payload == Payload::Distribution;
        // NaN must reach the engine, which reports it.
        let normalize = |values: &mut [f64]| {
            !is_distribution || vector::sum(values).is_nan() || vector::normalize(values)
        };
        let fired = exceptions.attach(|py| {
            let fired =
                self.call(py, "fire", columns.clone(), batch.moment, |at| batch.inbox(at))?;
            let (outputs, beliefs, restless): Fired = fired.extract()?;
            let (outputs, beliefs) =
                (outputs.each_ref().map(|it| it.as_array()), beliefs.as_array());
            for ((row, column), &restless) in zip(columns.enumerate(), restless.as_array()) {
                let own = self.values_of(column..column + 1);
                zip(&mut self.beliefs[own.clone()], beliefs.row(row))
                    .for_each(|(to, it)| *to = *it);
                let mut possible = normalize(&mut self.beliefs[own]);
                let mut outbox = batch.outbox(column);
                for (outputs, (role, _)) in zip(&outputs, SIDES) {
                    for (port, message) in outbox.to(role).enumerate() {
                        let written = outputs.slice(s![row, port, ..]);
                        zip(&mut *message, written).for_each(|(to, it)| *to = *it);
                        possible &= normalize(message);
                    }
                }
                match (possible, restless) {
                    (false, _) => batch.report(column, Activity::Impossible),
                    (_, true) => batch.report(column, Activity::Restless),
                    _ => {}
                }
            }
            Ok(())
        });
        Ok(fired?)
    }

    fn least_batch(&self) -> usize {
        usize::MAX
    }

    fn belief(&self, column: usize, belief: &mut [f64]) {
        belief.copy_from_slice(&self.beliefs[self.values_of(column..column + 1)]);
    }

    fn clamp(&mut self, column: usize, values: Option<&[f64]>) {
        let own = self.values_of(column..column + 1);
        match values {
            Some(values) => self.clamps[own].copy_from_slice(values),
            None => self.clamps[own].fill(f64::NAN),
        }
    }

    fn reset(&mut self, _: &Moment) {
        let rest = self.rule().payload.rest(self.rule().size);
        self.beliefs.fill(rest);
    }

    fn learn(&mut self, settled: &Settled, _: &mut Updates) -> Result<(), Failure> {
        let (columns, inbox) = (settled.columns.clone(), |at| settled.rows.inbox(at));
        let learn = |py: Python| self.call(py, "learn", columns, settled.moment, inbox).map(drop);
        Ok(self.rule().exceptions.attach(learn)?)
    }

    fn weights(&mut self, owner: Owner, visit: &mut Visitor) {
        let (Owner::Column(column), rule) = (owner, self.rule()) else { return };
        Python::attach(|py| {
            let arrays = rule.object.bind(py).call_method1("arrays", (rule.first + column,))?;
            for (name, mut array) in arrays.extract::<Vec<(String, PyReadwriteArrayDyn<f64>)>>()? {
                visit(&name, array.as_array_mut());
            }
            PyResult::Ok(())
        })
        .expect("`arrays` runs none of the user's code");
    }
}
