//! The power spectra of sixteen frames at once.
//!
//! With a frame in each SIMD lane, an FFT is the textbook scalar one: no shuffles, and every twiddle is a broadcast.
//! For 512 points under AVX2 that is twice as fast as `realfft` on each frame followed by a transpose.
//!
//! N real samples are read as M = N/2 complex ones, z(n) = x(2n) + i·x(2n + 1), and transformed in place by decimation
//! in frequency. With E = Z(k) + Z̄(M − k), O = −i·(Z(k) − Z̄(M − k)) and w = e^(−2πik/N), the real transform is
//! 2·X(k) = E + wO and 2·X̄(M − k) = E − wO.

use primitives::blocks::{LANES, Lane};
use primitives::simd::{Simd, SimdBase, SimdFloat};

/// Real and imaginary parts.
type Point = [Lane; 2];
/// One register of each part. A butterfly on whole lanes would not fit AVX2's sixteen registers.
type Complex<S> = (<S as Simd>::f32s, <S as Simd>::f32s);

#[inline(always)]
fn load<S: Simd>(simd: S, point: &Point, at: usize) -> Complex<S> {
    let part = at..at + S::f32s::LEN;
    (S::f32s::from_slice(simd, &point[0].0[part.clone()]), S::f32s::from_slice(simd, &point[1].0[part]))
}

#[inline(always)]
fn store<S: Simd>(lane: &mut Lane, at: usize, value: S::f32s) {
    value.store_slice(&mut lane.0[at..at + S::f32s::LEN]);
}

#[inline(always)]
fn rotate<S: Simd>((re, im): Complex<S>, [cos, sin]: [f32; 2]) -> Complex<S> {
    (re.mul_sub(cos, im * sin), re.mul_add(sin, im * cos))
}

/// Two radix-2 steps in one, so the results are left in bit-reversed order.
#[inline(always)]
fn butterfly<S: Simd>(simd: S, mut points: [&mut Point; 4], twiddles: Option<&[[f32; 2]; 3]>) {
    for part in 0..LANES / S::f32s::LEN {
        let at = part * S::f32s::LEN;
        let a = load(simd, points[0], at);
        let b = load(simd, points[1], at);
        let c = load(simd, points[2], at);
        let d = load(simd, points[3], at);
        let p = (a.0 + c.0, a.1 + c.1);
        let q = (a.0 - c.0, a.1 - c.1);
        let r = (b.0 + d.0, b.1 + d.1);
        let s = (b.0 - d.0, b.1 - d.1);
        let mut out = [(p.0 + r.0, p.1 + r.1), (p.0 - r.0, p.1 - r.1), (q.0 + s.1, q.1 - s.0), (q.0 - s.1, q.1 + s.0)];
        if let Some(&[w1, w2, w3]) = twiddles {
            out = [out[0], rotate::<S>(out[1], w2), rotate::<S>(out[2], w1), rotate::<S>(out[3], w3)];
        }
        for (point, (re, im)) in points.iter_mut().zip(out) {
            store::<S>(&mut point[0], at, re);
            store::<S>(&mut point[1], at, im);
        }
    }
}

#[inline(always)]
fn pass<S: Simd>(simd: S, mut points: &mut [Point], twiddles: &[[[f32; 2]; 3]]) {
    while let Some(run) = points.split_off_mut(..4 * twiddles.len()) {
        let (low, high) = run.split_at_mut(2 * twiddles.len());
        let (a, b) = low.split_at_mut(twiddles.len());
        let (c, d) = high.split_at_mut(twiddles.len());
        for ((((a, b), c), d), twiddles) in a.iter_mut().zip(b).zip(c).zip(d).zip(twiddles) {
            butterfly(simd, [a, b, c, d], Some(twiddles));
        }
    }
}

/// Runs of four points or of two, which need no twiddles.
#[inline(always)]
fn last_pass<S: Simd>(simd: S, points: &mut [Point]) {
    if points.len().ilog2().is_multiple_of(2) {
        for run in points.as_chunks_mut::<4>().0 {
            butterfly(simd, run.each_mut(), None);
        }
    } else {
        for [a, b] in points.as_chunks_mut::<2>().0 {
            for (a, b) in a.iter_mut().zip(b) {
                let x = a.load(simd);
                let y = b.load(simd);
                a.store(x + y);
                b.store(x - y);
            }
        }
    }
}

fn twiddle(k: usize, size: usize) -> [f32; 2] {
    let (sin, cos) = (-std::f64::consts::TAU * k as f64 / size as f64).sin_cos();
    [cos as f32, sin as f32]
}

/// Tables for one size.
#[derive(Clone, Debug)]
pub(super) struct Fft {
    /// The twiddles of each pass over runs of more than four points.
    passes: Vec<Vec<[[f32; 2]; 3]>>,
    /// For k = 0…M/2: w, and where Z(k) and Z(M − k) are left.
    untangle: Vec<([f32; 2], [usize; 2])>,
}

impl Fft {
    /// For `size` real samples, a power of two and at least 8.
    pub fn new(size: usize) -> Self {
        let runs = std::iter::successors(Some(size / 2), |run| Some(run / 4)).take_while(|&run| run > 4);
        let pass = |run: usize| (0..run / 4).map(|k| [1, 2, 3].map(|power| twiddle(power * k, run))).collect();
        let place = |k: usize| k.reverse_bits() >> (usize::BITS - (size / 2).ilog2());
        let untangle = (0..=size / 4).map(|k| (twiddle(k, size), [place(k), place(size / 2 - k)])).collect();
        Self { passes: runs.map(pass).collect(), untangle }
    }

    /// Writes 4·|X(k)|² for k < N/2, and destroys `samples`.
    #[inline(always)]
    pub fn power<S: Simd>(&self, simd: S, samples: &mut [Lane], power: &mut [Lane]) {
        let (points, _) = samples.as_chunks_mut::<2>();
        let size = points.len();
        let mut rest = &self.passes[..];
        if let [first, others @ ..] = rest {
            pass(simd, points, first);
            rest = others;
        }
        // The whole block overflows the first-level cache, so each quarter is finished before the next is begun.
        for part in points.chunks_exact_mut(if size > 4 { size / 4 } else { size }) {
            for twiddles in rest {
                pass(simd, part, twiddles);
            }
            last_pass(simd, part);
        }
        for (k, &(w, [low, high])) in self.untangle.iter().enumerate() {
            let mirror = (size - k) & (size - 1);
            let low = &points[low];
            let high = &points[high];
            for part in 0..LANES / S::f32s::LEN {
                let at = part * S::f32s::LEN;
                let a = load(simd, low, at);
                let b = load(simd, high, at);
                let even = (a.0 + b.0, a.1 - b.1);
                let odd = rotate::<S>((a.1 + b.1, b.0 - a.0), w);
                let x = (even.0 + odd.0, even.1 + odd.1);
                let y = (even.0 - odd.0, even.1 - odd.1);
                // For k = 0 the mirror is the Nyquist bin, which no filter uses: the second store replaces it.
                store::<S>(&mut power[mirror], at, y.0.mul_add(y.0, y.1 * y.1));
                store::<S>(&mut power[k], at, x.0.mul_add(x.0, x.1 * x.1));
            }
        }
    }
}
