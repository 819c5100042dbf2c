//! Being one of the processes, or ranks, that `mpirun` or `srun` has started.
//!
//! Every rank runs the same code. A simulation, a training or a study that is given
//! [`resources`] within [`together`] is shared among them. That takes the feature `mpi`.
//!
//! ```no_run
//! use isocortex::{Simulation, ranks};
//!
//! let ended = ranks::together(|| {
//!     let network = isocortex::load("cortex.ron").map_err(|error| error.to_string())?;
//!     let simulation = Simulation::new(network, &ranks::resources(None));
//!     let outcome = simulation.and_then(|mut it| it.settle()).map_err(|error| error.to_string())?;
//!     if ranks::leads() {
//!         println!("{}", outcome.verdict.name());
//!     }
//!     Ok::<_, String>(())
//! });
//! ```

#[cfg(feature = "mpi")]
mod mpi;

use std::{
    env,
    sync::{LazyLock, OnceLock},
};

pub use isocortex_engine::ranks::{Cargo, Portion, World};

use crate::{Error, Resources, Result};

/// The variables in which launchers give the number of ranks and this one's: Open MPI, MPICH and
/// its kin, and `srun`. Slurm's `SLURM_NTASKS` is not among them, since a batch script has it too.
const LAUNCHERS: [[&str; 2]; 3] = [
    ["OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"],
    ["PMI_SIZE", "PMI_RANK"],
    ["SLURM_STEP_NUM_TASKS", "SLURM_PROCID"],
];
/// The variable that makes each rank a job of its own.
const ALONE: &str = "ISOCORTEX_ALONE";

/// The number of ranks and this one's, as the launcher tells them.
static LAUNCH: LazyLock<[usize; 2]> = LazyLock::new(|| {
    let number = |name| env::var(name).ok()?.parse().ok();
    let found = LAUNCHERS.iter().find_map(|&[count, rank]| Some([number(count)?, number(rank)?]));
    found.filter(|_| env::var_os(ALONE).is_none()).unwrap_or([1, 0])
});

/// This rank's part of its machine, once it has joined the others.
static SHARE: OnceLock<Resources> = OnceLock::new();

/// How many ranks were started, which is 1 with no launcher.
pub fn count() -> usize {
    LAUNCH[0]
}

/// Whether this is the rank that reports and writes files.
pub fn leads() -> bool {
    LAUNCH[1] == 0
}

/// The ranks that this one has [joined](together).
pub fn world() -> World {
    SHARE.get().map(|share| share.world).unwrap_or_default()
}

/// As [`resources`](crate::resources), but within [`together`] it gives the world, and this rank's
/// part of the cores and memory of its machine.
pub fn resources(threads: Option<usize>) -> Resources {
    match SHARE.get() {
        Some(&share) => Resources { threads: threads.or(share.threads), ..share },
        None => crate::resources(threads),
    }
}

/// Does `job` with the other ranks, as [`World::run`] does. With none, it just does the job. MPI
/// starts only once in a process, so this can be called only once.
///
/// The outer error says why the ranks cannot reach each other.
pub fn together<E: Cargo>(job: impl FnOnce() -> Result<(), E>) -> Result<Result<(), E>> {
    match count() {
        ..=1 => Ok(job()),
        #[cfg(feature = "mpi")]
        _ => mpi::run(job),
        #[cfg(not(feature = "mpi"))]
        _ => Err(refusal("this build has no MPI", "build it with `--features mpi`")),
    }
}

/// Says that the ranks would each do the whole job, for this `cause`.
pub(crate) fn refusal(cause: &str, remedy: &str) -> Error {
    let count = count();
    Error::new(format_args!("this was started as {count} ranks, but {cause}"))
        .help(format_args!("{remedy}; or set {ALONE}=1 if each rank has a job of its own"))
}
