//! How a network is trained and tested.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Data, Target, is_default, unique_names};

/// The `training` section of a model.
///
/// ```
/// # use isocortex_core::{model::Training, ron_options};
/// let training: Training = ron_options().from_str(r#"(
///     input: "retina",
///     tasks: {
///         "digit": (area: "motor"),
///         "parity": (area: "motor", offset: 10, map: [0, 1, 0, 1, 0, 1, 0, 1, 0, 1]),
///     },
///     until: Rounds(1),
///     phases: [
///         (areas: ["retina", "V1"], learn: ["V1"], samples: 20000, columns: 20),
///         (frozen: ["retina", "V1"], tasks: ["digit"], epochs: 5),
///         (tasks: ["parity"], samples: 1000, set: ["areas.IT.beta=Constant(1)"]),
///     ],
///     test: (until: Rounds(1), silence: [TopDown]),
/// )"#).unwrap();
/// assert_eq!(training.phases[1].epochs, Some(5));
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Training {
    /// The area that is shown each sample. By default, the first.
    #[serde(skip_serializing_if = "is_default")]
    pub input: Option<String>,
    /// What can be taught and asked, by name.
    #[serde(deserialize_with = "unique_names", skip_serializing_if = "IndexMap::is_empty")]
    pub tasks: IndexMap<String, Task>,
    /// When a training sample has settled, unless its phase says otherwise.
    #[serde(skip_serializing_if = "is_default")]
    pub until: Deadline,
    /// The phases, in order. With none, every area learns for one epoch.
    #[serde(skip_serializing_if = "is_default")]
    pub phases: Vec<Phase>,
    /// How test samples are settled.
    #[serde(skip_serializing_if = "is_default")]
    pub test: Test,
    /// The memory for the messages of frozen areas, in MiB. It changes no result.
    pub cache_mib: u32,
    /// How many points of the learning curve each phase gives.
    pub curve_points: u32,
}

impl Default for Training {
    fn default() -> Self {
        Training {
            input: None,
            tasks: IndexMap::new(),
            until: Deadline::default(),
            phases: Vec::new(),
            test: Test::default(),
            cache_mib: 3072,
            curve_points: 20,
        }
    }
}

/// A question about a sample, and the units that hold its answer.
///
/// They run from `offset` to the next task's offset in the same area, or else to the end of the
/// column. When it is taught, the column is clamped to 1 at the class, or to the real targets,
/// and to 0 elsewhere. A sample with no label leaves the column unclamped.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    /// An area or a column. Several columns all get the label, and their beliefs are averaged.
    pub area: String,
    /// Its first unit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub offset: usize,
    /// Which of a sample's labels it is about, or the first of its real targets.
    #[serde(default, skip_serializing_if = "is_default")]
    pub label: usize,
    /// The class of each label 0, 1, …. By default a label is its own class.
    #[serde(default, skip_serializing_if = "is_default")]
    pub map: Vec<usize>,
    /// The labels are real targets, one for each unit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub real: bool,
}

/// When a sample stops settling, if it has not converged by then.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Deadline {
    /// At an oscillation, or after the run's `max_rounds`.
    #[default]
    Settled,
    /// After this many rounds. Lost messages are not sent again.
    Rounds(u64),
    /// After this many ticks under `timed`, and otherwise rounds. Lost messages are not sent again.
    Ticks(u64),
}

/// A stretch of training.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Phase {
    /// What progress reports call it.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// The areas that take part; by default all. The others never fire, and their messages rest.
    #[serde(skip_serializing_if = "is_default")]
    pub areas: Option<Vec<String>>,
    /// The areas that learn, in this order. By default all that take part and are not frozen.
    #[serde(skip_serializing_if = "is_default")]
    pub learn: Option<Vec<String>>,
    /// Areas, the input among them, that settle first and by themselves, as in a test. Their
    /// messages then hold while the others settle, and are cached for the sample's next turn.
    #[serde(skip_serializing_if = "is_default")]
    pub frozen: Vec<String>,
    /// Messages that say nothing during this phase, such as `TopDown`.
    #[serde(skip_serializing_if = "is_default")]
    pub silence: Vec<Target>,
    /// The tasks that are taught. By default all whose areas take part.
    #[serde(skip_serializing_if = "is_default")]
    pub tasks: Option<Vec<String>>,
    /// The share of samples whose labels are withheld.
    #[serde(skip_serializing_if = "is_default")]
    pub unlabelled: f64,
    /// Its length in samples.
    #[serde(skip_serializing_if = "is_default")]
    pub samples: Option<u64>,
    /// Its length in passes over the data, each in a fresh order. By default 1.
    #[serde(skip_serializing_if = "is_default")]
    pub epochs: Option<u64>,
    /// For each sample, only this many randomly drawn columns of each learning area fire and learn.
    #[serde(skip_serializing_if = "is_default")]
    pub columns: Option<usize>,
    /// When a sample has settled.
    #[serde(skip_serializing_if = "is_default")]
    pub until: Option<Deadline>,
    /// Its own data, in place of the model's.
    #[serde(skip_serializing_if = "is_default")]
    pub data: Option<Data>,
    /// Changes to the model for this phase only, each `PATH=VALUE` as for `--set`.
    #[serde(skip_serializing_if = "is_default")]
    pub set: Vec<String>,
}

/// How a trained network is tested.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Test {
    /// When a sample has settled.
    #[serde(skip_serializing_if = "is_default")]
    pub until: Deadline,
    /// Messages that say nothing, such as `TopDown`.
    #[serde(skip_serializing_if = "is_default")]
    pub silence: Vec<Target>,
    /// Changes to the model for testing only, each `PATH=VALUE` as for `--set`.
    #[serde(skip_serializing_if = "is_default")]
    pub set: Vec<String>,
}
