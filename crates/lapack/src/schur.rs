//! The real Schur form, by Francis's double-shift QR steps (Golub and Van Loan, Matrix Computations, 7.5).
//!
//! Invariant: a 2×2 block on the diagonal has equal diagonal entries, and a pair of complex eigenvalues.

use std::ops::Range;

use crate::linear::norm;
use crate::reflector::{Reflector, reduce_to_hessenberg, without_below};
use crate::{Call, Matrix, Result};

/// `A = Z T Z'`. `z` has no rows when it is not wanted.
pub(crate) struct Schur {
    pub(crate) t: Matrix,
    pub(crate) z: Matrix,
}

/// The 1×1 and 2×2 blocks on the diagonal of a quasi-triangular matrix.
pub(crate) fn blocks(t: &Matrix) -> Vec<Range<usize>> {
    let (mut blocks, mut k) = (Vec::new(), 0);
    while k < t.nrows() {
        let end = if k + 1 < t.nrows() && t[(k + 1, k)] != 0.0 { k + 2 } else { k + 1 };
        blocks.push(k..end);
        k = end;
    }
    blocks
}

/// The positive imaginary part of the eigenvalues of the 2×2 block at `k`.
pub(crate) fn frequency(t: &Matrix, k: usize) -> f64 {
    t[(k, k + 1)].abs().sqrt() * t[(k + 1, k)].abs().sqrt()
}

impl Schur {
    /// Fails with the number of eigenvalues that did not converge.
    pub(crate) fn new(mut a: Matrix) -> std::result::Result<Self, usize> {
        let n = a.nrows();
        let z = reduce_to_hessenberg(&mut a, 0..n).columns(n, n);
        Self::from_hessenberg(a, z)
    }

    fn from_hessenberg(h: Matrix, z: Matrix) -> std::result::Result<Self, usize> {
        let mut schur = Self { t: without_below(h, 1), z };
        let (mut end, size) = (schur.t.nrows(), norm('M', &schur.t));
        if !size.is_finite() {
            return Err(end);
        }
        let mut steps = 0;
        while end > 0 {
            let start = schur.deflate(end, size);
            if end - start <= 2 {
                if end - start == 2 {
                    schur.standardize(start);
                }
                (end, steps) = (start, 0);
                continue;
            }
            steps += 1;
            if steps > 30 * end.max(10) {
                return Err(end);
            }
            schur.francis_step(start..end, steps % 10 == 0);
        }
        Ok(schur)
    }

    /// Clears the last negligible entry below the diagonal before `end`, and returns its row.
    fn deflate(&mut self, end: usize, size: f64) -> usize {
        let t = &mut self.t;
        let negligible = |&k: &usize| {
            let beside = t[(k, k)].abs() + t[(k - 1, k - 1)].abs();
            t[(k, k - 1)].abs() <= f64::EPSILON * if beside == 0.0 { size } else { beside }
        };
        (1..end).rev().find(negligible).inspect(|&k| t[(k, k - 1)] = 0.0).unwrap_or(0)
    }

    fn francis_step(&mut self, Range { start, end }: Range<usize>, exceptional: bool) {
        let (t, last) = (&self.t, end - 1);
        // The shifts are the eigenvalues of [a, b; c, d].
        let (a, b, c, d) = if exceptional {
            let size = t[(last, last - 1)].abs() + t[(last - 1, last - 2)].abs();
            (t[(last, last)] + 0.75 * size, -0.4375 * size, size, t[(last, last)] + 0.75 * size)
        } else {
            (t[(last - 1, last - 1)], t[(last - 1, last)], t[(last, last - 1)], t[(last, last)])
        };
        let h = |i: usize, j: usize| t[(start + i, start + j)];
        let scale = (h(0, 0) - a).abs() + c.abs() + h(1, 0).abs();
        let mut bulge = vec![
            (h(0, 0) - a) / scale * (h(0, 0) - d) - c / scale * b + h(1, 0) / scale * h(0, 1),
            h(1, 0) / scale * ((h(0, 0) - a) + (h(1, 1) - d)),
            h(1, 0) / scale * h(2, 1),
        ];
        for k in start..last {
            let (reflector, image) = Reflector::new(k, &bulge);
            if k > start {
                let column = &mut self.t.col_as_slice_mut(k - 1)[k..k + bulge.len()];
                column.fill(0.0);
                column[0] = image;
            }
            self.reflect(&reflector, k, end.min(k + 4));
            bulge = self.t.col_as_slice(k)[k + 1..end.min(k + 4)].to_vec();
        }
    }

