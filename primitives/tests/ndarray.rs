//! Conversions to and from ndarray's arrays.

use primitives::ndarray::{Array2, ArrayView2};
use primitives::{IntoRows, Matrix};
use std::borrow::Cow;

#[test]
fn a_row_is_a_row_whatever_the_memory_order() {
    let matrix = Matrix::from([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]);
    let by_rows = Array2::from(matrix.clone());
    let by_columns = Array2::from(matrix.transposed());
    let view = ArrayView2::from(matrix.view());
    for (rows, in_place) in
        [((&by_rows).into_rows(), true), (view.into_rows(), true), (by_columns.t().into_rows(), false)]
    {
        assert_eq!(rows.to_matrix().as_ref(), Ok(&matrix));
        assert_eq!(*rows.values(1..3), [3.0, 4.0, 5.0, 6.0]);
        assert_eq!(matches!(rows.values(1..3), Cow::Borrowed(_)), in_place);
        assert!(rows.values(3..3).is_empty());
    }
    assert_eq!(Matrix::from(by_rows.t()), matrix.transposed());
    assert_eq!(by_rows.column(1).into_rows().to_matrix(), Ok(Matrix::from([[2.0], [4.0], [6.0]])));
}
