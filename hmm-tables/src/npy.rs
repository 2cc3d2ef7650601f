//! NumPy's `.npy` arrays as numbers of one type in row-major order. The `npyz` crate knows the format.

use crate::error::{Result, fault};
use io_formats::{ErrorKind, excerpt};
use npyz::{DType, NpyFile, Order, TypeChar, TypeWrite, WriterBuilder};
use std::io::{self, Write};

/// How every `.npy` file starts.
pub const MAGIC: &[u8] = b"\x93NUMPY";
/// The header of an array of numbers is about 120 bytes, and NumPy itself refuses one over this.
const MAX_HEADER_BYTES: usize = 10_000;
/// Lengths with no more digits than this between them have a product that fits 64 bits.
const MAX_HEADER_DIGITS: usize = 19;
/// Values that are turned into bytes, and written, at a time.
const WRITTEN_VALUES: usize = 16_384;

/// An array of any number of axes.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// The elements, with the last axis running fastest.
    pub values: Vec<f64>,
}

fn unsupported(what: &str) -> crate::error::Error {
    io_formats::Error::new(ErrorKind::Unsupported, format!("{what} cannot be read; save array.astype(float)")).into()
}

/// Refuses a header that is not of a plain array. `npyz` would allocate whatever length it claims, recurse as deep as
/// its brackets nest, and multiply its lengths unchecked.
fn check_header(after_magic: &[u8]) -> Result<()> {
    let header = match *after_magic {
        [1, _, a, b, ref rest @ ..] => rest.get(..u16::from_le_bytes([a, b]).into()),
        [_, _, a, b, c, d, ref rest @ ..] => rest.get(..u32::from_le_bytes([a, b, c, d]) as usize),
        _ => None,
    };
    let header = header.filter(|header| header.len() <= MAX_HEADER_BYTES);
    let header = header.ok_or_else(|| fault("the array's header is cut off or damaged; save it again"))?;
    let count = |wanted: &[u8]| header.iter().filter(|byte| wanted.contains(byte)).count();
    // One dictionary, and one tuple for the shape.
    if count(b"{([") > 2 {
        return Err(unsupported("an array of records or dates"));
    }
    // With an x, a number may be hexadecimal.
    if count(b"0123456789") > MAX_HEADER_DIGITS || count(b"xX") > 0 {
        return Err(fault("the array's header claims a shape that no file could fill; save it again"));
    }
    Ok(())
}

fn widened<T: npyz::Deserialize>(file: NpyFile<&[u8]>, widen: impl Fn(T) -> f64) -> Result<Vec<f64>> {
    let mut values = Vec::with_capacity(file.len() as usize);
    for value in file.data::<T>().map_err(fault)? {
        values.push(widen(value.map_err(fault)?));
    }
    Ok(values)
}

/// The values of an array whose first axis runs fastest, with the last running fastest.
fn to_row_major(values: &[f64], shape: &[usize]) -> Vec<f64> {
    // The index keeps its digits, and their significance is reversed.
    let source = |mut index: usize| {
        let mut reversed = 0;
        for &length in shape.iter().rev() {
            reversed = reversed * length + index % length;
            index /= length;
        }
        reversed
    };
    (0..values.len()).map(|index| values[source(index)]).collect()
}

/// Reads floats of 32 or 64 bits, integers or booleans, in either byte order and either axis order.
pub fn parse(bytes: &[u8]) -> Result<Array> {
    check_header(bytes.strip_prefix(MAGIC).ok_or_else(|| fault("this is not a .npy file; write it with numpy.save"))?)?;
    let mut data = bytes;
    let header = npyz::NpyHeader::from_reader(&mut data);
    let header = header.map_err(|_| fault("the array's header is damaged, or of an unknown version; save it again"))?;
    let DType::Plain(element) = header.dtype() else { return Err(unsupported("an array of records")) };
    let unsupported_element = || unsupported(&format!("elements of type {}", excerpt(&element.to_string())));
    let size = element.num_bytes().filter(|&size| size > 0).ok_or_else(unsupported_element)?;
    let present = (data.len() / size) as u64;
    if present < header.len() {
        let message = format!("the file is cut off: it holds {present} of its {} values", header.len());
        return Err(io_formats::Error::new(ErrorKind::Truncated, message).into());
    }

    let shape: Vec<usize> = header.shape().iter().map(|&length| length as usize).collect();
    let order = header.order();
    let file = NpyFile::with_header(header, data);
    let values = match (element.type_char(), size) {
        (TypeChar::Float, 8) => widened(file, |value: f64| value),
        (TypeChar::Float, 4) => widened::<f32>(file, f64::from),
        (TypeChar::Int, 8) => widened(file, |value: i64| value as f64),
        (TypeChar::Int, 4) => widened::<i32>(file, f64::from),
        (TypeChar::Int, 2) => widened::<i16>(file, f64::from),
        (TypeChar::Int, 1) => widened::<i8>(file, f64::from),
        (TypeChar::Uint, 8) => widened(file, |value: u64| value as f64),
        (TypeChar::Uint, 4) => widened::<u32>(file, f64::from),
        (TypeChar::Uint, 2) => widened::<u16>(file, f64::from),
        (TypeChar::Uint, 1) => widened::<u8>(file, f64::from),
        (TypeChar::Bool, 1) => widened::<bool>(file, f64::from),
        _ => Err(unsupported_element()),
    }?;
    let values = if order == Order::Fortran { to_row_major(&values, &shape) } else { values };
    Ok(Array { shape, values })
}

/// A type that [`write()`] can store, such as `f32`, `f64` or `u32`.
pub use npyz::AutoSerialize as Element;

/// Writes an array whose last axis runs fastest. It is an error if `values` do not fill `shape`.
pub fn write<T: Element>(out: &mut dyn Write, shape: &[usize], values: &[T]) -> io::Result<()> {
    if shape.iter().try_fold(1, |cells: usize, &length| cells.checked_mul(length)) != Some(values.len()) {
        return Err(io::Error::other(format!("{} values do not fill the shape {shape:?}", values.len())));
    }
    let shape: Vec<u64> = shape.iter().map(|&length| length as u64).collect();
    // Only the header is left to `npyz`'s writer, whose bookkeeping for each value costs as much as decoding a frame.
    let mut bytes = Vec::new();
    drop(npyz::WriteOptions::<T>::new().default_dtype().shape(&shape).writer(&mut bytes).begin_nd()?);
    out.write_all(&bytes)?;
    let element = T::writer(&T::default_dtype()).map_err(io::Error::other)?;
    for values in values.chunks(WRITTEN_VALUES) {
        bytes.clear();
        values.iter().try_for_each(|value| element.write_one(&mut bytes, value))?;
        out.write_all(&bytes)?;
    }
    Ok(())
}
