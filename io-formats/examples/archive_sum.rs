//! Adds up every value of a table of matrices, and times it.
//!
//!     archive_sum ark:feats.ark            in order
//!     archive_sum ark:feats.ark threads    by key, on all cores
//!     archive_sum scp:feats.scp 10000      that many look-ups of scattered keys
//!
//! Prints one line of JSON, which `bench/archive.py` reads.

use io_formats::table::{ReadSpecifier, Table, TableReader};
use io_formats::{Matrix, MatrixView, Result};
use std::time::Instant;

/// Several running sums, so that the additions can run in SIMD lanes.
fn sum(matrix: MatrixView<f32>) -> f64 {
    let (blocks, rest) = matrix.as_slice().as_chunks::<32>();
    let lanes = blocks.iter().fold([0.0; 32], |lanes, block| std::array::from_fn(|lane| lanes[lane] + block[lane]));
    lanes.iter().chain(rest).copied().map(f64::from).sum()
}

fn in_order(specifier: &ReadSpecifier) -> Result<f64> {
    let (mut reader, mut total) = (TableReader::open(specifier)?, 0.0);
    while let Some((_, matrix)) = reader.next_matrix()? {
        total += sum(matrix);
    }
    Ok(total)
}

fn by_key(table: &Table<Matrix<f32>>, keys: &[&str]) -> Result<f64> {
    let mut scratch = Vec::new();
    keys.iter().map(|key| Ok(table.view(key, &mut scratch)?.map_or(0.0, sum))).sum()
}

fn on_all_cores(table: &Table<Matrix<f32>>) -> Result<f64> {
    let keys = table.keys();
    let share = keys.len() / std::thread::available_parallelism()? + 1;
    std::thread::scope(|scope| {
        let threads: Vec<_> = keys.chunks(share).map(|keys| scope.spawn(|| by_key(table, keys))).collect();
        threads.into_iter().map(|thread| thread.join().expect("no thread panics")).sum()
    })
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut args = std::env::args().skip(1);
    let specifier: ReadSpecifier = args.next().ok_or("usage: archive_sum TABLE [threads|LOOKUPS]")?.parse()?;
    let (mut start, mut opening) = (Instant::now(), 0.0);
    let total = match args.next().as_deref() {
        None => in_order(&specifier)?,
        Some("threads") => on_all_cores(&Table::open(&specifier)?)?,
        Some(lookups) => {
            let table = Table::open(&specifier)?;
            opening = start.elapsed().as_secs_f64();
            let keys = table.keys();
            let scatter = |index: usize| keys.get(index * 7919 % keys.len().max(1)).copied();
            let scattered: Vec<&str> = (0..lookups.parse()?).filter_map(scatter).collect();
            start = Instant::now();
            by_key(&table, &scattered)?
        }
    };
    println!(r#"{{"sum": {total}, "opening": {opening}, "seconds": {}}}"#, start.elapsed().as_secs_f64());
    Ok(())
}
