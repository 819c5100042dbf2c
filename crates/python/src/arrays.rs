//! NumPy arrays that are shaped like an area.

use isocortex::{
    ndarray::{ArrayD, ArrayViewD, Axis, Slice},
    network::Sheet,
};
use numpy::{IntoPyArray, PyArrayDyn};
use pyo3::prelude::*;

pub type Array<'py> = Bound<'py, PyArrayDyn<f64>>;

/// The axes of an area's grid. One column has none.
pub fn grid_axes(area: &Sheet) -> Vec<usize> {
    if area.count() == 1 { Vec::new() } else { vec![area.grid.rows, area.grid.columns] }
}

/// Some arrays of each column of an area, to be made into one.
pub struct Stacks(Vec<Vec<ArrayD<f64>>>);

impl Stacks {
    pub fn new(area: &Sheet) -> Self {
        Stacks(vec![Vec::new(); area.count()])
    }

    pub fn push(&mut self, column: usize, array: ArrayViewD<f64>) {
        self.0[column].push(array.to_owned());
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Vec::is_empty)
    }

    /// The axes are the grid's, then the arrays of a column if `listed`, then their own. NaN fills
    /// what a column lacks.
    pub fn into_array<'py>(self, py: Python<'py>, area: &Sheet, listed: bool) -> Array<'py> {
        let depth = self.0.iter().map(Vec::len).max().unwrap_or(0);
        let arrays = || self.0.iter().flatten();
        let rank = arrays().map(ArrayD::ndim).max().unwrap_or(0);
        let extent = |axis| arrays().map(|array| array.shape().get(axis).map_or(1, |&n| n)).max();
        let inner: Vec<_> = (0..rank).filter_map(extent).collect();
        let mut all = ArrayD::from_elem([&[area.count(), depth], &inner[..]].concat(), f64::NAN);
        for (stack, mut room) in self.0.into_iter().zip(all.outer_iter_mut()) {
            for (mut array, mut room) in stack.into_iter().zip(room.outer_iter_mut()) {
                (array.ndim()..rank).for_each(|axis| array.insert_axis_inplace(Axis(axis)));
                room.slice_each_axis_mut(|it| Slice::from(..array.len_of(it.axis))).assign(&array);
            }
        }
        let shape = [grid_axes(area), Vec::from_iter(listed.then_some(depth)), inner].concat();
        all.into_shape_with_order(shape).expect("an unlisted column has one array").into_pyarray(py)
    }
}
