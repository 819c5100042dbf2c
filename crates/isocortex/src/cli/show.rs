//! `isocortex show`.

use std::{
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use clap::Args;
use serde_json::{Map, json};

use super::{
    Failure, Out, Result, Status,
    options::{EvidenceArgs, Loaded, ModelArgs},
    output::{JsonObject, counted, grouped, note},
    table::Table,
};
use crate::{
    Error, ModelError, ModelFile, Network, Registry,
    analysis::{
        fields::{FieldMeasures, Fields},
        study::{Folder, Study},
    },
    formats::files::{extension, write_atomically},
    report::{self, Figure, Page, learned, study::Plots},
};

/// The width in which the figures of one SVG file are set out.
const SHEET_WIDTH: f64 = 1400.0;

#[derive(Args)]
#[command(mut_arg("path", |path| path.help("A model, a checkpoint, or the folder of a study")))]
pub struct Show {
    #[command(flatten)]
    model: ModelArgs,
    /// The .svg, .html or .dot file to write [default: SVG on standard output]
    #[arg(short, long, value_name = "FILE", value_parser = picture_path)]
    output: Option<PathBuf>,
    /// Draw only the figures whose titles have these words, such as `fields of V1`; may be repeated
    #[arg(long, value_name = "WORDS")]
    figure: Vec<String>,
    /// Draw and measure the weights of a model that has not been trained
    #[arg(long)]
    weights: bool,
}

/// The measures of the areas that see an image, by the index of the area.
type Measures = Vec<(usize, FieldMeasures)>;

impl Show {
    pub fn execute(self, registry: &Registry, out: &mut Out) -> Result<Status> {
        if self.model.path.is_dir() {
            return self.study(registry, out);
        }
        let loaded = Loaded::new(self.model.read(registry)?, &EvidenceArgs::default(), registry)?;
        let network = &*loaded.network;
        let record = network.model().learned.as_ref().map(|learned| learned.0.record());
        let (mut figures, mut measures) = (Vec::new(), Measures::new());
        if record.is_some() || self.weights {
            let simulation = loaded.simulation(&self.model.resources())?;
            let fields = Fields::all(&simulation).map_err(|error| loaded.explain(error))?;
            let direct = fields.iter().filter(|fields| !fields.composite);
            measures.extend(direct.filter_map(|fields| Some((fields.area, fields.measures()?))));
            if self.draws() {
                figures = learned::weights(&simulation, &fields).map_err(|e| loaded.explain(e))?;
                figures.extend(
                    record.into_iter().flat_map(|it| learned::learning_curves(network, it)),
                );
            }
        }
        match &self.output {
            Some(path) if matches!(&*extension(path), "dot" | "gv") => {
                write_picture(path, &report::dot(network))?;
            }
            _ if self.draws() => {
                figures.push(report::architecture(network).map_err(|error| loaded.explain(error))?);
                let subtitle = match record {
                    Some(record) => format!("Trained on {}", counted(record.samples, "sample")),
                    None => counted(network.columns() as u64, "column"),
                };
                self.write_figures(figures, &subtitle, out)?;
            }
            _ => {}
        }
        if self.model.json {
            self.write_json(network, &measures, out)?;
        } else if !self.draws_to_standard_output() {
            write_measures(network, &measures, out)?;
        }
        self.finish()
    }

    fn study(&self, registry: &Registry, out: &mut Out) -> Result<Status> {
        let study = Study::read(&self.model.path)?;
        let plots = Plots::new(&study);
        match self.output.as_deref().map(|path| (path, extension(path))) {
            Some((path, kind)) if kind == "html" && self.figure.is_empty() => {
                // The page is worth having even if the model needs kinds that are not here.
                let model = ModelFile::read(Folder::model_in(&self.model.path));
                let network = model.and_then(|model| model.network(registry)).ok();
                write_picture(path, &plots.page(network.as_ref()).html())?;
            }
            Some((path, kind)) if kind == "dot" || kind == "gv" => {
                let error = Error::new("a study is drawn as .svg or .html");
                return Err(Failure::Usage(error.in_file(path.display())));
            }
            _ if self.draws() => {
                let figures = [plots.phase_diagrams(), plots.charts(), plots.residual_curves()];
                self.write_figures(figures.concat(), "A study", out)?;
            }
            _ => {}
        }
        if self.model.json {
            let mut json = JsonObject::new(out)?;
            json.field("runs", study.rows.len())?;
            json.field("output", self.output.as_deref().map(Path::to_string_lossy))?;
            json.end()?;
        }
        self.finish()
    }

    fn draws_to_standard_output(&self) -> bool {
        self.output.is_none() && !self.model.json && !io::stdout().is_terminal()
    }

    fn draws(&self) -> bool {
        self.output.is_some() || self.draws_to_standard_output()
    }

    fn finish(&self) -> Result<Status> {
        if !self.draws() && !self.model.json {
            note("for the picture, add `-o FILE.svg` or `-o FILE.html`");
        }
        Ok(Status::Done)
    }

    fn write_figures(&self, mut figures: Vec<Figure>, subtitle: &str, out: &mut Out) -> Result {
        let has = |figure: &Figure, words: &str| {
            figure.title.to_lowercase().contains(&words.to_lowercase())
        };
        if let Some(words) =
            self.figure.iter().find(|words| !figures.iter().any(|it| has(it, words)))
        {
            let titles =
                figures.iter().map(|figure| &*figure.title).collect::<Vec<_>>().join("`, `");
            let error = ModelError::new(format!("no figure's title has `{words}`"));
            return Err(Failure::Usage(error.help(format!("there are `{titles}`")).into()));
        }
        figures
            .retain(|it| self.figure.is_empty() || self.figure.iter().any(|words| has(it, words)));
        let text = match &figures[..] {
            [] => {
                return Err(Error::new("there is nothing to draw yet")
                    .in_file(self.model.path.display())
                    .into());
            }
            _ if self.output.as_deref().is_some_and(|path| extension(path) == "html") => {
                let mut page = Page::new(&title(&self.model.path), subtitle);
                page.section("Figures", &figures);
                page.html()
            }
            [only] => only.svg(),
            _ => Figure::panels(&figures, SHEET_WIDTH)
                .titled(title(&self.model.path), subtitle)
                .svg(),
        };
        match &self.output {
            Some(path) => write_picture(path, &text),
            None => Ok(out.write_all(text.as_bytes())?),
        }
    }

    fn write_json(&self, network: &Network, measures: &Measures, out: &mut Out) -> io::Result<()> {
        let areas = network.areas().iter().map(|area| {
            let own = measures.iter().find(|(id, _)| *id == area.id);
            let mut about = own.map_or(json!({}), |(_, measures)| json!(measures));
            about["grid"] = json!(area.grid);
            about["states"] = json!(area.kind.size());
            about["level"] = json!(area.level);
            (area.name.clone(), about)
        });
        let mut json = JsonObject::new(out)?;
        json.field("output", self.output.as_deref().map(Path::to_string_lossy))?;
        json.field("areas", Map::from_iter(areas))?;
        if let Some(learned) = &network.model().learned {
            json.field("samples", learned.0.record().samples)?;
            json.field("curve", &learned.0.record().curve)?;
        }
        json.end()
    }
}

fn write_measures(network: &Network, measures: &Measures, out: &mut Out) -> io::Result<()> {
    let mut table = Table::default();
    for (area, it) in measures {
        let maybe =
            |value: Option<f64>, digits| value.map_or("-".into(), |it| format!("{it:.digits$}"));
        table.row([&network.areas()[*area].name, &counted(it.fields as u64, "receptive field")]);
        table.row(["  orientation index", &format!("{:.3}", it.orientation_index)]);
        table.row(["  share above 0.5", &format!("{:.3}", it.oriented_share)]);
        table.row([
            "  at 0°, 45°, 90°, 135°",
            &it.angle_bins.map(|bin| grouped(bin as u64)).join(", "),
        ]);
        table.row(["  contrast", &format!("{:.3}", it.contrast)]);
        table.row(["  order ratio", &maybe(it.order_ratio, 3)]);
        table.row(["  median selectivity", &format!("{:.3}", it.median_selectivity)]);
        table.row(["  neighbour difference, °", &maybe(it.neighbour_difference, 1)]);
    }
    table.write(out)
}

/// What a page calls the file at `path`: its name, so that a shared page tells no one's folders.
pub fn title(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

/// Writes a picture or a page, and says so.
pub fn write_picture(path: &Path, text: &str) -> Result {
    write_atomically(path, |file| file.write_all(text.as_bytes()))?;
    note(format_args!("wrote {}", path.display()));
    Ok(())
}

/// Parses the name of a page.
pub fn page_path(text: &str) -> Result<PathBuf, String> {
    ending_in(text, &["html"])
}

/// Parses the name of a figure.
pub fn svg_path(text: &str) -> Result<PathBuf, String> {
    ending_in(text, &["svg"])
}

fn picture_path(text: &str) -> Result<PathBuf, String> {
    ending_in(text, &["svg", "html", "dot", "gv"])
}

fn ending_in(text: &str, extensions: &[&str]) -> Result<PathBuf, String> {
    let fits = extensions.contains(&&*extension(Path::new(text)));
    let expected = || format!("expected a name that ends in `.{}`", extensions.join("` or `."));
    fits.then(|| text.into()).ok_or_else(expected)
}
