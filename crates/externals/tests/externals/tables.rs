use flowjump_externals::{Argument, Host};

use crate::{arguments, assert_near, call, matrix, numbers, vector};

const LINEAR: f64 = 1.0;
const AKIMA: f64 = 2.0;
const CONSTANT: f64 = 3.0;
const FRITSCH_BUTLAND: f64 = 4.0;
const STEFFEN: f64 = 5.0;
const MODIFIED_AKIMA: f64 = 6.0;
const HOLD: f64 = 1.0;
const EXTEND: f64 = 2.0;
const PERIODIC: f64 = 3.0;
const FORBID: f64 = 4.0;

pub struct Table {
    host: Host,
    kind: &'static str,
    handle: f64,
}

impl Table {
    pub fn new(mut host: Host, kind: &'static str, arguments: &mut [Argument]) -> Result<Self, String> {
        let handle = call(&mut host, &format!("ModelicaStandardTables_{kind}_init3"), arguments)?.unwrap();
        Ok(Self { host, kind, handle: numbers(&handle)[0] })
    }

    fn curve(rows: &[[f64; 2]], smoothness: f64, extrapolation: f64) -> Result<Self, String> {
        let table = matrix(rows);
        let columns = vector(&[2.0]);
        let mut all =
            arguments!["NoName", "NoName", table, rows.len(), 2.0, columns, 1.0, smoothness, extrapolation, false];
        Self::new(Host::default(), "CombiTable1D", &mut all)
    }

    fn of_time(rows: &[[f64; 2]], [smoothness, extrapolation, events]: [f64; 3], start: f64, shift: f64) -> Self {
        let head = arguments!["NoName", "NoName", matrix(rows), rows.len(), 2.0, start, vector(&[2.0]), 1.0];
        let mut all = [&head[..], &arguments![smoothness, extrapolation, shift, events, false]].concat();
        Self::new(Host::default(), "CombiTimeTable", &mut all).unwrap()
    }

    fn surface<const N: usize>(rows: &[[f64; N]], smoothness: f64, extrapolation: f64) -> Self {
        let mut all = arguments!["NoName", "NoName", matrix(rows), rows.len(), N, smoothness, extrapolation, false];
        Self::new(Host::default(), "CombiTable2D", &mut all).unwrap()
    }

    fn try_get(&mut self, function: &str, inputs: &[f64]) -> Result<f64, String> {
        let function = flowjump_externals::lookup(&format!("ModelicaStandardTables_{}_{function}", self.kind)).unwrap();
        function.scalar.unwrap()(&mut self.host, &[&[self.handle], inputs].concat())
    }

    pub fn get(&mut self, function: &str, inputs: &[f64]) -> f64 {
        self.try_get(function, inputs).unwrap()
    }

    /// The time of each event after `time`, with the values before and after it.
    fn events(&mut self, mut time: f64, count: usize) -> Vec<f64> {
        let mut found = Vec::new();
        while found.len() < 3 * count && self.get("nextTimeEvent", &[time]) < f64::MAX {
            time = self.get("nextTimeEvent", &[time]);
            let next = self.get("nextTimeEvent", &[time]);
            found.extend([
                time,
                self.get("getValue", &[1.0, time, time, time]),
                self.get("getValue", &[1.0, time, next, time]),
            ]);
        }
        found
    }
}

const SQUARES: [[f64; 2]; 4] = [[0.0, 0.0], [1.0, 1.0], [2.0, 4.0], [3.0, 9.0]];

#[test]
fn curves_interpolate_and_extrapolate() {
    for (smoothness, extrapolation, expected) in [
        (LINEAR, HOLD, [0.0, 2.5, 9.0, 9.0]),
        (LINEAR, EXTEND, [-1.0, 2.5, 9.0, 14.0]),
        (LINEAR, PERIODIC, [4.0, 2.5, 9.0, 1.0]),
        (CONSTANT, HOLD, [0.0, 1.0, 9.0, 9.0]),
        (CONSTANT, EXTEND, [-1.0, 1.0, 9.0, 14.0]),
        (AKIMA, EXTEND, [0.0, 2.25, 9.0, 15.0]),
        (STEFFEN, EXTEND, [-1.0, 2.25, 9.0, 14.0]),
        (FRITSCH_BUTLAND, HOLD, [0.0, 2.5 + (1.5 - 3.75) / 8.0, 9.0, 9.0]),
        (MODIFIED_AKIMA, HOLD, [0.0, 2.5 + (1.5 - 11.0 / 3.0) / 8.0, 9.0, 9.0]),
    ] {
        let mut table = Table::curve(&SQUARES, smoothness, extrapolation).unwrap();
        assert_near(&[-1.0, 1.5, 3.0, 4.0].map(|u| table.get("getValue", &[1.0, u])), &expected);
    }
}

