//! Nonlinear systems and continuation.

use flowjump_numerics::{Equations, Newton, NewtonFailure, Pattern, Stalled, continuation};

use crate::problems::distance;

/// Solves, and checks that the last evaluation was at the point returned.
fn solve(newton: &mut Newton, x: &mut [f64], residual: impl Fn(&[f64], &mut [f64])) -> Result<(), NewtonFailure> {
    let mut last = Vec::new();
    let mut equations = |x: &[f64], r: &mut [f64]| {
        last = x.to_vec();
        residual(x, r);
        true
    };
    let result = newton.solve(&mut equations, x);
    assert_eq!(last, x);
    result
}

fn root(start: f64, residual: impl Fn(f64) -> f64) -> Result<f64, NewtonFailure> {
    let mut x = [start];
    solve(&mut Newton::new(Pattern::dense(1)), &mut x, |x, r| r[0] = residual(x[0])).map(|()| x[0])
}

#[test]
fn a_moving_root_is_tracked_tightly_in_a_few_calls() {
    for n in [1, 2] {
        let (mut newton, mut x) = (Newton::new(Pattern::dense(n)), vec![1.0; n]);
        for k in (0..=1000).chain([1000]) {
            let (target, before) = (1.0 + 1e-6 * f64::from(k), newton.evaluations());
            // The first call also learns the root's branch from the Jacobian.
            let is_repeat = k > 0 && (x[0] - target).abs() < 1e-9;
            let residual =
                |x: &[f64], r: &mut [f64]| (0..n).for_each(|i| r[i] = x[i].powi(3) + x[0] - target.powi(3) - target);
            solve(&mut newton, &mut x, residual).unwrap();
            assert!(distance(&x, &vec![target; n]) < 2e-12);
            assert!(!is_repeat || newton.evaluations() == before + 1);
        }
        assert!(
            newton.evaluations() < 3400 && newton.jacobians() < 5,
            "{} {}",
            newton.evaluations(),
            newton.jacobians()
        );
    }
}

#[test]
fn hard_scalar_equations_are_solved() {
    let diode = |v: f64| 1e-14 * ((v / 0.026).exp() - 1.0) - (100.0 - v);
    for start in [0.0, 10.0, 100.0] {
        assert!(diode(root(start, diode).unwrap()).abs() < 1e-8, "{start}");
    }
    assert!(root(10.0, f64::atan).unwrap().abs() < 1e-12);
    assert!((root(0.0, |x| x * x - 4.0).unwrap().abs() - 2.0).abs() < 1e-11);
    assert!((root(0.0, |x| x.ln() - 1.0).unwrap() - 1f64.exp()).abs() < 1e-11);
    assert!((root(0.0, |x| x.max(5.0) - 6.0).unwrap() - 6.0).abs() < 1e-11);
    assert!((root(0.0, |x| x.powi(3) - 2.0 * x + 2.0).unwrap() + 1.7692923542386314).abs() < 1e-11);
    assert!((root(0.0, |x| 1e-9 * x - 1e3).unwrap() - 1e12).abs() < 1.0);
    assert!(root(1.0, f64::cbrt).unwrap().abs() < 1e-9);
    assert!(root(1.0, |x| x * x).unwrap().abs() < 1e-7);
}

#[test]
fn a_jump_a_pole_or_a_near_miss_is_no_root() {
    assert!(root(1.0, |x| if x > 0.3 { 1.0 } else { -1.0 }).is_err());
    assert!(root(1.0, |x| x + if x > 0.3 { 1.0 } else { -1.0 }).is_err());
    assert!(root(1.0, |x| x + 1.0 / x).is_err());
    assert!(root(1.0, |x| x * x + 1e-6).is_err());
    assert_eq!(root(1.0, |_| f64::NAN), Err(NewtonFailure::Unusable));
}

