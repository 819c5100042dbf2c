//! Beliefs as a table that stays short.

use std::io::{self, Write};

use ndarray::{ArrayView1, Axis};

use crate::{
    Beliefs,
    cli::{
        output::grouped,
        table::{SHORT, Table},
    },
    network::Sheet,
};

/// Of a column with more states than this, the likeliest are shown.
const STATES_SHOWN: usize = 4;
/// An area with more columns than this is shown by its mean.
const COLUMNS_SHOWN: usize = 9;

/// Writes a row for each column if `in_full`, and otherwise no more than a screenful.
pub fn write_table(beliefs: &Beliefs, in_full: bool, out: &mut impl Write) -> io::Result<()> {
    let mut table = Table::default();
    let (mut areas, mut rows, mut abridged) = (beliefs.areas(), 0, false);
    while (in_full || rows < SHORT)
        && let Some((area, indices, beliefs)) = areas.next()
    {
        abridged |= !in_full && beliefs.ncols() > STATES_SHOWN;
        if in_full || indices.len() <= COLUMNS_SHOWN {
            rows += indices.len();
            for index in indices {
                table.row(cells(area.column_name(index), area, beliefs.row(index), in_full));
            }
        } else if let Some(mean) = beliefs.mean_axis(Axis(0)) {
            table.row(cells(
                format!("{} (mean of {})", area.name, area.grid),
                area,
                mean.view(),
                false,
            ));
            (rows, abridged) = (rows + 1, true);
        }
    }
    table.write(out)?;
    if areas.len() > 0 {
        writeln!(out, "… and {} more", grouped(areas.len() as u64))?;
    }
    if abridged || areas.len() > 0 {
        writeln!(out, "\n--only NAME shows an area or a column in full, and --json everything.")?;
    }
    Ok(())
}

fn cells(name: String, area: &Sheet, belief: ArrayView1<f64>, in_full: bool) -> Vec<String> {
    let mut states: Vec<_> = (0..belief.len()).collect();
    if !in_full && states.len() > STATES_SHOWN {
        states.sort_by(|&a, &b| belief[b].total_cmp(&belief[a]));
        states.truncate(STATES_SHOWN);
    }
    let mut cells = vec![name];
    for &state in &states {
        cells.extend([
            format!(" {}", Beliefs::state_name(area, state)),
            format!("{:.6}", belief[state]),
        ]);
    }
    cells.extend((states.len() < belief.len()).then(|| "…".to_owned()));
    cells
}