#[test]
fn derivatives_follow_the_chain_rule_and_the_direction() {
    let mut parabola = Table::curve(&SQUARES, AKIMA, HOLD).unwrap();
    assert_near(&[parabola.get("getDerValue", &[1.0, 1.5, 2.0])], &[6.0]);
    assert_near(&[parabola.get("getDer2Value", &[1.0, 1.5, 2.0, 5.0])], &[2.0 * 4.0 + 3.0 * 5.0]);
    let mut polygon = Table::curve(&SQUARES, LINEAR, HOLD).unwrap();
    assert_near(&[1.0, -1.0].map(|rate| polygon.get("getDerValue", &[1.0, 1.0, rate])), &[3.0, -1.0]);
}

#[test]
fn wrong_tables_and_inputs_are_errors() {
    let disorder = Table::curve(&[[1.0, 0.0], [1.0, 1.0]], LINEAR, HOLD).err().unwrap();
    assert_eq!(disorder, "the table: its first column must increase, but 1 follows 1");
    assert!(Table::curve(&[], LINEAR, HOLD).is_err());
    let mut table = Table::curve(&SQUARES, LINEAR, FORBID).unwrap();
    assert_eq!(table.try_get("getValue", &[1.0, 3.0]), Ok(9.0));
    assert!(table.try_get("getValue", &[1.0, 3.5]).unwrap_err().contains("outside its range from 0 to 3"));
    assert!(table.try_get("getValue", &[2.0, 1.0]).is_err());
}

#[test]
fn a_time_table_gives_both_sides_of_each_event() {
    let rows = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [2.0, 4.0], [3.0, 9.0]];
    let mut all = Table::of_time(&rows, [LINEAR, EXTEND, 1.0], 0.0, 0.0);
    assert_near(&all.events(0.0, 9), &[1.0, 0.0, 1.0, 2.0, 4.0, 4.0, 3.0, 9.0, 9.0]);
    assert_near(&[all.get("getValue", &[1.0, 4.0, f64::MAX, f64::MAX])], &[14.0]);
    let mut jumps = Table::of_time(&rows, [LINEAR, HOLD, 2.0], 0.0, 0.1);
    assert_near(&jumps.events(0.0, 9), &[0.1, 0.0, 0.0, 1.1, 0.0, 1.0, 3.1, 9.0, 9.0]);
    let mut late = Table::of_time(&rows, [CONSTANT, HOLD, 1.0], 1.5, 0.0);
    assert_near(&late.events(0.0, 9), &[1.5, 0.0, 1.0, 2.0, 1.0, 4.0, 3.0, 4.0, 9.0]);
}

#[test]
fn a_periodic_time_table_misses_no_event_to_rounding() {
    let mut table = Table::of_time(&[[0.1, 1.0], [0.2, 2.0], [0.4, 3.0]], [CONSTANT, PERIODIC, 1.0], 0.0, 0.7);
    let period = |k: u32| [0.2 + 0.3 * f64::from(k), 2.0, 1.0, 0.3 + 0.3 * f64::from(k), 1.0, 2.0];
    assert_near(&table.events(0.1, 20_000), &(0..10_000).flat_map(period).collect::<Vec<_>>());
}

#[test]
fn a_time_just_before_a_knot_does_not_extend_the_next_segment_backwards() {
    let rows = [[0.0, 1.0], [1.0, 0.0], [2.0, 1.0], [1e7, 1.0]];
    let mut table = Table::of_time(&rows, [LINEAR, PERIODIC, 3.0], 0.0, 0.0);
    let value = table.get("getValue", &[1.0, 1.0 - 1e-9, 1e7, 1e7]);
    assert!((0.0..2e-9).contains(&value), "{value}");
}

