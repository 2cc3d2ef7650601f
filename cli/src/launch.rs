//! Running alone, or as one of the ranks that `mpirun` or `srun` started.

use crate::outcome::{self, Result};
use acoustic::{Alone, Cluster};

/// Whether a launcher says, in one of these variables, that it started several processes.
fn is_one_of_many(variables: &[&str]) -> bool {
    variables
        .iter()
        .any(|name| std::env::var(name).is_ok_and(|count| count.parse().is_ok_and(|count: usize| count > 1)))
}

/// `shares_work` is whether the command can be divided among ranks.
#[cfg(feature = "mpi")]
pub fn launch(shares_work: bool, json: bool, command: impl FnOnce(&dyn Cluster) -> Result) -> u8 {
    if !(shares_work && is_one_of_many(&["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"])) {
        return outcome::finish(command(&Alone), json);
    }
    let (mpi, world) = match acoustic::mpi::Mpi::start() {
        Ok((_, world)) if world.size() == 1 => {
            return outcome::finish(
                Err("the tasks cannot reach each other; start them with srun --mpi=pmix".into()),
                json,
            );
        }
        Ok(started) => started,
        Err(error) => return outcome::finish(Err(error.into()), json),
    };
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| command(&world))) {
        Ok(Ok(summary)) if world.rank() == 0 => outcome::finish(Ok(summary), json),
        Ok(Ok(_)) => outcome::DONE,
        Ok(failure) => {
            outcome::finish(failure, json);
            mpi.abort(1)
        }
        Err(_) => mpi.abort(1),
    }
}

/// `shares_work` is whether the command could be divided among ranks.
#[cfg(not(feature = "mpi"))]
pub fn launch(shares_work: bool, json: bool, command: impl FnOnce(&dyn Cluster) -> Result) -> u8 {
    let refusal =
        "this senone was built without MPI, so every rank would do all the work; build it with --features mpi";
    let is_misled = shares_work && is_one_of_many(&["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"]);
    outcome::finish(if is_misled { Err(refusal.into()) } else { command(&Alone) }, json)
}
