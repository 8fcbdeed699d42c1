//! Eigenvalues and eigenvectors of a matrix or a pencil.
//!
//! As in LAPACK, a complex pair takes two columns: the real and imaginary parts of the vector whose eigenvalue has
//! the positive imaginary part.

use std::ops::Range;

use faer::Par;
use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::ComputeEigenvectors;
use faer::linalg::gevd::{gevd_real, gevd_scratch};

use crate::linear::pivot;
use crate::reflector::without_below;
use crate::schur::{Schur, blocks, frequency};
use crate::sylvester::{flipped, trailing_subspace};
use crate::{Call, Matrix, Result, entries, euclidean, greatest, part};

fn right_vectors(t: &Matrix) -> Matrix {
    let mut vectors = Matrix::zeros(t.nrows(), t.nrows());
    for Range { start, end } in blocks(t) {
        let basis = trailing_subspace(&part(t, 0..end, 0..end), start);
        for i in 0..end {
            vectors[(i, start)] = basis[(i, 0)];
            if end - start == 2 {
                vectors[(i, start + 1)] = basis[(i, 1)] * frequency(t, start) / t[(start, start + 1)];
            }
        }
    }
    vectors
}

fn left_vectors(t: &Matrix) -> Matrix {
    // Reversal also exchanges a pair's columns, which conjugates the vector up to a factor `i`.
    right_vectors(&flipped(t)).reverse_rows_and_cols().to_owned()
}

fn divide(vectors: &mut Matrix, columns: Range<usize>, size: f64) {
    columns.for_each(|j| vectors.col_as_slice_mut(j).iter_mut().for_each(|value| *value /= size));
}

/// Scales each vector so that its greatest `|re| + |im|` is one.
fn with_unit_maximum(mut vectors: Matrix, blocks: &[Range<usize>]) -> Matrix {
    for block in blocks {
        let size = greatest((0..vectors.nrows()).map(|i| block.clone().map(|j| vectors[(i, j)].abs()).sum()));
        divide(&mut vectors, block.clone(), size.max(f64::MIN_POSITIVE));
    }
    vectors
}

/// Scales each vector to length one, with its greatest component real.
fn with_unit_length(mut vectors: Matrix, blocks: &[Range<usize>]) -> Matrix {
    let n = vectors.nrows();
    for block in blocks {
        let length = euclidean(entries(&part(&vectors, 0..n, block.clone())));
        divide(&mut vectors, block.clone(), length);
        if block.len() == 2 {
            let (re, im) = (block.start, block.start + 1);
            let row = pivot(0..n, |i| vectors[(i, re)].hypot(vectors[(i, im)]));
            let (sin, cos) = vectors[(row, im)].atan2(vectors[(row, re)]).sin_cos();
            for i in 0..n {
                let (x, y) = (vectors[(i, re)], vectors[(i, im)]);
                (vectors[(i, re)], vectors[(i, im)]) = (cos * x + sin * y, cos * y - sin * x);
            }
            vectors[(row, im)] = 0.0;
        }
    }
    vectors
}

/// Overwrites `a` with `D⁻¹ A D`, whose rows and columns have like norms, and returns `D` (Parlett and Reinsch, 1969).
fn balance(a: &mut Matrix) -> Vec<f64> {
    let n = a.nrows();
    let mut scales = vec![1.0_f64; n];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for k in 0..n {
            let (column, row) = (euclidean((0..n).map(|i| a[(i, k)])), euclidean((0..n).map(|j| a[(k, j)])));
            let factor = (0.5 * (row / column).log2()).round().exp2();
            let in_range = (1e-100..1e100).contains(&(scales[k] * factor));
            if in_range && column * factor + row / factor < 0.95 * (column + row) {
                for i in (0..n).filter(|&i| i != k) {
                    a[(i, k)] *= factor;
                    a[(k, i)] /= factor;
                }
                scales[k] *= factor;
                changed = true;
            }
        }
    }
    scales
}

/// The options for the vectors stand at `jobs`; `n`, `A`, the eigenvalues and the vectors from `first` on.
fn eigenproblem(call: &mut Call, jobs: usize, first: usize) -> Result<Option<f64>> {
    let n = call.size(first)?;
    let mut a = call.matrix(first + 1, n, n)?;
    let scales = balance(&mut a);
    let schur = match Schur::new(a) {
        Ok(schur) => schur,
        Err(info) => return call.finish(info),
    };
    call.set_matrix(first + 1, &schur.t)?;
    schur.store_eigenvalues(call, first + 3)?;
    for (job, position, left) in [(jobs, first + 5, true), (jobs + 1, first + 7, false)] {
        if call.option(job, "NV")? == 'V' {
            let balanced = &schur.z * &if left { left_vectors(&schur.t) } else { right_vectors(&schur.t) };
            let vectors =
                Matrix::from_fn(n, n, |i, j| balanced[(i, j)] * if left { 1.0 / scales[i] } else { scales[i] });
            call.set_matrix(position, &with_unit_length(vectors, &blocks(&schur.t)))?;
        }
    }
    call.finish(0)
}

