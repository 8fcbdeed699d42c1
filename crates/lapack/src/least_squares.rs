//! Least squares by orthogonal factorizations, and the singular value decomposition.

use crate::linear::{first_zero, solve_triangle};
use crate::reflector::Qr;
use crate::{Call, Matrix, Result, entries, part, transposed};

/// The least-squares solution of least norm, for a matrix of full rank. Fails with `info`.
fn solve_full_rank(a: &Matrix, b: Matrix) -> std::result::Result<Matrix, usize> {
    let (m, n) = a.shape();
    let qr = Qr::new(if m >= n { a.clone() } else { transposed(a) }, false);
    let r = qr.r(m.min(n), m.min(n));
    if first_zero(&r) != 0 {
        return Err(first_zero(&r));
    }
    let columns = b.ncols();
    let mut x = if m >= n { part(&qr.q.apply(true, true, b), 0..n, 0..columns) } else { b };
    solve_triangle(&r, true, m < n, false, &mut x);
    Ok(if m >= n { x } else { &qr.q.columns(n, m) * &x })
}

pub(crate) fn dgels(call: &mut Call) -> Result<Option<f64>> {
    let a = call.matrix(4, call.size(1)?, call.size(2)?)?;
    let a = if call.option(0, "NT")? == 'T' { transposed(&a) } else { a };
    let ((m, n), b) = (a.shape(), call.matrix(6, a.nrows(), call.size(3)?)?);
    if m > n {
        // The rows below the solution hold the residual, in the coordinates of Q.
        call.set_matrix(6, &Qr::new(a.clone(), false).q.apply(true, true, b.clone()))?;
    }
    match solve_full_rank(&a, b) {
        Ok(x) => call.set_matrix(6, &x).and_then(|()| call.finish(0)),
        Err(info) => call.finish(info),
    }
}

/// A complete orthogonal factorization. The rank is read from the diagonal of the pivoted `R`.
pub(crate) fn dgelsy(call: &mut Call) -> Result<Option<f64>> {
    let (m, n, columns, threshold) = (call.size(0)?, call.size(1)?, call.size(2)?, call.number(8)?);
    let qr = Qr::new(call.matrix(3, m, n)?, true);
    let r = qr.r(m.min(n), n);
    let rank = (0..m.min(n)).take_while(|&k| r[(k, k)].abs() > threshold.max(0.0) * r[(0, 0)].abs()).count();
    let b = part(&qr.q.apply(true, true, call.matrix(5, m, columns)?), 0..rank, 0..columns);
    let permuted = solve_full_rank(&qr.r(rank, n), b).map_err(|_| "the matrix is too close to zero".to_owned())?;
    let mut x = permuted.clone();
    for (k, &row) in qr.order.iter().enumerate() {
        (0..columns).for_each(|j| x[(row, j)] = permuted[(k, j)]);
    }
    call.set_matrix(5, &x)?;
    call.set_indices(7, &qr.order)?;
    call.set(9, &[rank as f64])?;
    call.finish(0)
}

/// The null-space method: meet the constraints, then minimize in the directions that they leave free.
pub(crate) fn dgglse(call: &mut Call) -> Result<Option<f64>> {
    let (m, n, p) = (call.size(0)?, call.size(1)?, call.size(2)?);
    call.require(2, p <= n && n <= m + p)?;
    let (a, b) = (call.matrix(3, m, n)?, call.matrix(5, p, n)?);
    let column = |values: &[f64]| Matrix::from_fn(values.len(), 1, |i, _| values[i]);
    let Ok(feasible) = solve_full_rank(&b, column(call.vector(8, p)?)) else { return call.finish(1) };
    let free = part(&Qr::new(transposed(&b), false).q.columns(n, n), 0..n, p..n);
    let residual = &column(call.vector(7, m)?) - &(&a * &feasible);
    let Ok(step) = solve_full_rank(&(&a * &free), residual) else { return call.finish(2) };
    call.set(9, (&feasible + &(&free * &step)).col_as_slice(0))?;
    call.finish(0)
}

/// `m`, `n`, `A`, `S`, `U` and `VT` stand in that order from `first` on.
fn singular_values(call: &mut Call, first: usize, left: bool, right: bool) -> Result<Option<f64>> {
    let (m, n) = (call.size(first)?, call.size(first + 1)?);
    let a = call.matrix(first + 2, m, n)?;
    if m == 0 || n == 0 {
        return call.finish(0);
    }
    let Some(svd) = entries(&a).all(f64::is_finite).then(|| a.svd().ok()).flatten() else { return call.finish(1) };
    call.set(first + 4, &(0..m.min(n)).map(|k| svd.S()[k]).collect::<Vec<_>>())?;
    if left {
        call.set_matrix(first + 5, &svd.U().to_owned())?;
    }
    if right {
        call.set_matrix(first + 7, &svd.V().transpose().to_owned())?;
    }
    call.finish(0)
}

pub(crate) fn dgesvd(call: &mut Call) -> Result<Option<f64>> {
    singular_values(call, 2, call.option(0, "AN")? == 'A', call.option(1, "AN")? == 'A')
}

pub(crate) fn dgesdd(call: &mut Call) -> Result<Option<f64>> {
    let vectors = call.option(0, "AN")? == 'A';
    singular_values(call, 1, vectors, vectors)
}
