//! The names of areas, columns and links.

use std::ops::Range;

use super::{Network, Pathway, Sheet};
use crate::ModelError;

impl Sheet {
    /// The name of one of its columns: `V1[3,4]`, or the area's own if it has only one.
    pub fn column_name(&self, index: usize) -> String {
        if self.count() == 1 {
            return self.name.clone();
        }
        let (row, column) = self.grid.position(index);
        format!("{}[{row},{column}]", self.name)
    }
}

impl Network {
    /// The area or node called `name`.
    pub fn area(&self, name: &str) -> Result<&Sheet, ModelError> {
        self.by_name.get(name).map(|&id| &self.areas[id]).ok_or_else(|| {
            ModelError::unknown("area or node", name, self.areas.iter().map(|area| &*area.name))
        })
    }

    /// The area of a column, and the column's index there.
    pub fn locate(&self, column: usize) -> (&Sheet, usize) {
        let area = &self.areas[self.areas.partition_point(|area| area.first <= column) - 1];
        (area, column - area.first)
    }

    /// The name of a column.
    pub fn column_name(&self, column: usize) -> String {
        let (area, index) = self.locate(column);
        area.column_name(index)
    }

    /// The area and the indices in it that `name` stands for: a whole area, or a column `V1[3,4]`.
    pub fn select(&self, name: &str) -> Result<(&Sheet, Range<usize>), ModelError> {
        let Some((area, row, column)) = split(name).filter(|_| !self.by_name.contains_key(name))
        else {
            return self.area(name).map(|area| (area, 0..area.count()));
        };
        let area = self.area(area)?;
        if row >= area.grid.rows || column >= area.grid.columns {
            let message = format!("`{name}` is outside the {} grid of `{}`", area.grid, area.name);
            return Err(ModelError::new(message).help("rows and columns count from 0"));
        }
        let index = row * area.grid.columns + column;
        Ok((area, index..index + 1))
    }

    /// A link in words, such as `V1 ↔ V2`.
    pub fn pathway_name(&self, pathway: &Pathway) -> String {
        let arrow = match (&pathway.forward, &pathway.backward) {
            (Some(_), None) if pathway.is_one_way() => "→",
            (None, Some(_)) => "←",
            _ => "↔",
        };
        format!("{} {arrow} {}", self.areas[pathway.source].name, self.areas[pathway.target].name)
    }

    /// Requires that no area is named like a column of another.
    pub(super) fn check_names(&self) -> Result<(), ModelError> {
        let is_column = |area: &&Sheet| {
            let Some((other, row, column)) = split(&area.name) else { return false };
            let grid = self.by_name.get(other).map(|&id| self.areas[id].grid);
            grid.is_some_and(|grid| grid.count() > 1 && row < grid.rows && column < grid.columns)
        };
        match self.areas.iter().find(is_column) {
            Some(area) => Err(area.path().error(format!("`{}` already names a column", area.name))),
            None => Ok(()),
        }
    }
}

fn split(name: &str) -> Option<(&str, usize, usize)> {
    let (area, position) = name.strip_suffix(']')?.rsplit_once('[')?;
    let (row, column) = position.split_once(',')?;
    Some((area, row.trim().parse().ok()?, column.trim().parse().ok()?))
}
