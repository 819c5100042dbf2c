//! `isocortex eval`.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    path::PathBuf,
};

use clap::Args;

use super::{
    Out, Result, Status,
    options::{ModelArgs, SettingsArgs},
    output::{self, JsonObject, counted, duration, grouped, unless_closed},
    progress::Progress,
    show::{svg_path, write_picture},
    table::{SHORT, Table},
    train::{warn_of_failures, write_counts, write_losses},
};
use crate::{
    Error, Registry,
    report::learned::filled_in,
    training::{Control, Exam, Input, Score, Subset, Tested, Testing, evaluate},
};

/// The most classes whose confusion matrix JSON holds in full.
const MOST_CLASSES: usize = 2000;

/// The samples that `--picture` shows.
const PICTURES: usize = 12;

type Confusion = BTreeMap<(usize, Option<usize>), u64>;

#[derive(Args)]
pub struct Eval {
    #[command(flatten)]
    model: ModelArgs,
    /// digits, mnist, fashion-mnist, a file or a folder [default: the model's]
    #[arg(long, value_name = "SOURCE")]
    data: Option<String>,
    /// Which samples of the data [default: the first of these that exists]
    #[arg(long, value_name = "PART")]
    part: Option<Subset>,
    /// The task to ask [default: the model's first]
    #[arg(long, value_name = "NAME")]
    task: Option<String>,
    /// Hide a half (top, bottom, left, right), or rows and columns such as `14:28,0:28`
    #[arg(long, value_name = "REGION")]
    occlude: Vec<String>,
    /// Draw the first samples as they are, occluded and filled in, to this .svg file
    #[arg(long, value_name = "FILE", requires = "occlude", value_parser = svg_path)]
    picture: Option<PathBuf>,
    /// Silence top-down, lateral, an area, the messages FROM:TO, or a link by its index
    #[arg(long, value_name = "PART")]
    ablate: Vec<String>,
    #[command(flatten)]
    settings: SettingsArgs,
}

impl Eval {
    pub fn execute(self, registry: &Registry, out: &mut Out) -> Result<Status> {
        let mut file = self.model.read(registry)?;
        self.settings.apply(&mut file.model.run, &self.model.set);
        self.settings.warn_unused(file.model.run.schedule, &self.model.set);
        let network = file.network(registry)?;
        let ablate = self
            .ablate
            .iter()
            .map(|text| crate::target("--ablate", text, &network))
            .collect::<crate::Result<_>>()?;
        let testing = Testing {
            input: self.data.as_deref().map_or(Input::Model, Input::Source),
            subset: self.part,
            exam: Exam { task: self.task, ablate, pictures: PICTURES, ..Exam::default() },
            occlude: self.occlude,
            resources: self.model.resources(),
        };
        if file.model.training.tasks.is_empty() && testing.occlude.is_empty() {
            let error = Error::new("the model has no task to be tested on")
                .in_file(self.model.path.display());
            return Err(error.help("give it `training.tasks`, or use `--occlude`").into());
        }
        let tested = {
            let progress = Progress::new(&[]);
            let control = Control { on_event: &|event| progress.show(event), ..Control::default() };
            evaluate(&file, registry, &testing, &control)?
        };
        if tested.evaluation.score.is_none() && tested.evaluation.filling.is_none() {
            let error = Error::new("the samples have no labels to test against");
            let source = self.data.or(file.model.data.source).unwrap_or_default();
            return Err(error
                .in_file(source)
                .help("labels go in a file named like the samples', with `labels` for `images`")
                .into());
        }

        match &file.model.learned {
            None => output::note("this is no checkpoint, so the weights are untrained"),
            Some(learned) if !learned.0.record().is_finished() => {
                output::warn("this training is unfinished")
            }
            Some(_) if tested.subset == Subset::Training && self.part.is_none() => {
                output::warn(
                    "these are the samples that it learned from; give others with `--data`",
                );
            }
            Some(_) => {}
        }
        warn_of_failures(&tested.evaluation.counts);
        warn_of_silence(&tested);
        unless_closed(if self.model.json {
            write_json(&tested, out)
        } else {
            write_text(&tested, out)
        })?;
        if let Some(path) = &self.picture {
            let none =
                || Error::new("only an input with a column of states per pixel is filled in");
            let filling = tested.evaluation.filling.ok_or_else(|| none().in_file("--picture"))?;
            write_picture(path, &filled_in(&filling).svg())?;
        }
        Ok(Status::Done)
    }
}