#[test]
fn hard_systems_are_solved() {
    type System = fn(&[f64], &mut [f64]);
    let systems: [(&[f64], System); 6] = [
        (&[-1.2, 1.0], |x, r| r.copy_from_slice(&[10.0 * (x[1] - x[0] * x[0]), 1.0 - x[0]])),
        (&[0.0, 1.0], |x, r| r.copy_from_slice(&[1e4 * x[0] * x[1] - 1.0, (-x[0]).exp() + (-x[1]).exp() - 1.0001])),
        (&[0.0, 0.0], |x, r| r.copy_from_slice(&[x[0] * x[1] - 2.0, x[0] * x[0] + x[1] * x[1] - 5.0])),
        (&[0.0, 0.0], |x, r| r.copy_from_slice(&[x[0] + x[1] - 1.0, (x[0] + x[1]).powi(3) - 1.0])),
        (&[0.5, -2.0], |x, r| {
            r.copy_from_slice(&[
                x[0] - 13.0 + ((5.0 - x[1]) * x[1] - 2.0) * x[1],
                x[0] - 29.0 + ((x[1] + 1.0) * x[1] - 14.0) * x[1],
            ])
        }),
        (&[3.0, -1.0, 0.0, 1.0], |x, r| {
            r.copy_from_slice(&[x[0] + 10.0 * x[1], x[2] - x[3], (x[1] - 2.0 * x[2]).powi(2), (x[0] - x[3]).powi(2)])
        }),
    ];
    for (index, (start, system)) in systems.into_iter().enumerate() {
        let mut newton = Newton::new(Pattern::dense(start.len()));
        assert_eq!(solve(&mut newton, &mut start.to_vec(), system), Ok(()), "system {index}");
        assert!(newton.residuals().iter().all(|r| r.abs() < 1e-9), "system {index}: {:?}", newton.residuals());
    }
}

#[test]
fn a_sparse_system_takes_three_differences_a_jacobian() {
    let n: usize = 500;
    let mut newton = Newton::new(Pattern::from_columns((0..n).map(|j| j.saturating_sub(1)..n.min(j + 2))));
    let residual = |x: &[f64], r: &mut [f64]| {
        let at = |i: usize| x.get(i).copied().unwrap_or(0.0);
        (0..n).for_each(|i| r[i] = (3.0 - 2.0 * x[i]) * x[i] - at(i.wrapping_sub(1)) - 2.0 * at(i + 1) + 1.0);
    };
    solve(&mut newton, &mut vec![-1.0; n], residual).unwrap();
    assert!(newton.evaluations() < 25);
}

#[test]
fn an_exact_jacobian_takes_over_where_differences_are_too_rough() {
    /// Bends within the increment of a difference at its root.
    struct Narrow(u32, f64);
    impl Equations for Narrow {
        fn residual(&mut self, x: &[f64], r: &mut [f64]) -> bool {
            r[0] = (1e3 * (x[0] - 1e5)).atan() - 0.5;
            self.1 = x[0];
            true
        }
        fn tangent(&mut self, _: &[u32], rates: &mut [f64]) -> bool {
            rates[0] = 1e3 / (1.0 + (1e3 * (self.1 - 1e5)).powi(2));
            self.0 += 1;
            true
        }
    }
    let (mut newton, mut x, mut narrow) = (Newton::new(Pattern::dense(1)), [1e5 + 0.05], Narrow(0, 0.0));
    assert!(newton.solve_nearby(&mut narrow, &mut x));
    assert!(narrow.0 > 0 && (x[0] - 1e5 - 1e-3 * 0.5_f64.tan()).abs() < 1e-7, "{} {x:?}", narrow.0);
}

#[test]
fn a_vertical_tangent_is_not_taken_for_convergence() {
    struct SquareRoot(f64, f64);
    impl Equations for SquareRoot {
        fn residual(&mut self, x: &[f64], r: &mut [f64]) -> bool {
            r[0] = x[0].sqrt() - self.0;
            self.1 = x[0];
            true
        }
        fn tangent(&mut self, _: &[u32], rates: &mut [f64]) -> bool {
            rates[0] = 0.5 / self.1.sqrt();
            true
        }
    }
    let (mut newton, mut x) = (Newton::new(Pattern::dense(1)), [1e-60]);
    for target in [1.0, 0.0, 1.1e-30, 1e-2] {
        x[0] = if target == 1.1e-30 { 1e-60 } else { x[0] };
        newton.solve(&mut SquareRoot(target, 0.0), &mut x).unwrap();
        assert!(distance(&x, &[target * target]) < 1e-9, "{target}: {x:?}");
    }
}

