//! A maze in which every step costs 1.

use std::collections::VecDeque;

use isocortex_core::Path;

use super::Environment;
use crate::{ModelError, kernels::Stream};

/// A maze whose states are its free cells and goals, row by row. An episode starts on a random
/// free cell and ends at a goal. A blocked move stays put.
#[derive(Clone, Debug)]
pub struct Gridworld {
    /// The state at each row and column, unless a wall is there.
    cells: Vec<Vec<Option<usize>>>,
    /// Where each action leads from each state.
    moves: Vec<[usize; 4]>,
    /// The fewest steps from each state to a goal.
    distances: Vec<usize>,
    starts: Vec<usize>,
    here: usize,
}

impl Gridworld {
    /// The actions, as arrows.
    pub const ARROWS: [char; 4] = ['↑', '→', '↓', '←'];
    const STEPS: [(isize, isize); 4] = [(-1, 0), (0, 1), (1, 0), (0, -1)];

    /// The maze of an `agent.grid`: a string per row, with `.` free, `#` a wall and `G` a goal.
    pub fn new(rows: &[String]) -> Result<Self, ModelError> {
        let path = || Path::of("agent").field("grid");
        let (mut cells, mut places, mut goals) = (Vec::new(), Vec::new(), VecDeque::new());
        for (row, text) in rows.iter().enumerate() {
            let cell = |(column, character)| {
                match character {
                    '#' => return Ok(None),
                    'G' => goals.push_back(places.len()),
                    '.' => {}
                    _ => {
                        return Err(path()
                            .index(row)
                            .error(format!("`{character}` is not `.`, `#` or `G`")));
                    }
                }
                places.push((row, column));
                Ok(Some(places.len() - 1))
            };
            cells.push(text.chars().enumerate().map(cell).collect::<Result<Vec<_>, _>>()?);
        }
        let moves = places.iter().enumerate().map(|(state, &(row, column))| {
            Self::STEPS.map(|(down, across)| {
                let row = cells.get(row.wrapping_add_signed(down));
                row.and_then(|row| *row.get(column.wrapping_add_signed(across))?).unwrap_or(state)
            })
        });
        let moves: Vec<[usize; 4]> = moves.collect();

        let mut distances = vec![usize::MAX; places.len()];
        goals.iter().for_each(|&goal| distances[goal] = 0);
        while let Some(state) = goals.pop_front() {
            for next in moves[state] {
                if distances[next] == usize::MAX {
                    distances[next] = distances[state] + 1;
                    goals.push_back(next);
                }
            }
        }
        if let Some(state) = distances.iter().position(|&distance| distance == usize::MAX) {
            let (row, column) = places[state];
            return Err(path()
                .index(row)
                .error(format!("no goal can be reached from cell {column}")));
        }
        let starts: Vec<_> = (0..places.len()).filter(|&state| distances[state] > 0).collect();
        if starts.is_empty() {
            return Err(path().error("a gridworld needs a free cell `.` and a goal `G`"));
        }
        Ok(Gridworld { cells, moves, distances, starts, here: 0 })
    }

    /// The state at each row and column, unless a wall is there.
    pub fn cells(&self) -> &[Vec<Option<usize>>] {
        &self.cells
    }

    /// The states that are not goals.
    pub fn starts(&self) -> &[usize] {
        &self.starts
    }

    /// Whether `action` is the first of a shortest way from `state` to a goal.
    pub fn is_optimal(&self, state: usize, action: usize) -> bool {
        self.distances[self.moves[state][action]] < self.distances[state]
    }
}

impl Environment for Gridworld {
    fn states(&self) -> usize {
        self.moves.len()
    }

    fn actions(&self) -> usize {
        Self::STEPS.len()
    }

    fn reset(&mut self, random: &mut Stream) -> usize {
        self.here = self.starts[random.draw().below(self.starts.len())];
        self.here
    }

    fn step(&mut self, action: usize, _: &mut Stream) -> (f64, Option<usize>) {
        self.here = self.moves[self.here][action];
        (-1.0, (self.distances[self.here] > 0).then_some(self.here))
    }
}
