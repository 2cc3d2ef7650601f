//! What can be wrong with statistics, roots, options and trees.

use crate::{MAX_DIM, MAX_ID, MAX_WIDTH, PhoneId};

/// Why an input was refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum TreeError {
    /// The context window is empty or too wide, or does not hold its centre.
    #[error("a context of width {width} and centre {centre}: it needs centre < width <= {MAX_WIDTH}")]
    Window {
        /// Phones in a context.
        width: usize,
        /// The position of the modelled phone.
        centre: usize,
    },
    /// Frames have no dimensions, or too many.
    #[error("frames of {0} dimensions: they may have from 1 to {MAX_DIM}")]
    Dimension(usize),
    /// Something has the wrong length.
    #[error("{what} is {found}, but the statistics need {expected}")]
    Shape {
        /// What was measured.
        what: &'static str,
        /// Its right size.
        expected: usize,
        /// Its size.
        found: usize,
    },
    /// A phone id or pdf-class is above [`MAX_ID`].
    #[error("{0} is too large for a phone or a pdf-class: the limit is {MAX_ID}")]
    IdTooLarge(u32),
    /// A frame, weight or sum is not finite, or a count is negative.
    #[error("the data of phone {phone}, pdf-class {pdf_class} is not finite or has a negative weight")]
    BadData {
        /// The centre phone.
        phone: PhoneId,
        /// The pdf-class.
        pdf_class: u32,
    },
    /// A root cannot be used.
    #[error("root {index} {problem}")]
    Root {
        /// Its position in the list, from 0.
        index: usize,
        /// What is wrong with it.
        problem: String,
    },
    /// There are statistics that no root takes.
    #[error("there is data for phone {phone}, pdf-class {pdf_class}, but no root has them; add one that does")]
    NoRoot {
        /// The centre phone.
        phone: PhoneId,
        /// The pdf-class.
        pdf_class: u32,
    },
    /// An option is out of range.
    #[error("{name} must be {rule}")]
    Option {
        /// The option's field.
        name: &'static str,
        /// What it may be.
        rule: &'static str,
    },
    /// Nodes do not make a tree.
    #[error("node {index} of the tree {problem}")]
    Node {
        /// Its position in the list, from 0.
        index: usize,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// An object of another toolkit has no counterpart here.
    #[error("cannot convert {0}")]
    Conversion(String),
    /// Sums do not make [`Moments`](crate::Moments) of the shape asked for.
    #[error(transparent)]
    Moments(#[from] primitives::ShapeError),
}

pub(crate) fn check_window(width: usize, centre: usize) -> Result<(), TreeError> {
    if centre < width && width <= MAX_WIDTH { Ok(()) } else { Err(TreeError::Window { width, centre }) }
}

pub(crate) fn check_id(id: u32) -> Result<(), TreeError> {
    if id <= MAX_ID { Ok(()) } else { Err(TreeError::IdTooLarge(id)) }
}

pub(crate) fn check_shape(what: &'static str, expected: usize, found: usize) -> Result<(), TreeError> {
    if expected == found { Ok(()) } else { Err(TreeError::Shape { what, expected, found }) }
}
