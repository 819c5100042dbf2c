//! Activity and residuals over every sheet, in a bounded number of frames and cells.

use std::{iter::zip, mem::replace, ops::Range};

use isocortex_core::{Network, model::Size, network::Sheet};
use isocortex_engine::{Error, Reading, Simulation};
use isocortex_kernels::vector;

use super::{Watcher, thinned::Thinned};
use crate::fields::units_of;

/// The cells of one frame, unless there are more areas than that.
const CELLS: usize = 1 << 14;
/// The cells of all frames together.
const FOOTAGE: usize = 3 << 19;
const FRAMES: usize = 240;

/// A run in pictures.
#[derive(Clone, Debug)]
pub struct Film {
    /// Where each area is in a frame.
    pub screens: Vec<Screen>,
    /// The network before it fired, and then evenly spaced looks, down to the last.
    pub frames: Vec<Frame>,
}

/// The cells that show one area.
#[derive(Clone, Debug)]
pub struct Screen {
    /// Rows and columns of cells.
    pub shape: Size,
    /// Their place in a frame.
    pub cells: Range<usize>,
    /// A cell stands for a square with this side.
    pub step: usize,
    /// If the area is one column with a sheet of units, the cells show those.
    shows_units: bool,
}

/// The network at one time.
#[derive(Clone, Debug)]
pub struct Frame {
    /// The tick under `timed`, and otherwise the rounds done.
    pub time: u64,
    /// For the first column of each cell: the chance of its second state if it has two, and
    /// otherwise the largest entry of its belief or activity. For a unit, its own entry.
    pub activity: Vec<f32>,
    /// The largest residual in each cell since the frame before.
    pub residual: Vec<f32>,
}

/// Makes a [`Film`].
pub struct Camera {
    screens: Vec<Screen>,
    first: Frame,
    frames: Thinned<Frame>,
    residual: Vec<f32>,
}

impl Camera {
    /// For a simulation that has not run yet.
    pub fn new(simulation: &Simulation) -> Self {
        let screens = screens(simulation.network());
        let cells = screens.last().map_or(0, |screen| screen.cells.end);
        let mut residual = vec![0.0; cells];
        let frames = Thinned::<Frame>::new(FRAMES.min(FOOTAGE / cells.max(1)), |old, new| {
            zip(&mut new.residual, &old.residual).for_each(|(new, old)| *new = new.max(*old));
        });
        Camera { first: frame(&screens, simulation, &mut residual), screens, frames, residual }
    }

    /// What it has seen.
    pub fn film(self) -> Film {
        let frames = std::iter::once(self.first).chain(self.frames.into_items()).collect();
        Film { screens: self.screens, frames }
    }
}

/// The sheet that pictures of `area` show: its columns, or the units of its only column if they
/// form a sheet.
pub fn pictured(area: &Sheet) -> Size {
    let units = units_of(area).shape;
    let is_sheet = units.rows > 1 || area.kind.states().is_none();
    if area.count() == 1 && is_sheet { units } else { area.grid }
}

fn screens(network: &Network) -> Vec<Screen> {
    let with_side = |side: usize| {
        let mut end = 0;
        let screen = |area: &Sheet| {
            let sheet = pictured(area);
            let step = sheet.rows.max(sheet.columns).div_ceil(side).max(1);
            let shape = Size::from((sheet.rows.div_ceil(step), sheet.columns.div_ceil(step)));
            let start = end;
            end += shape.count();
            Screen { shape, cells: start..end, step, shows_units: sheet != area.grid }
        };
        (network.areas().iter().map(screen).collect::<Vec<_>>(), end)
    };
    let mut fitting = [128, 64, 32, 16, 8, 4, 2].into_iter().map(with_side);
    fitting.find(|(_, cells)| *cells <= CELLS).unwrap_or_else(|| with_side(1)).0
}

fn frame(screens: &[Screen], simulation: &Simulation, residual: &mut Vec<f32>) -> Frame {
    let (mut activity, mut belief) = (Vec::with_capacity(residual.len()), Vec::new());
    for (area, screen) in zip(simulation.network().areas(), screens) {
        belief.resize(area.kind.size(), 0.0);
        simulation.belief(area, 0, &mut belief);
        let (across, first_unit) = (pictured(area).columns, units_of(area).first);
        activity.extend((0..screen.shape.count()).map(|cell| {
            let (row, column) = screen.shape.position(cell);
            let index = (row * across + column) * screen.step;
            if screen.shows_units {
                return belief[first_unit + index] as f32;
            }
            simulation.belief(area, index, &mut belief);
            let is_binary = belief.len() == 2 && area.kind.states().is_some();
            (if is_binary { belief[1] } else { vector::max(&belief) }) as f32
        }));
    }
    let residual = replace(residual, vec![0.0; activity.len()]);
    Frame { time: simulation.time(), activity, residual }
}

impl Watcher for Camera {
    fn meters(&self) -> bool {
        true
    }

    fn look(&mut self, simulation: &mut Simulation, readings: &[Reading]) -> Result<(), Error> {
        for (area, screen) in zip(simulation.network().areas(), &self.screens) {
            let cells = &mut self.residual[screen.cells.clone()];
            let raise = |cell: &mut f32, it: &Reading| *cell = cell.max(it.residual as f32);
            if screen.shows_units {
                cells.iter_mut().for_each(|cell| raise(cell, &readings[area.first]));
                continue;
            }
            for (row, readings) in readings[area.columns()].chunks(area.grid.columns).enumerate() {
                let cells = &mut cells[row / screen.step * screen.shape.columns..];
                for (cell, readings) in zip(cells, readings.chunks(screen.step)) {
                    readings.iter().for_each(|reading| raise(cell, reading));
                }
            }
        }
        self.frames.step(|| frame(&self.screens, simulation, &mut self.residual));
        Ok(())
    }

    fn end(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        self.frames.flush(|| frame(&self.screens, simulation, &mut self.residual));
        Ok(())
    }
}
