//! The stream that `eddyline demo` plays.

use super::{Change, Names, Plan, Planted, Script};

/// Sixty days among a dozen teams. Two merge at step 14, one splits at 24, one dissolves at 34,
/// and a new one forms at 44.
pub fn story() -> Planted {
    let plan = Plan {
        steps: 60,
        rate: 3.0,
        inside: 0.85,
        turnover: 0.002,
        warm_up: 12,
        names: Names::Human,
        ..Plan::default()
    };
    let script = Script {
        groups: vec![22, 18, 44, 20, 30, 16, 26, 14, 34, 19, 24, 15],
        changes: vec![
            (14, Change::Merge(0, 1)),
            (24, Change::Split(2)),
            (34, Change::Dissolve(3)),
            (44, Change::Form(21)),
        ],
    };
    Planted::scripted(plan, script).expect("the story is a valid script")
}
