//! `isocortex check`.

use std::io::Write;

use clap::Args;
use serde_json::json;

use super::{
    Out, Result, Status,
    options::{EvidenceArgs, Loaded, ModelArgs},
    output::{JsonObject, counted, grouped, note},
    ranks::{self, Division},
    table::{SHORT, Table},
};
use crate::{Footprint, Network, Registry, model::Schedule, network::Sheet};

/// The bytes of the largest model that a check wires.
const MOST_WIRED: f64 = (1 << 30) as f64;

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    model: ModelArgs,
    /// Also show the memory of each of this many MPI ranks, and the bytes that they exchange
    #[arg(long, value_name = "N", value_parser = ranks::count, allow_negative_numbers = true)]
    ranks: Option<usize>,
    /// The schedule to work out the memory for [default: the model's, or sweep]
    #[arg(long, value_name = "NAME")]
    schedule: Option<Schedule>,
    #[command(flatten)]
    evidence: EvidenceArgs,
}

impl Check {
    pub fn execute(self, registry: &Registry, out: &mut Out) -> Result<Status> {
        let mut file = self.model.read(registry)?;
        file.model.run.schedule = self.schedule.unwrap_or(file.model.run.schedule);
        let loaded = Loaded::new(file.clone(), &self.evidence, registry)?;
        crate::training::check_changes(&file, registry)?;
        let (network, resources) = (&*loaded.network, self.model.resources());
        let footprint = Footprint::of(network);
        let division = self.ranks.map(|ranks| Division::new(network, ranks)).transpose();
        let division = division.map_err(|error| loaded.explain(error))?;
        let fits = resources.memory_limit.is_none_or(|limit| footprint.bytes <= limit as f64);
        // Some faults show only in wiring, such as a table that does not fit a column at an edge.
        // A model that does not fit is refused there at once, unless it is meant for other machines.
        let wired = if fits { footprint.bytes <= MOST_WIRED } else { division.is_none() };
        if wired {
            loaded.simulation(&resources)?;
        } else {
            note("this model is too large to wire for a check, so connections are estimated");
        }
        let (columns, links) = (network.columns() as u64, network.pathways().len() as u64);
        let edges = network.pathways().iter().map(|pathway| {
            if !wired {
                return pathway.edges() as u64;
            }
            let mut count = 0;
            pathway.for_each_edge(|_| count += 1);
            count
        });
        let edges: Vec<u64> = edges.collect();
        let connections = edges.iter().sum();
        let peak = footprint.bytes + Footprint::of_description(network);

        if self.model.json {
            let area = |area: &Sheet| {
                let (grid, states) = (area.grid, area.kind.size());
                let kind = kind_name(network, area);
                let about =
                    json!({"kind": kind, "grid": grid, "states": states, "level": area.level});
                (area.name.clone(), about)
            };
            let mut json = JsonObject::new(out)?;
            json.field("columns", columns)?;
            json.field("links", links)?;
            json.field("connections", connections)?;
            json.field("memory_bytes", peak as u64)?;
            division.iter().try_for_each(|division| division.write_json(&mut json))?;
            json.field(
                "areas",
                network.areas().iter().map(area).collect::<serde_json::Map<_, _>>(),
            )?;
            json.end()?;
            return Ok(Status::Done);
        }
        writeln!(
            out,
            "{}: no faults\n{}, {}, {}; about {} of memory",
            self.model.path.display(),
            counted(columns, "column"),
            counted(links, "link"),
            counted(connections, "connection"),
            Footprint::human(peak),
        )?;
        division.iter().try_for_each(|division| division.write_text(out))?;
        write_areas(network, out)?;
        write_links(network, &edges, out)?;
        Ok(Status::Done)
    }
}

fn kind_name<'a>(network: &'a Network, area: &Sheet) -> &'a str {
    network.model().areas.get(&area.name).map_or("Bayes", |area| area.column.split().0)
}

fn write_areas(network: &Network, out: &mut Out) -> Result {
    let mut table = Table::right_aligned(2..5);
    table.row(["area", "kind", "grid", "states", "level"]);
    for area in network.areas().iter().take(SHORT / 2) {
        let numbers = [area.grid.to_string(), area.kind.size().to_string(), area.level.to_string()];
        table.row([area.name.clone(), kind_name(network, area).into()].into_iter().chain(numbers));
    }
    write_short(&table, network.areas().len(), out)
}

fn write_links(network: &Network, edges: &[u64], out: &mut Out) -> Result {
    let mut table = Table::right_aligned([3]);
    table.row(["link", "joins", "kind", "connections"]);
    let written = network.pathways().iter().filter_map(|pathway| Some((pathway.written?, pathway)));
    for (index, pathway) in written.take(SHORT / 2) {
        let kind = if pathway.vertical().is_some() { "vertical" } else { "lateral" };
        let name = network.pathway_name(pathway);
        table.row([&index.to_string(), &name, kind, &grouped(edges[pathway.id])]);
    }
    write_short(&table, network.model().links.len(), out)
}

/// Writes a table that holds the first of `count` rows.
fn write_short(table: &Table, count: usize, out: &mut Out) -> Result {
    if count > 0 {
        table.write(out)?;
    }
    if count > SHORT / 2 {
        writeln!(out, "… and {} more", grouped((count - SHORT / 2) as u64))?;
    }
    Ok(())
}
