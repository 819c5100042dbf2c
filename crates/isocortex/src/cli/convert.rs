//! `isocortex convert`.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use clap::Args;

use super::{
    Failure, Out, Result, Status,
    options::{EvidenceArgs, Loaded, ModelArgs, number},
    output::{JsonObject, counted, note},
};
use crate::{
    Error, Format, ModelFile, Registry,
    formats::{
        edges::{EdgeOptions, read_edges, read_levels},
        files::{Source, extension, write_atomically},
    },
    model::{ColumnSpec, Coupling},
};

const INPUT: &str = "A .ron, .bif or .uai file, or a .csv list of edges";

#[derive(Args)]
#[command(mut_arg("path", |path| path.index(1).value_name("IN").help(INPUT)))]
pub struct Convert {
    #[command(flatten)]
    model: ModelArgs,
    /// The .ron, .bif or .uai file to write; add .gz to zip it
    #[arg(index = 2, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    edges: EdgeArgs,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Lists of edges (source, target, and perhaps delay or distance)")]
struct EdgeArgs {
    /// A CSV file with the level of each area
    #[arg(long, value_name = "FILE")]
    levels: Option<PathBuf>,
    /// The column that stands for each area [default: Bayes()]
    #[arg(long, value_name = "KIND")]
    column: Option<ColumnSpec>,
    /// The strength of every link's Potts coupling [default: 0.5]
    #[arg(long, value_name = "J", value_parser = number, allow_hyphen_values = true)]
    coupling: Option<f64>,
    /// The delay or distance that one tick stands for [default: 1]
    #[arg(long, value_name = "X", value_parser = positive, allow_hyphen_values = true)]
    per_tick: Option<f64>,
}

impl Convert {
    pub fn execute(self, registry: &Registry, out: &mut Out) -> Result<Status> {
        let (input, output) = (&self.model.path, &self.output);
        let format = Format::of(output).map_err(Failure::Usage)?;
        if input.canonicalize().is_ok_and(|input| output.canonicalize().ok() == Some(input)) {
            let error = Error::new("this would overwrite the input").in_file(output.display());
            return Err(Failure::Usage(error));
        }
        let file = if matches!(&*extension(input), "csv" | "tsv") {
            self.model.adjust(self.edges.read(input)?, registry)?
        } else if self.edges == EdgeArgs::default() {
            self.model.read_for_inference(registry)?
        } else {
            let options = "--levels, --column, --coupling and --per-tick";
            return Err(Failure::Usage(Error::new(format!("{options} need a .csv list of edges"))));
        };
        let loaded = Loaded::new(file, &EvidenceArgs::default(), registry)?;
        let text =
            crate::convert(&loaded.network, format).map_err(|error| loaded.explain(error))?;
        write_atomically(output, |file| file.write_all(text.as_bytes()))?;

        if format != Format::Ron && !matches!(Format::of(input), Ok(Format::Bif | Format::Uai)) {
            note(format_args!(
                "{format} keeps the joint distribution, but no rule, wire or setting"
            ));
        }
        if format == Format::Ron && loaded.network.model().learned.is_some() {
            note("RON keeps the model of a checkpoint, but not its weights");
        }
        let columns = loaded.network.columns() as u64;
        if self.model.json {
            let mut json = JsonObject::new(out)?;
            json.field("output", output.to_string_lossy())?;
            json.field("columns", columns)?;
            json.end()?;
        } else {
            writeln!(out, "wrote {}: {}", output.display(), counted(columns, "column"))?;
        }
        Ok(Status::Done)
    }
}

impl EdgeArgs {
    fn read(&self, path: &Path) -> Result<ModelFile> {
        let usual = EdgeOptions::default();
        let options = EdgeOptions {
            column: self.column.clone().unwrap_or(usual.column),
            coupling: self.coupling.map_or(usual.coupling, Coupling::Potts),
            per_tick: self.per_tick.unwrap_or(usual.per_tick),
        };
        let mut model = read_edges(&Source::read(path)?, &options, note)?;
        if let Some(levels) = &self.levels {
            read_levels(&Source::read(levels)?, &mut model)?;
        }
        Ok(ModelFile::new(path, model))
    }
}

fn positive(text: &str) -> Result<f64, &'static str> {
    number(text).ok().filter(|&number| number > 0.0).ok_or("expected a number above 0")
}
