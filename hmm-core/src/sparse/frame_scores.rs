//! What a search asks of the densities.

use primitives::{MatrixView, PdfId};

/// A source of log-likelihoods. A search asks in order of time, and may ask for the same one repeatedly.
pub trait FrameScores {
    /// The length of the sequence.
    fn num_frames(&self) -> usize;
    /// ln p(frame | pdf), times any scale the caller likes; −∞ if impossible.
    fn log_likelihood(&mut self, frame: usize, pdf: PdfId) -> f32;

    /// Writes to `out` that of each of `pdfs`. A search asks in this way, once for each frame.
    #[inline]
    fn log_likelihoods(&mut self, frame: usize, pdfs: &[PdfId], out: &mut [f32]) {
        for (out, &pdf) in out.iter_mut().zip(pdfs) {
            *out = self.log_likelihood(frame, pdf);
        }
    }
}

/// A row per frame and a column per pdf.
impl FrameScores for MatrixView<'_, f32> {
    fn num_frames(&self) -> usize {
        self.rows()
    }

    fn log_likelihood(&mut self, frame: usize, pdf: PdfId) -> f32 {
        self[(frame, pdf.index())]
    }
}
