//! What `flowjump check` says of units.

use crate::support::Folder;

fn warnings(equation: &str) -> String {
    let model = format!(
        r#"model Cart
  parameter Real m(unit = "kg") = 2, k(unit = "N/m") = 3, gap(unit = "mm") = 1, plain = 1;
  Real s(unit = "m", start = 1, fixed = true), v(unit = "m/s", start = 0, fixed = true);
equation
  der(s) = v;
  {equation};
end Cart;"#
    );
    Folder::with(&[("Cart.mo", &model)]).run("check Cart.mo").expect(0, &[]).stderr
}

#[test]
fn units_that_agree_or_are_unknown_give_no_warning() {
    for equation in ["m * der(v) = -k * s", "der(v) = -9.81 * s", "der(v) = plain * s", "der(v) = -v * sqrt(k / m)"] {
        assert_eq!(warnings(equation), "", "{equation}");
    }
}

#[test]
fn other_dimensions_and_scales_give_a_warning_at_their_line() {
    for equation in ["der(v) = -k * s", "m * der(v) = -k * (s + gap)", "der(v) = if s > time then 1 else 0"] {
        let said = warnings(equation);
        assert!(said.contains("do not match") && said.contains("Cart.mo:6"), "{equation}: {said}");
    }
}
