//! Room for features: in memory up to a budget, and past it in mapped files that have no names.

use crate::{Error, Result};
use memmap2::MmapMut;
use primitives::{Matrix, MatrixView};
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const PAGE_BYTES: usize = 4096;
/// A buffer is made larger by one part in this many. That spares a new one, and its page faults, when the next
/// alignment pads a little differently.
const SLACK_DIVISOR: usize = 32;
/// A network file system wants few, large writes.
const ZEROS_AT_A_TIME: usize = 1 << 20;

/// Hands out [`Buffer`]s.
pub struct Workspace {
    folder: PathBuf,
    free: Arc<AtomicUsize>,
}

/// A share of the budget, given back on drop.
pub(crate) struct Lease(Arc<AtomicUsize>, usize);

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.fetch_add(self.1, Relaxed);
    }
}

/// Page-aligned bytes.
pub struct Buffer {
    map: MmapMut,
    _lease: Option<Lease>,
}

impl Workspace {
    /// Room for `memory` bytes in memory, and for the rest in `folder`, which must exist.
    pub fn new(folder: &Path, memory: usize) -> Self {
        Self { folder: folder.into(), free: Arc::new(memory.into()) }
    }

    fn lease(&self, bytes: usize) -> Option<Lease> {
        let granted = self.free.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(bytes));
        granted.ok().map(|_| Lease(self.free.clone(), bytes))
    }

    /// At least `bytes`, of no particular content: `old` if that is large enough.
    pub fn buffer(&self, bytes: usize, old: Option<Buffer>) -> Result<Buffer> {
        if let Some(old) = old.filter(|old| old.map.len() >= bytes) {
            return Ok(old);
        }
        let bytes = (bytes + bytes / SLACK_DIVISOR).next_multiple_of(PAGE_BYTES).max(PAGE_BYTES);
        let lease = self.lease(bytes);
        let map = if lease.is_some() { in_memory(bytes) } else { self.on_disk(bytes) };
        let place = if lease.is_some() { "in memory" } else { "in this folder" };
        let problem = |error| format!("no room {place} for {} MB of features ({error}); free some", bytes >> 20);
        Ok(Buffer { map: map.map_err(|error| Error::input(&self.folder, problem(error)))?, _lease: lease })
    }

    #[allow(unsafe_code)]
    fn on_disk(&self, bytes: usize) -> io::Result<MmapMut> {
        let file = tempfile::tempfile_in(&self.folder)?;
        reserve(&file, bytes as u64, fs4::FileExt::allocate)?;
        // SAFETY: a mapping is unsound if the file changes under it. This one has no name for anybody to open.
        unsafe { MmapMut::map_mut(&file) }
    }
}

/// Gives an empty file its blocks. That turns a full disk into an error here, and not a signal at a write to the map.
fn reserve(mut file: &File, bytes: u64, allocate: impl Fn(&File, u64) -> io::Result<()>) -> io::Result<()> {
    // NFSv3 and some Lustre servers have no fallocate, and refuse it in several ways. Writing zeros does the same work
    // more slowly, and meets any real fault again.
    if allocate(file, bytes).is_err() {
        io::copy(&mut BufReader::with_capacity(ZEROS_AT_A_TIME, io::repeat(0).take(bytes)), &mut file)?;
        // NFS reports a full disk only when the data reaches the server.
        file.sync_data()?;
    }
    file.set_len(bytes)
}

fn in_memory(bytes: usize) -> io::Result<MmapMut> {
    let map = MmapMut::map_anon(bytes)?;
    // Only advice: without huge pages there are more faults, and nothing else changes.
    #[cfg(target_os = "linux")]
    let _ = map.advise(memmap2::Advice::HugePage);
    Ok(map)
}

impl Buffer {
    /// All of it.
    pub fn get<T: bytemuck::Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&self.map)
    }

    /// Consecutive pieces of the given lengths.
    pub fn split<T: bytemuck::Pod>(&mut self, lengths: impl IntoIterator<Item = usize>) -> Vec<&mut [T]> {
        let mut rest: &mut [T] = bytemuck::cast_slice_mut(&mut self.map);
        lengths
            .into_iter()
            .map(|len| rest.split_off_mut(..len).expect("the buffer was made for these lengths"))
            .collect()
    }
}

/// Matrices of one width, end to end in one buffer.
pub struct Stack {
    buffer: Buffer,
    dim: usize,
    first_row: Vec<usize>,
}

impl Stack {
    /// Room for matrices with the given numbers of rows, reusing the buffer of `old` if it can.
    pub fn new(
        workspace: &Workspace,
        dim: usize,
        rows: impl Iterator<Item = usize>,
        old: Option<Self>,
    ) -> Result<Self> {
        let mut first_row = vec![0];
        let mut total_rows = 0;
        for count in rows {
            total_rows += count;
            first_row.push(total_rows);
        }
        let bytes = total_rows * dim * size_of::<f32>();
        Ok(Self { buffer: workspace.buffer(bytes, old.map(|old| old.buffer))?, dim, first_row })
    }

    /// The rows of all the matrices.
    pub fn all(&self) -> MatrixView<'_, f32> {
        let rows = self.first_row[self.first_row.len() - 1];
        MatrixView::new(rows, self.dim, &self.buffer.get()[..rows * self.dim]).expect("the length was just computed")
    }

    /// Where one matrix starts in [`all`](Self::all).
    pub fn first_row(&self, index: usize) -> usize {
        self.first_row[index]
    }

    /// One matrix.
    pub fn get(&self, index: usize) -> MatrixView<'_, f32> {
        self.all().slice_rows(self.first_row[index]..self.first_row[index + 1])
    }

    /// The values of each matrix.
    pub fn each_mut(&mut self) -> Vec<&mut [f32]> {
        self.buffer.split(self.first_row.windows(2).map(|pair| (pair[1] - pair[0]) * self.dim))
    }
}

/// Matrices that were computed together: left where they are while the budget lasts, else moved to disk.
pub(crate) enum Batch {
    Held { matrices: Vec<Matrix<f32>>, _lease: Lease },
    Spilled(Stack),
}

impl Batch {
    pub fn new(workspace: &Workspace, dim: usize, matrices: Vec<Matrix<f32>>) -> Result<Self> {
        if let Some(lease) = workspace.lease(matrices.iter().map(|matrix| size_of_val(matrix.as_slice())).sum()) {
            return Ok(Self::Held { matrices, _lease: lease });
        }
        let mut stack = Stack::new(workspace, dim, matrices.iter().map(Matrix::rows), None)?;
        stack.each_mut().into_iter().zip(matrices).for_each(|(place, matrix)| place.copy_from_slice(matrix.as_slice()));
        Ok(Self::Spilled(stack))
    }

    pub fn get(&self, index: usize) -> MatrixView<'_, f32> {
        match self {
            Self::Held { matrices, .. } => matrices[index].view(),
            Self::Spilled(stack) => stack.get(index),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_system_without_fallocate_gets_its_blocks_written() {
        let bytes = 3 * ZEROS_AT_A_TIME as u64 + 5;
        for refusal in [io::ErrorKind::Unsupported, io::ErrorKind::InvalidInput] {
            let mut file = tempfile::tempfile().unwrap();
            reserve(&file, bytes, |_, _| Err(refusal.into())).unwrap();
            assert_eq!(io::Seek::stream_position(&mut file).unwrap(), bytes);
            assert_eq!(file.metadata().unwrap().len(), bytes);
        }
    }
}
