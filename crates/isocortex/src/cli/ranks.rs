//! What the commands do differently over several ranks, and `check --ranks`.

use std::io::{self, Write};

use super::{
    Failure, Result,
    options::whole,
    output::{JsonObject, counted, grouped},
};
use crate::{
    Error, Footprint, Model, ModelError, Network,
    formats::to_ron,
    kernels::Key,
    ranks::{self, Portion},
};

/// More ranks than any job has.
const MAX_RANKS: usize = 1 << 20;
/// The most connections that a check walks, which takes some seconds.
const MOST_WALKED: f64 = 1e9;

/// Refuses `what` over several ranks, for this `reason`.
pub fn require_one(what: &str, reason: &str) -> Result {
    if ranks::count() <= 1 {
        return Ok(());
    }
    let error = Error::new(format_args!("{what} cannot run over several ranks, since {reason}"));
    Err(Failure::Usage(error.help("do this in one process")))
}

/// Requires that all ranks have read the same model.
pub fn require_same(model: &Model) -> crate::Result {
    let world = ranks::world();
    if !world.is_alone() {
        let samples = model.learned.as_ref().map_or(0, |learned| learned.0.record().samples);
        world.agree("model", Key::new(samples).named(&to_ron(model)).bits())?;
    }
    Ok(())
}

/// Parses a number of ranks.
pub fn count(text: &str) -> Result<usize, String> {
    let count = whole(text).ok().filter(|count| (1..=MAX_RANKS).contains(count));
    count.ok_or_else(|| format!("expected 1 to {MAX_RANKS} ranks"))
}

/// How a network would be divided among ranks.
pub struct Division {
    portions: Vec<Portion>,
    has_traffic: bool,
}

impl Division {
    pub fn new(network: &Network, ranks: usize) -> Result<Self, ModelError> {
        let has_traffic = Footprint::of(network).connections <= MOST_WALKED;
        let estimate = if has_traffic { Portion::of } else { Portion::without_traffic };
        Ok(Division { portions: estimate(network, ranks)?, has_traffic })
    }

    fn most(&self, measure: fn(&Portion) -> f64) -> f64 {
        self.portions.iter().map(measure).fold(0.0, f64::max)
    }

    /// The bytes that all ranks send in a round, and the most that one does.
    fn traffic(&self) -> Option<[f64; 2]> {
        let all = self.portions.iter().map(|portion| portion.sent).sum();
        self.has_traffic.then(|| [all, self.most(|portion| portion.sent)])
    }

    pub fn write_json(&self, json: &mut JsonObject<impl Write>) -> io::Result<()> {
        json.field("ranks", self.portions.len())?;
        json.field("memory_bytes_per_rank", self.most(|portion| portion.bytes) as u64)?;
        json.field("bytes_per_round", self.traffic().map(|[all, _]| all as u64))?;
        json.field("bytes_per_round_per_rank", self.traffic().map(|[_, most]| most as u64))
    }

    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        let ranks = counted(self.portions.len() as u64, "rank");
        let memory = Footprint::human(self.most(|portion| portion.bytes));
        write!(out, "on {ranks}: up to {memory} of memory each; ")?;
        match self.traffic().map(|traffic| traffic.map(Footprint::human)) {
            Some([all, most]) => writeln!(out, "{all} exchanged a round, up to {most} from each")?,
            None => writeln!(out, "too many connections to count their traffic")?,
        }
        match self.portions.iter().filter(|portion| portion.columns == 0).count() {
            0 => Ok(()),
            idle => writeln!(out, "{} of them would hold no column", grouped(idle as u64)),
        }
    }
}
