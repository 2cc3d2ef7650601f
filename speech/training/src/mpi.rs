//! A [`Cluster`] of MPI ranks.

use crate::error::{Error, Result};
use mpi::collective::SystemOperation;
use mpi::environment::{Threading, Universe};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Root};
use senone_corpus::Cluster;

/// MPI counts in 32 bits, so longer messages go in pieces of this many values.
const PIECE: usize = 1 << 24;

/// MPI, from its start until this is dropped. Start runs from the thread that made it.
pub struct Mpi {
    _universe: Universe,
}

/// All the ranks of the job.
#[derive(Clone, Copy, Debug)]
pub struct World {
    rank: usize,
    size: usize,
}

impl Mpi {
    /// Starts MPI, which a process can do only once.
    pub fn start() -> Result<(Self, World)> {
        let started =
            mpi::initialize_with_threading(Threading::Funneled).filter(|(_, level)| *level >= Threading::Funneled);
        let (universe, _) =
            started.ok_or_else(|| Error::Options("MPI is running already, or allows no threads".into()))?;
        let world = World { rank: universe.world().rank() as usize, size: universe.world().size() as usize };
        Ok((Self { _universe: universe }, world))
    }

    /// Ends every rank. A rank that fails alone must do this, or the others would wait for it for ever.
    pub fn abort(&self, code: i32) -> ! {
        SimpleCommunicator::world().abort(code)
    }
}

impl Cluster for World {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    // An all-reduce may round differently on different ranks, and their models would then drift apart.
    fn sum(&self, values: &mut [f64]) {
        let world = SimpleCommunicator::world();
        let first = world.process_at_rank(0);
        for piece in values.chunks_mut(PIECE) {
            if self.rank == 0 {
                first.reduce_into_root(&piece.to_vec()[..], piece, SystemOperation::sum());
            } else {
                first.reduce_into(piece, SystemOperation::sum());
            }
            first.broadcast_into(piece);
        }
    }

    fn gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let world = SimpleCommunicator::world();
        let from = |rank: usize| {
            let (sender, mut length) = (world.process_at_rank(rank as i32), bytes.len() as u64);
            sender.broadcast_into(&mut length);
            let mut message = if rank == self.rank { bytes.to_vec() } else { vec![0; length as usize] };
            message.chunks_mut(PIECE).for_each(|piece| sender.broadcast_into(piece));
            message
        };
        (0..self.size).map(from).collect()
    }
}