pub(crate) fn dgeev(call: &mut Call) -> Result<Option<f64>> {
    eigenproblem(call, 0, 2)
}

/// Without the condition numbers, which the library does not pass on.
pub(crate) fn dgeevx(call: &mut Call) -> Result<Option<f64>> {
    eigenproblem(call, 1, 4)
}

pub(crate) fn dtrevc(call: &mut Call) -> Result<Option<f64>> {
    let (side, transform, n) = (call.option(0, "LRB")?, call.option(1, "AB")? == 'B', call.size(3)?);
    let t = call.matrix(4, n, n)?;
    for (position, wanted) in [(6, 'L'), (8, 'R')].into_iter().filter(|&(_, wanted)| side == wanted || side == 'B') {
        let vectors = if wanted == 'L' { left_vectors(&t) } else { right_vectors(&t) };
        let vectors = if transform { &call.matrix(position, n, n)? * &vectors } else { vectors };
        call.set_matrix(position, &with_unit_maximum(vectors, &blocks(&t)))?;
    }
    call.finish(0)
}

/// The QZ method. `alphar`, `alphai`, `beta` and the two matrices of vectors stand from `first` on.
fn pencil(call: &mut Call, mut a: Matrix, mut b: Matrix, first: usize, wanted: [bool; 2]) -> Result<Option<f64>> {
    let n = a.nrows();
    if n == 0 || !entries(&a).chain(entries(&b)).all(f64::is_finite) {
        return call.finish(n);
    }
    let [mut re, mut im, mut beta] = [(); 3].map(|()| Diag::<f64>::zeros(n));
    let [mut left, mut right] = [(); 2].map(|()| Matrix::zeros(n, n));
    // faer asks for too little scratch space for the smallest pencils.
    let yes = ComputeEigenvectors::Yes;
    let mut scratch = MemBuffer::new(gevd_scratch::<f64>(n + 16, yes, yes, Par::Seq, Default::default()));
    let (values, vectors) = ((re.as_mut(), im.as_mut(), beta.as_mut()), (Some(left.as_mut()), Some(right.as_mut())));
    let stack = MemStack::new(&mut scratch);
    let params = Default::default();
    if gevd_real(a.as_mut(), b.as_mut(), values.0, values.1, values.2, vectors.0, vectors.1, Par::Seq, stack, params)
        .is_err()
    {
        return call.finish(n);
    }
    let (mut blocks, mut k) = (Vec::new(), 0);
    while k < n {
        let end = if im[k] != 0.0 && k + 1 < n { k + 2 } else { k + 1 };
        if end - k == 2 {
            (re[k + 1], im[k + 1], beta[k + 1]) = (re[k], -im[k], beta[k]);
            // faer's left vectors are the conjugates of LAPACK's.
            divide(&mut left, k + 1..end, -1.0);
        }
        blocks.push(k..end);
        k = end;
    }
    for (position, values) in (first..).zip([re, im, beta]) {
        call.set(position, &(0..n).map(|k| values[k]).collect::<Vec<_>>())?;
    }
    for (position, vectors, wanted) in [(first + 3, left, wanted[0]), (first + 5, right, wanted[1])] {
        if wanted {
            call.set_matrix(position, &with_unit_maximum(vectors, &blocks))?;
        }
    }
    call.finish(0)
}

/// The options for the vectors stand at `jobs`; `n`, `A`, `B` and the results from `first` on.
fn general_pencil(call: &mut Call, jobs: usize, first: usize) -> Result<Option<f64>> {
    let (n, wanted) = (call.size(first)?, [call.option(jobs, "NV")? == 'V', call.option(jobs + 1, "NV")? == 'V']);
    pencil(call, call.matrix(first + 1, n, n)?, call.matrix(first + 3, n, n)?, first + 5, wanted)
}

pub(crate) fn dggev(call: &mut Call) -> Result<Option<f64>> {
    general_pencil(call, 0, 2)
}

/// Without the condition numbers, which the library does not pass on.
pub(crate) fn dggevx(call: &mut Call) -> Result<Option<f64>> {
    general_pencil(call, 1, 4)
}

pub(crate) fn dhgeqz(call: &mut Call) -> Result<Option<f64>> {
    for (position, supported) in ["E", "N", "N"].into_iter().enumerate() {
        call.option(position, supported)?;
    }
    let n = call.size(3)?;
    pencil(call, without_below(call.matrix(6, n, n)?, 1), without_below(call.matrix(8, n, n)?, 0), 10, [false; 2])
}
