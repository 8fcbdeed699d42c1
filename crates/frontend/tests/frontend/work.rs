//! What the front end leaves undone: parameters that stay open, loops that stay loops, and functions that are shared.

use flowjump_model::EquationKind;

use crate::flatten_text;

#[test]
fn only_parameters_that_shape_the_model_are_structural() {
    let model = flatten_text(
        "parameter Integer half = 1, n = 2*half; parameter Boolean present = true, branch = true, value = true;
        parameter Real k = 2; Real x[n] = fill(if value then k else 0, n); Real y = 1 if present; Real z;
        equation if branch then z = 1; else z = 2; end if;",
    );
    let variables = model.unwrap().variables;
    let structural: Vec<_> =
        variables.iter().filter(|variable| variable.structural).map(|variable| &variable.name).collect();
    assert_eq!(structural, ["half", "n", "present", "branch"]);
}

#[test]
fn a_loop_over_an_array_stays_a_loop() {
    let model = flatten_text("Real x[100000]; equation for i in 1:100000 loop der(x[i]) = i; end for;").unwrap();
    assert!(matches!(&model.equations[..], [only] if matches!(only.kind, EquationKind::For(..))));
}

#[test]
fn components_with_one_package_share_its_functions() {
    let model = flatten_text(
        "package Water function f output Real y = 1; end f; function unused output Real y = missing; end unused; end Water;
        model Pipe replaceable package Medium = Water; Real x = Medium.f(); end Pipe;
        package Chosen = Water; Pipe a[10](redeclare each package Medium = Chosen), b;",
    );
    assert_eq!(model.unwrap().functions.len(), 1);
}
