//! Adds up every value of a table of matrices, and times it.
//!
//!     archive_sum ark:feats.ark          in order
//!     archive_sum scp:feats.scp 10000    that many look-ups of scattered keys
//!
//! Prints one line of JSON, which `bench/archive.py` reads.

use io_formats::table::{ReadSpecifier, Table, TableReader};
use io_formats::{Matrix, MatrixView};
use std::time::Instant;

/// Several running sums, so that the additions can run in SIMD lanes.
fn sum(matrix: MatrixView<f32>) -> f64 {
    let (blocks, rest) = matrix.as_slice().as_chunks::<32>();
    let lanes = blocks.iter().fold([0.0; 32], |lanes, block| std::array::from_fn(|lane| lanes[lane] + block[lane]));
    lanes.iter().chain(rest).copied().map(f64::from).sum()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut args = std::env::args().skip(1);
    let specifier: ReadSpecifier = args.next().ok_or("usage: archive_sum TABLE [LOOKUPS]")?.parse()?;
    let (mut total, mut start, mut opening) = (0.0, Instant::now(), 0.0);
    if let Some(lookups) = args.next() {
        let (table, mut scratch) = (Table::<Matrix<f32>>::open(&specifier)?, Vec::new());
        opening = start.elapsed().as_secs_f64();
        let keys = table.keys();
        start = Instant::now();
        for index in 0..lookups.parse()? {
            let key = keys.get(index * 7919 % keys.len().max(1)).ok_or("the table is empty")?;
            total += table.view(key, &mut scratch)?.map_or(0.0, sum);
        }
    } else {
        let mut reader = TableReader::open(&specifier)?;
        while let Some((_, matrix)) = reader.next_matrix()? {
            total += sum(matrix);
        }
    }
    println!(r#"{{"sum": {total}, "opening": {opening}, "seconds": {}}}"#, start.elapsed().as_secs_f64());
    Ok(())
}
