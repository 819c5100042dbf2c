//! Python values as evidence.

use isocortex::{
    ModelError, Network,
    model::{Pattern, Stimulus},
    network::{Evidence, Sheet},
};
use numpy::PyReadonlyArrayDyn;
use pyo3::{
    prelude::*,
    types::{PyBool, PyDict, PyInt, PyString},
};

use crate::{arrays::grid_axes, error::raise};

/// The stimuli of `{name: value}`, not yet checked.
pub fn stimuli(network: &Network, evidence: &Bound<PyDict>) -> PyResult<Vec<Stimulus>> {
    let stimulus = |(name, value): (Bound<PyAny>, Bound<PyAny>)| {
        let name = name.str()?.to_str()?.to_owned();
        pattern(network, &name, &value).map(|pattern| Stimulus::new(name, pattern))
    };
    evidence.iter().map(stimulus).collect()
}

/// Checks all of `stimuli`, so that a fault in one leaves the others unapplied.
pub fn checked(network: &Network, stimuli: &[Stimulus]) -> PyResult<Vec<Evidence>> {
    let unplaced = |error| raise(ModelError { path: Default::default(), ..error });
    stimuli.iter().map(|stimulus| network.evidence(stimulus).map_err(unplaced)).collect()
}

fn pattern(network: &Network, name: &str, value: &Bound<PyAny>) -> PyResult<Pattern> {
    if let Ok(state) = value.cast::<PyString>() {
        return Ok(Pattern::State(state.to_str()?.to_owned()));
    }
    if value.is_none() {
        return Ok(Pattern::Nothing);
    }
    let (area, indices) = network.select(name).map_err(raise)?;
    if value.hasattr("item")? && value.getattr("ndim")?.extract::<usize>()? == 0 {
        return pattern(network, name, &value.call_method0("item")?);
    }
    if let (Ok(truth), Some(states)) = (value.cast::<PyBool>(), area.kind.states()) {
        // By name, since a network may list `True` first.
        let names = if truth.is_true() { ["true", "yes", "1"] } else { ["false", "no", "0"] };
        let named = |word: &&str| states.names().any(|state| state.eq_ignore_ascii_case(word));
        return Ok(Pattern::State(names.into_iter().find(named).unwrap_or(names[0]).to_owned()));
    }
    if value.is_instance_of::<PyInt>() && area.kind.states().is_some() {
        return Ok(Pattern::State(value.str()?.to_str()?.to_owned()));
    }
    let floats = value.py().import("isocortex._arrays")?.call_method1("floats", (value,))?;
    let array = floats.extract::<PyReadonlyArrayDyn<f64>>()?;
    let array = array.as_array();
    let grid = if indices.len() == 1 { Vec::new() } else { grid_axes(area) };
    numbers(name, area, &grid, array.shape(), array.iter().copied().collect()).map_err(raise)
}

/// What an array of this `shape` shows to the columns of a `grid`.
fn numbers(
    name: &str,
    area: &Sheet,
    grid: &[usize],
    shape: &[usize],
    values: Vec<f64>,
) -> Result<Pattern, ModelError> {
    let size = area.kind.size();
    let image = area.kind.unit_sheet().map(|sheet| [sheet.shape.rows, sheet.shape.columns]);
    let is_column = |shape: &[usize]| {
        shape == [size] || image.is_some_and(|image| shape == image && image[0] * image[1] == size)
    };
    if is_column(shape) || shape.strip_prefix(grid).is_some_and(is_column) {
        return Ok(Pattern::Values(values));
    }
    match area.kind.states() {
        _ if shape != grid && !shape.is_empty() => {}
        None if size == 1 => return Ok(Pattern::Values(values)),
        None => {}
        Some(_) if shape.is_empty() => return Ok(Pattern::State(values[0].to_string())),
        Some(_) => {
            let mut weights = vec![0.0; values.len() * size];
            for (&state, weights) in values.iter().zip(weights.chunks_mut(size)) {
                if state.fract() != 0.0 || !(0.0..size as f64).contains(&state) {
                    let cause = format!("{state} is no state of `{name}`");
                    return Err(ModelError::new(cause).help(format!("it has 0 to {}", size - 1)));
                }
                weights[state as usize] = 1.0;
            }
            return Ok(Pattern::Likelihood(weights));
        }
    }
    let cause = format!("an array of shape {shape:?} does not fit `{name}`");
    Err(ModelError::new(cause).help(format!("its shape is {:?}", [grid, &[size]].concat())))
}