fn count(confusion: &Confusion, class: usize, given: Option<usize>) -> u64 {
    confusion.get(&(class, given)).copied().unwrap_or(0)
}

fn write_json(tested: &Tested, out: &mut Out) -> io::Result<()> {
    let (mut json, evaluation) = (JsonObject::new(out)?, &tested.evaluation);
    json.field(
        "samples",
        evaluation.score.as_ref().map_or(evaluation.counts.samples, Score::samples),
    )?;
    json.field("part", tested.subset.name())?;
    json.field("task", &evaluation.task)?;
    match &evaluation.score {
        Some(score @ Score::Classes(confusion)) => {
            json.field("error_rate", score.error())?;
            json.field("errors", score.mistakes())?;
            json.field("interval", score.interval())?;
            json.field("classes", &tested.classes)?;
            let classes = 0..tested.classes.len();
            let row =
                |class| classes.clone().map(|given| count(confusion, class, Some(given))).collect();
            if classes.end <= MOST_CLASSES {
                json.field("confusion", classes.clone().map(row).collect::<Vec<Vec<_>>>())?;
            }
        }
        Some(Score::Real { rmse, mean_rmse, .. }) => {
            json.field("rmse", rmse)?;
            json.field("mean_rmse", mean_rmse)?;
        }
        None => {}
    }
    if let Some(filling) = &evaluation.filling {
        json.field("pixel_error", filling.error)?;
        json.field("mean_image_error", filling.mean_image_error)?;
    }
    write_counts(&mut json, &evaluation.counts)?;
    json.field("eval_seconds", tested.seconds)?;
    json.end()
}

fn write_text(tested: &Tested, out: &mut Out) -> io::Result<()> {
    let Tested { evaluation, subset, classes, seconds } = tested;
    let samples = |count| counted(count, &format!("{} sample", subset.name()));
    let task = evaluation.task.as_deref().unwrap_or_default().escape_debug();
    match &evaluation.score {
        Some(score @ Score::Classes(_)) => {
            let (wrong, (low, high)) = score.mistakes().zip(score.interval()).unwrap_or_default();
            let [error, low, high] = [score.error(), low, high].map(|share| 100.0 * share);
            write!(out, "{task}: {error:.2}% error (95% interval {low:.2}% to {high:.2}%), ")?;
            write!(out, "{} of {}", grouped(wrong), samples(score.samples()))?;
        }
        Some(Score::Real { samples: count, rmse, mean_rmse }) => {
            write!(
                out,
                "{task}: RMSE {rmse:.4} (the mean has {mean_rmse:.4}), {}",
                samples(*count)
            )?;
        }
        None => write!(out, "{}", samples(evaluation.counts.samples))?,
    }
    writeln!(out, " in {}", duration(*seconds))?;
    if let Some(filling) = &evaluation.filling {
        let (error, mean) = (filling.error, filling.mean_image_error);
        writeln!(
            out,
            "occluded pixels: mean square error {error:.4} (the mean image has {mean:.4})"
        )?;
    }
    write_losses(&evaluation.counts, out)?;
    match &evaluation.score {
        Some(Score::Classes(confusion)) if classes.len() <= SHORT => {
            write_confusion(confusion, classes, out)
        }
        _ => Ok(()),
    }
}

fn warn_of_silence(tested: &Tested) {
    let Some(Score::Classes(confusion)) = &tested.evaluation.score else { return };
    let silent: u64 =
        confusion.iter().filter(|((_, given), _)| given.is_none()).map(|(_, count)| count).sum();
    if silent > 0 {
        super::output::warn(format_args!(
            "{silent} samples got no answer, and count as errors. Activity stops at a deadline that is too short, \
             at a threshold, or at a layer that had too few samples or labels"
        ));
    }
}

fn write_confusion(confusion: &Confusion, classes: &[String], out: &mut Out) -> io::Result<()> {
    let unanswered = confusion.keys().any(|(_, given)| given.is_none());
    let answers = || (0..classes.len()).map(Some).chain(unanswered.then_some(None));
    let mut table = Table::right_aligned(1..=classes.len() + 1);
    let headings = answers().map(|given| given.map_or("none", |given| &classes[given]));
    table.row(std::iter::once("true \\ answer").chain(headings));
    for (class, name) in classes.iter().enumerate() {
        let cell = |given| match count(confusion, class, given) {
            0 => "·".to_owned(),
            count => count.to_string(),
        };
        table.row(std::iter::once(name.clone()).chain(answers().map(cell)));
    }
    table.write(out)
}