#[test]
fn bounds_choose_the_root_but_do_not_hide_the_only_one() {
    let (mut newton, mut x) = (Newton::new(Pattern::dense(1)), [-0.1]);
    newton.describe(0, 1.0, -1.0, f64::INFINITY);
    solve(&mut newton, &mut x, |x, r| r[0] = x[0] * x[0] - 4.0).unwrap();
    assert!(distance(&x, &[2.0]) < 1e-11);
    solve(&mut newton, &mut x, |x, r| r[0] = x[0] + 3.0).unwrap();
    assert!(distance(&x, &[-3.0]) < 1e-11);
}

#[test]
fn an_unknown_with_a_good_guess_is_not_carried_to_a_distant_root() {
    // The second equation is flat around its guess, so only starts far away solve it. The first has the roots 11 and 40.
    let residual = |x: &[f64], r: &mut [f64]| {
        r[0] = (x[0] - 11.0) * (x[0] - 40.0);
        r[1] = x[1].max(2.0) - 3.0;
    };
    let mut x = [10.0, 0.0];
    solve(&mut Newton::new(Pattern::dense(2)), &mut x, residual).unwrap();
    assert!(distance(&x, &[11.0, 3.0]) < 1e-9, "{x:?}");
}

#[test]
fn rounding_noise_in_the_residual_is_accepted_cheaply() {
    let (mut newton, mut x) = (Newton::new(Pattern::dense(1)), [1.0]);
    for k in 0..100 {
        let target = 1.1 + 1e-3 * f64::from(k);
        solve(&mut newton, &mut x, |x, r| r[0] = (x[0] + 1e6) - 1e6 - target).unwrap();
        assert!(distance(&x, &[target]) < 1e-9);
    }
    assert!(newton.evaluations() < 500, "{}", newton.evaluations());
}

#[test]
fn a_failure_leaves_the_best_point_and_its_residuals() {
    let (mut newton, mut x) = (Newton::new(Pattern::dense(2)), [3.0, 3.0]);
    assert!(solve(&mut newton, &mut x, |x, r| r.copy_from_slice(&[x[0] - 1.0, x[1] * x[1] + 1.0])).is_err());
    assert!(distance(newton.residuals(), &[0.0, 1.0]) < 1e-2);
    assert!(newton.scaled_residual(1).abs() > newton.scaled_residual(0).abs());
    let inconsistent = |x: &[f64], r: &mut [f64]| r.copy_from_slice(&[x[0] - 1.0, x[0] - 2.0]);
    assert_eq!(solve(&mut newton, &mut x, inconsistent), Err(NewtonFailure::Singular));
}

#[test]
fn continuation_shortens_its_steps_and_reports_where_it_stalls() {
    let follow = |last: f64| {
        let mut x = [0.0];
        let result = continuation(&mut x, &mut |lambda: f64, x: &mut [f64]| {
            let solution = (8.0 * lambda).sin();
            (std::mem::replace(&mut x[0], solution) - solution).abs() < 0.1 && lambda <= last
        });
        (result, x[0])
    };
    assert_eq!(follow(1.0), (Ok(()), 8f64.sin()));
    let (Err(Stalled { reached: Some(lambda) }), x) = follow(0.6) else { panic!("it went past the end of the path") };
    assert!((lambda - 0.6).abs() < 1e-6 && x == (8.0 * lambda).sin());
    assert_eq!(follow(-1.0).0, Err(Stalled { reached: None }));
}

#[test]
fn continuation_passes_a_fold_without_creeping_up_to_it() {
    let (mut x, mut failures) = ([0.0], 0);
    let result = continuation(&mut x, &mut |lambda: f64, x: &mut [f64]| {
        // One branch ends at 0.6, and another begins at 0.7.
        let fails = (0.6..0.7).contains(&lambda);
        failures += usize::from(fails);
        x[0] = if lambda > 0.6 { 5.0 } else { lambda };
        !fails
    });
    assert_eq!((result, x[0]), (Ok(()), 5.0));
    assert!(failures < 25, "{failures}");
}

#[test]
fn a_steep_jacobian_from_afar_does_not_pass_a_poor_guess() {
    let mut newton = Newton::new(Pattern::dense(1));
    for (guess, root) in [(1.1e6, 1e6), (1.0, 1.01_f64)] {
        let mut x = [guess];
        let mut cubic = |x: &[f64], residual: &mut [f64]| {
            residual[0] = x[0] + x[0].powi(3) - root - root.powi(3);
            true
        };
        assert!(newton.solve_nearby(&mut cubic, &mut x));
        assert!((x[0] / root - 1.0).abs() < 1e-10, "{x:?}");
    }
}