    /// A similarity transform, where `T` is known to be zero left of `first_column` and below `rows`.
    fn reflect(&mut self, reflector: &Reflector, first_column: usize, rows: usize) {
        let (n, z_rows) = (self.t.ncols(), self.z.nrows());
        reflector.apply_left(&mut self.t, first_column..n);
        reflector.apply_right(&mut self.t, 0..rows);
        reflector.apply_right(&mut self.z, 0..z_rows);
    }

    /// Turns the basis vector `k` to the direction `(x, y)` in its plane with the next one.
    fn rotate(&mut self, k: usize, x: f64, y: f64) {
        let (cos, sin) = (x / x.hypot(y), y / x.hypot(y));
        let turn = |a: &mut Matrix, p: (usize, usize), q: (usize, usize)| {
            (a[p], a[q]) = (cos * a[p] + sin * a[q], cos * a[q] - sin * a[p]);
        };
        (k..self.t.ncols()).for_each(|j| turn(&mut self.t, (k, j), (k + 1, j)));
        (0..k + 2).for_each(|i| turn(&mut self.t, (i, k), (i, k + 1)));
        (0..self.z.nrows()).for_each(|i| turn(&mut self.z, (i, k), (i, k + 1)));
    }

    /// Splits the 2×2 block at `k` if its eigenvalues are real, and evens its diagonal otherwise.
    pub(crate) fn standardize(&mut self, k: usize) {
        if self.split(k) {
            return;
        }
        let (gap, sum) = (self.t[(k, k)] - self.t[(k + 1, k + 1)], self.t[(k, k + 1)] + self.t[(k + 1, k)]);
        if gap != 0.0 {
            let angle = 0.5 * (-gap / sum).atan();
            self.rotate(k, angle.cos(), angle.sin());
            let mean = 0.5 * (self.t[(k, k)] + self.t[(k + 1, k + 1)]);
            (self.t[(k, k)], self.t[(k + 1, k + 1)]) = (mean, mean);
            // Rounding can make a nearly double eigenvalue real.
            self.split(k);
        }
    }

    fn split(&mut self, k: usize) -> bool {
        let (half_gap, b, c) =
            (0.5 * (self.t[(k, k)] - self.t[(k + 1, k + 1)]), self.t[(k, k + 1)], self.t[(k + 1, k)]);
        if c == 0.0 {
            return true;
        }
        let scale = half_gap.abs().max(b.abs()).max(c.abs());
        let discriminant = (half_gap / scale).powi(2) + (b / scale) * (c / scale);
        if discriminant >= 0.0 {
            self.rotate(k, half_gap + (scale * discriminant.sqrt()).copysign(half_gap), c);
            self.t[(k + 1, k)] = 0.0;
        }
        discriminant >= 0.0
    }

    /// Writes the eigenvalues' real parts at `position`, and their imaginary parts after it.
    pub(crate) fn store_eigenvalues(&self, call: &mut Call, position: usize) -> Result<()> {
        let n = self.t.nrows();
        let mut imaginary = vec![0.0; n];
        for pair in blocks(&self.t).into_iter().filter(|block| block.len() == 2) {
            let frequency = frequency(&self.t, pair.start);
            imaginary[pair].copy_from_slice(&[frequency, -frequency]);
        }
        call.set(position, &(0..n).map(|k| self.t[(k, k)]).collect::<Vec<_>>())?;
        call.set(position + 1, &imaginary)
    }
}

pub(crate) fn dgees(call: &mut Call) -> Result<Option<f64>> {
    let (vectors, n) = (call.option(0, "NV")? == 'V', call.size(3)?);
    call.option(1, "N")?;
    let schur = match Schur::new(call.matrix(4, n, n)?) {
        Ok(schur) => schur,
        Err(info) => return call.finish(info),
    };
    call.set_matrix(4, &schur.t)?;
    schur.store_eigenvalues(call, 7)?;
    if vectors {
        call.set_matrix(9, &schur.z)?;
    }
    call.finish(0)
}

pub(crate) fn dhseqr(call: &mut Call) -> Result<Option<f64>> {
    let n = call.size(2)?;
    let h = call.matrix(5, n, n)?;
    let z = match call.option(1, "NIV")? {
        'N' => Matrix::zeros(0, n),
        'I' => Matrix::identity(n, n),
        _ => call.matrix(9, n, n)?,
    };
    let schur = match Schur::from_hessenberg(h, z) {
        Ok(schur) => schur,
        Err(info) => return call.finish(info),
    };
    call.set_matrix(5, &schur.t)?;
    schur.store_eigenvalues(call, 7)?;
    call.set_matrix(9, &schur.z)?;
    call.finish(0)
}
