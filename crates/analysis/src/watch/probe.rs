//! A probe at work.

use std::{
    iter::zip,
    mem::take,
    path::{Path, PathBuf},
};

use isocortex_core::{
    model::{Probe, Quantity},
    network::Sheet,
};
use isocortex_engine::{Error, Reading, Simulation};
use isocortex_formats::probe_file::ProbeFile;

use super::Watcher;

/// Streams the samples of one [`Probe`] to its file.
pub struct Recorder {
    probe: Probe,
    path: PathBuf,
    file: ProbeFile,
    /// Each area that is read, and the indices in it.
    columns: Vec<(usize, Vec<usize>)>,
    /// For residuals and traffic, what each of those columns has done since the last sample.
    gathered: Vec<f64>,
    /// The earliest time of the next sample.
    due: u64,
    /// Whether something has happened since the last sample.
    behind: bool,
}

impl Recorder {
    /// Checks `probe`, and starts its file in `folder`.
    pub fn new(
        simulation: &mut Simulation,
        probe: &Probe,
        folder: &Path,
    ) -> isocortex_formats::Result<Self> {
        let network = simulation.network().clone();
        let stride = probe.stride.unwrap_or(1);
        let (mut columns, mut width) = (Vec::new(), 0);
        let probed = network.probed(probe)?;
        for (area, indices) in &probed {
            let on_lattice = |&index: &usize| {
                let (row, column) = area.grid.position(index);
                indices.len() == 1 || (row % stride == 0 && column % stride == 0)
            };
            let indices: Vec<_> = indices.clone().filter(on_lattice).collect();
            width = width.max(match &probe.of {
                Quantity::Variable(name) => {
                    let variables = indices.iter().map(|&at| simulation.variable(area, at, name));
                    variables.flatten().map(|values| values.len()).max().unwrap_or(0)
                }
                _ => area.kind.size(),
            });
            columns.push((area.id, indices));
        }
        let count = columns.iter().map(|(_, indices)| indices.len()).sum();
        let shape = match &probed[..] {
            [(_, indices)] if probe.on.is_some() && (probe.mean || indices.len() == 1) => vec![],
            [(area, _)] if probe.on.is_some() => {
                vec![area.grid.rows.div_ceil(stride), area.grid.columns.div_ceil(stride)]
            }
            _ => vec![if probe.mean { probed.len() } else { count }],
        };
        let is_list = matches!(probe.of, Quantity::Belief | Quantity::Variable(_));
        let path = folder.join(&probe.to);
        let file = ProbeFile::create(&path, &shape, is_list.then_some(width))?;
        let gathered = vec![0.0; count];
        Ok(Recorder { probe: probe.clone(), path, file, columns, gathered, due: 0, behind: false })
    }

    /// Puts the file in its place, and returns its path and how many samples it has.
    pub fn finish(self) -> isocortex_formats::Result<(PathBuf, u64)> {
        Ok((self.path, self.file.finish()?))
    }

    fn sample(&mut self, simulation: &mut Simulation) -> isocortex_formats::Result {
        let (now, every) = (simulation.time(), self.probe.every.unwrap_or(1));
        (self.due, self.behind) = ((now / every + 1).saturating_mul(every), false);
        self.file.begin(now)?;
        let network = simulation.network().clone();
        let (mut gathered, mut values) = (self.gathered.iter_mut(), Vec::new());
        for (area, indices) in &self.columns {
            let area = &network.areas()[*area];
            let states = area.kind.states().filter(|_| self.probe.of == Quantity::Belief);
            let mut sums: Vec<(f64, f64)> = Vec::new();
            for (&index, gathered) in zip(indices, &mut gathered) {
                read(&self.probe.of, simulation, (area, index), take(gathered), &mut values);
                if self.probe.mean {
                    sums.resize(sums.len().max(values.len()), (0.0, 0.0));
                    zip(&mut sums, &values).for_each(|(sum, it)| *sum = (sum.0 + it, sum.1 + 1.0));
                } else {
                    self.file.put(area, Some(index), &values, states)?;
                }
            }
            if self.probe.mean {
                let means: Vec<_> = sums.iter().map(|(sum, count)| sum / count).collect();
                self.file.put(area, None, &means, states)?;
            }
        }
        Ok(())
    }
}

fn read(
    quantity: &Quantity,
    simulation: &mut Simulation,
    (area, index): (&Sheet, usize),
    gathered: f64,
    values: &mut Vec<f64>,
) {
    values.clear();
    match quantity {
        Quantity::Residual | Quantity::Traffic => values.push(gathered),
        Quantity::Variable(name) => {
            values.extend(simulation.variable(area, index, name).into_iter().flatten())
        }
        Quantity::Belief | Quantity::Entropy => {
            values.resize(area.kind.size(), 0.0);
            simulation.belief(area, index, values);
            if *quantity == Quantity::Entropy {
                let bits =
                    values.drain(..).filter(|&p| p > 0.0).fold(0.0, |sum, p| sum - p * p.log2());
                values.push(bits);
            }
        }
    }
}

impl Watcher for Recorder {
    fn meters(&self) -> bool {
        matches!(self.probe.of, Quantity::Residual | Quantity::Traffic)
    }

    fn look(&mut self, simulation: &mut Simulation, readings: &[Reading]) -> Result<(), Error> {
        if self.meters() {
            let areas = simulation.network().areas();
            let own = self.columns.iter().flat_map(|(area, indices)| {
                indices.iter().map(|index| readings[areas[*area].first + index])
            });
            for (reading, gathered) in zip(own, &mut self.gathered) {
                *gathered = match self.probe.of {
                    Quantity::Residual => gathered.max(reading.residual),
                    _ => *gathered + reading.messages as f64,
                };
            }
        }
        self.behind = true;
        if simulation.time() >= self.due { self.end(simulation) } else { Ok(()) }
    }

    fn end(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        let sampled = if self.behind { self.sample(simulation) } else { Ok(()) };
        sampled.map_err(|error| Error::Column(error.into()))
    }
}
