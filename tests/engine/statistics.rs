//! Each test on tables of counts, newest first.

use eddyline::engine::statistics::{
    Border, Contrast, Finding, Fit, Period, Scale, dispersion, fall, merge, naming_cost, resize,
    rise, split,
};

/// Independent contacts, at a step of a day, among ten communities.
const CALM: Scale =
    Scale { dispersion: 1.0, volatility: 1.0, days: 1.0, communities: 10, sensitivity: 1.0 };
/// A feed of mailing lists.
const MAIL: Scale = Scale { dispersion: 2.7, volatility: 3.0, ..CALM };

/// Rows, each repeated so many times.
fn table<T: Copy>(runs: &[(usize, T)]) -> Vec<T> {
    runs.iter().flat_map(|&(count, row)| vec![row; count]).collect()
}

fn border(a: u32, b: u32, across: u32) -> Border {
    Border { inside: [a.into(), b.into()], across: across.into() }
}

fn step(inside: u32, outside: u32, rest: u32) -> Period {
    Period {
        steps: 1.0,
        inside: inside.into(),
        outside: outside.into(),
        rest: rest.into(),
        silent: 0.0,
    }
}

/// How many steps ago the change began, if it clears the bar.
fn proven(finding: Option<Finding>, scale: &Scale) -> Option<u32> {
    finding.filter(|finding| finding.score > scale.bar()).map(|finding| finding.steps)
}

#[test]
fn mixing_is_one_for_random_halves_and_zero_for_strangers() {
    assert_eq!(border(25, 25, 50).mixing(), 1.0);
    assert_eq!(border(81, 1, 18).mixing(), 1.0);
    assert_eq!(border(50, 50, 0).mixing(), 0.0);
    assert!((border(50, 50, 0).evidence(1.0) - 100.0 * 2_f64.ln()).abs() < 0.1);
    assert!((naming_cost(10, 20) - 20.0 * 2_f64.ln()).abs() < 1e-12);
}

#[test]
fn the_bar_rises_with_the_communities_and_falls_with_sensitivity() {
    let many = Scale { communities: 1_000, ..CALM };
    assert!((many.bar() - CALM.bar() - 100_f64.ln()).abs() < 1e-12);
    let keen = Scale { sensitivity: 4.0, ..CALM };
    assert!(keen.bar() < CALM.bar() && keen.lower_bar(1.0) == CALM.lower_bar(1.0));
    assert!(CALM.confidence(CALM.bar()) > 0.99 && CALM.confidence(0.0) == 0.0);
}

#[test]
fn dispersion_tells_a_burst_from_an_even_spread() {
    assert_eq!(dispersion([(2.0, 20.0); 8].into_iter()), 1.0);
    assert!(dispersion(table(&[(1, (16.0, 20.0)), (7, (0.0, 20.0))]).into_iter()) > 10.0);
}

fn merged(runs: &[(usize, Border)], scale: &Scale) -> Option<u32> {
    let steps = table(runs);
    proven(merge(&steps, &vec![500.0; steps.len()], 0.68, scale), scale)
}

#[test]
fn a_merge_is_dated_to_the_step_in_which_mixing_rose() {
    let (apart, together) = (border(20, 20, 1), border(10, 10, 20));
    assert_eq!(merged(&[(3, together), (10, apart)], &CALM), Some(3));
    assert_eq!(merged(&[(13, together)], &CALM), None, "they were never apart");
    assert_eq!(merged(&[(5, border(16, 16, 8)), (10, apart)], &CALM), None, "they mix a little");
    assert_eq!(merged(&[(9, border(0, 20, 4)), (10, apart)], &CALM), None, "one side has gone");
}

#[test]
fn bursty_contacts_need_more_evidence() {
    let runs = |days| [(days, border(1, 1, 2)), (300, border(2, 2, 0))];
    assert_eq!((merged(&runs(7), &CALM), merged(&runs(7), &MAIL)), (Some(7), None));
    assert_eq!(merged(&runs(20), &MAIL), Some(20));
}