#[test]
fn surfaces_reproduce_the_polynomials_of_their_degree() {
    let grid = |f: fn(f64, f64) -> f64| -> Vec<[f64; 5]> {
        let row = |x: f64| [x, f(x, 0.0), f(x, 1.0), f(x, 2.0), f(x, 3.0)];
        [[0.0, 0.0, 1.0, 2.0, 3.0]].into_iter().chain([0.0, 1.0, 2.0].map(row)).collect()
    };
    let mut bilinear = Table::surface(&grid(|x, y| x * y + x), LINEAR, EXTEND);
    assert_near(&[[0.5, 1.5], [-1.0, 5.0]].map(|at| bilinear.get("getValue", &at)), &[1.25, -6.0]);
    let mut steps = Table::surface(&grid(|x, y| 10.0 * x + y), CONSTANT, HOLD);
    assert_near(&[[0.5, 1.5], [2.0, 7.0]].map(|at| steps.get("getValue", &at)), &[1.0, 23.0]);
    let mut smooth = Table::surface(&grid(|x, y| x * x * y * y), AKIMA, EXTEND);
    assert_near(&[smooth.get("getValue", &[0.5, 2.5])], &[1.5625]);
    assert_near(&[smooth.get("getDerValue", &[0.5, 2.5, 1.0, 2.0])], &[6.25 + 2.0 * 1.25]);
    assert_near(&[smooth.get("getDer2Value", &[0.5, 2.5, 1.0, 2.0, 0.0, 1.0])], &[12.5 + 20.0 + 2.0 + 1.25]);
}

#[test]
fn whole_periods_end_on_the_side_that_faces_away_from_the_table() {
    for smoothness in [LINEAR, CONSTANT] {
        let mut table = Table::curve(&[[0.1, 1.0], [0.4, 10.0]], smoothness, PERIODIC).unwrap();
        for periods in 1..1000 {
            let distance = 0.3 * f64::from(periods);
            assert_near(&[0.1 - distance, 0.4 + distance].map(|u| table.get("getValue", &[1.0, u])), &[1.0, 10.0]);
        }
    }
    let mut surface = Table::surface(&[[0.0, 0.0, 1.0], [0.0, 1.0, 2.0], [1.0, 3.0, 4.0]], LINEAR, PERIODIC);
    assert_near(&[[2.0, 3.0], [2.0, -1.0], [-2.0, 2.0]].map(|at| surface.get("getValue", &at)), &[4.0, 3.0, 2.0]);
}

#[test]
fn times_that_differ_by_rounding_are_a_jump() {
    for later in [0.1 + 0.2, 0.3 + 1e-12] {
        let mut ending = Table::of_time(&[[0.0, 0.0], [0.3, 0.0], [later, 1.0]], [LINEAR, EXTEND, 1.0], 0.0, 0.0);
        assert_near(&ending.events(0.0, 9), &[0.3, 0.0, 1.0]);
        assert_eq!(ending.get("getValue", &[1.0, 1.0, f64::MAX, f64::MAX]), 1.0);
        assert_eq!(ending.get("getDerValue", &[1.0, 1.0, f64::MAX, f64::MAX, 1.0]), 0.0);
        let mut starting = Table::of_time(&[[0.3, 2.0], [later, 1.0], [1.0, 1.0]], [LINEAR, EXTEND, 2.0], 0.0, 0.0);
        assert_eq!(starting.get("getValue", &[1.0, 0.1, 0.3, 0.3]), 2.0);
        let rows = [[0.0, 0.0], [0.3, 0.0], [later, 1.0], [1.0, 1.0]];
        let mut inner = Table::of_time(&rows, [LINEAR, HOLD, 2.0], 0.0, 0.0);
        assert_near(&inner.events(0.0, 9), &[0.3, 0.0, 1.0, 1.0, 1.0, 1.0]);
    }
}

#[test]
fn samples_at_late_times_stay_apart() {
    let rows = [[1e9, 0.0], [1e9 + 0.0625, 1.0], [1e9 + 0.125, 0.0]];
    let mut table = Table::of_time(&rows, [LINEAR, HOLD, 3.0], 0.0, 0.0);
    assert_eq!(table.get("getValue", &[1.0, 1e9 + 0.03125, 1e9 + 0.125, 1e9 + 0.125]), 0.5);
}
