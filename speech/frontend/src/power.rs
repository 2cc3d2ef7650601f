//! How loud a signal is.

/// The sums that give the variance of a signal.
#[derive(Clone, Copy, Default)]
pub(crate) struct Power {
    pub count: f64,
    sum: f64,
    sum_of_squares: f64,
}

impl Power {
    pub fn add(&mut self, sample: f32) {
        let sample = f64::from(sample);
        self.count += 1.0;
        self.sum += sample;
        self.sum_of_squares += sample * sample;
    }

    pub fn mean(self) -> f64 {
        self.sum / self.count
    }

    /// The root mean square, once any constant offset is gone.
    pub fn level(self) -> f64 {
        (self.sum_of_squares / self.count - self.mean().powi(2)).max(0.0).sqrt()
    }
}