#[test]
fn one_step_is_enough_if_it_is_long_or_overwhelming() {
    let runs = |each| [(1, border(each, each, 2 * each)), (8, border(2 * each, 2 * each, 1))];
    assert_eq!(merged(&runs(10), &CALM), None);
    assert_eq!(merged(&runs(10), &Scale { days: 365.0, ..CALM }), Some(1));
    assert_eq!(merged(&runs(1_000), &CALM), Some(1));
}

#[test]
fn a_split_needs_cycles_now_and_mixing_before() {
    let cycles = border(40, 40, 1);
    let fit = Fit { steps: 3, all: cycles, cycles, cost: naming_cost(15, 30), dispersion: 1.0 };
    let test = |fit, runs: &[(usize, Border)]| proven(split(&fit, &table(runs), &CALM), &CALM);
    let (apart, together) = (border(13, 13, 0), border(7, 7, 14));
    assert_eq!(test(fit, &[(10, together)]), Some(3));
    assert_eq!(test(fit, &[(2, apart), (10, together)]), Some(5));
    assert_eq!(test(fit, &[(12, apart)]), None, "they were always apart");
    assert_eq!(test(fit, &[(12, border(26, 0, 2))]), None, "one side is new");
    assert_eq!(test(Fit { cost: naming_cost(38, 76), ..fit }, &[(10, together)]), None, "a tree");
    assert_eq!(test(Fit { dispersion: 8.0, ..fit }, &[(10, together)]), None, "one long thread");
}

fn fell(runs: &[(usize, Period)], scale: &Scale) -> Option<u32> {
    proven(fall(&table(runs), scale).map(|(finding, _)| finding), scale)
}

#[test]
fn a_fall_is_set_against_the_past_and_the_rest_of_the_feed() {
    let usual = (20, step(30, 10, 500));
    assert_eq!(fell(&[(3, step(0, 0, 500)), usual], &CALM), Some(3));
    assert_eq!(fell(&[(3, step(0, 70, 500)), usual], &CALM), Some(3), "the members scatter");
    assert_eq!(fell(&[(1, step(0, 0, 500)), usual], &CALM), None, "a day off");
    assert_eq!(fell(&[(9, step(15, 5, 500)), usual], &CALM), None, "half is still there");
    assert_eq!(fell(&[(9, step(3, 1, 50)), usual], &CALM), None, "the whole feed is quiet");
    assert_eq!(fell(&[(9, step(30, 10, 50_000)), usual], &CALM), None, "a neighbour is busy");
    assert_eq!(
        fell(&[(9, step(10, 20, 500)), usual], &CALM),
        Some(9),
        "the helpers meet elsewhere"
    );
}

#[test]
fn a_list_may_take_a_holiday() {
    let silent_for = |days| fell(&[(days, step(0, 0, 20)), (300, step(4, 1, 20))], &MAIL);
    assert_eq!((silent_for(14), silent_for(60)), (None, Some(60)));
}

#[test]
fn a_rise_needs_an_empty_past_and_people_who_come_back() {
    let test = |runs: &[(usize, Period)], recurring: f64| {
        proven(rise(&table(runs), 0.25, 1.0, |_| recurring, &CALM), &CALM)
    };
    let (busy, absent) = ((3, step(30, 5, 500)), (20, step(0, 0, 500)));
    assert_eq!(test(&[busy, absent], 0.6), Some(3));
    assert_eq!(test(&[busy, absent], 0.02), None, "a thread");
    assert_eq!(test(&[busy], 0.6), None, "it was there from the start");
    assert_eq!(test(&[busy, (20, step(12, 2, 500))], 0.6), None, "it has only grown");
    assert_eq!(test(&[busy, (20, step(0, 0, 5))], 0.6), None, "the feed was down");
}

#[test]
fn a_resize_needs_the_contacts_to_agree() {
    let baseline = step(30, 5, 500) * 10.0;
    let test = |row, grown| resize(&[row; 6], baseline, grown, &CALM).map(|found| found.steps);
    assert_eq!((test(step(60, 9, 500), true), test(step(12, 2, 500), false)), (Some(6), Some(6)));
    assert_eq!((test(step(60, 9, 500), false), test(step(36, 5, 500), true)), (None, None));
    assert_eq!(Contrast::in_time(baseline, step(3, 0, 0) * 5.0).expected(), 150.0);
}
