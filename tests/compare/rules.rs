//! The trackers' rules that the worked example does not reach.

use eddyline::analysis::Progress;
use eddyline::analysis::tracking::{Communities, Quality, Rules, Series, Tracker};

use crate::{events, series, timelines, track};

/// The events after the first snapshot, at the tracker's default thresholds.
fn later_events(tracker: Tracker, snapshots: &[&str]) -> Vec<String> {
    let mut found = events(&track(&series(snapshots), tracker, tracker.defaults()));
    found.retain(|event| !event.starts_with("1 "));
    found
}

#[test]
fn a_community_under_three_actors_is_ignored_but_keeps_its_line() {
    let series = series(&["1 2 / 3-6", "1 2 2 / 3-6"]);
    let labels: Vec<_> = series.ids().map(|id| series.label(id)).collect();
    assert_eq!(labels, ["1=2", "2=2"]);
}

#[test]
fn asur_needs_equality_to_continue_and_a_pair_to_survive() {
    assert_eq!(
        later_events(Tracker::Asur, &["1-4 / 5-8 / 10-13", "1-4 / 5-9 / 10 20 21"]),
        ["2 form >F", "2 continue A>D", "2 dissolve C>"]
    );
}

#[test]
fn asur_counts_an_actor_of_both_overlapping_parts_once() {
    assert_eq!(later_events(Tracker::Asur, &["1-4 / 2-5", "1-10"]), [""; 0]);
    assert_eq!(later_events(Tracker::Asur, &["1-4 / 3-6", "1-10"]), ["2 merge AB>C"]);
}

#[test]
fn a_greene_front_survives_two_misses_and_not_three() {
    assert_eq!(later_events(Tracker::Greene, &["1-4", "", "", "1-4"]), ["4 continuation A>B"]);
    let long_gap = ["1-4", "", "", "", "1-4"];
    assert_eq!(later_events(Tracker::Greene, &long_gap), ["4 death A>", "5 birth >B"]);
    let immortal = Rules { death: 0, ..Rules::default() };
    let tracking =
        Tracker::Greene.track(&series(&long_gap), &[0.1], &immortal, &Progress::silent());
    assert_eq!(events(&tracking), ["1 birth >A", "5 continuation A>B"]);
}

#[test]
fn greene_reports_a_merge_once_and_a_change_in_size_past_a_tenth() {
    assert_eq!(
        later_events(Tracker::Greene, &["1-5 / 6-10", "1-10", "1-11", "1-13", "1-9"]),
        ["2 merge AB>C", "3 continuation C>D", "4 expansion D>E", "5 contraction E>F"]
    );
}

#[test]
fn takaffoli_prefers_two_fair_matches_to_the_single_best() {
    // A with C scores 0.6, but A with D and B with C score 0.4 each.
    let series = series(&["1-10 / 11-14", "1-6 11-14 / 7-10"]);
    assert_eq!(timelines(&series, &track(&series, Tracker::Takaffoli, &[0.3])), ["AD", "BC"]);
}

#[test]
fn a_takaffoli_chain_matches_by_any_member_but_gains_one_community_a_step() {
    let drifting = series(&["1-6", "4-9", "1-3 20-22"]);
    assert_eq!(timelines(&drifting, &track(&drifting, Tracker::Takaffoli, &[0.5])), ["ABC"]);
    let forked = series(&["1-6", "4-9", "1-3 20-22 / 4-9"]);
    assert_eq!(timelines(&forked, &track(&forked, Tracker::Takaffoli, &[0.5])), ["ABD", "C"]);
    assert_eq!(later_events(Tracker::Takaffoli, &["1-6", "7-9"]), ["2 form >B", "2 dissolve A>"]);
}

#[test]
fn brodka_says_nothing_between_a_match_and_a_stranger() {
    assert_eq!(
        later_events(Tracker::Brodka, &["1-4 / 11-20 / 31-40", "1-4 / 11-15 51-55 / 31-33 61-67"]),
        ["2 forming >F", "2 continuing A>D", "2 dissolving C>"]
    );
}

#[test]
fn gliwa_keeps_only_groups_that_last_three_steps() {
    assert_eq!(
        later_events(Tracker::Gliwa, &["1-20 / 31-35", "1-21 / 31-35", "1-24", ""]),
        ["2 constancy A>C", "3 change_size C>E", "4 decay E>"]
    );
}

#[test]
fn gliwa_tells_lopsided_and_tangled_matches_apart() {
    assert_eq!(
        later_events(Tracker::Gliwa, &["1-3", "1-30", "1-3"]),
        ["2 addition A>B", "3 deletion B>C"]
    );
    assert_eq!(later_events(Tracker::Gliwa, &["1-3", "1-150", "1-3"]), [""; 0]);
    let crossed = "1 2 5 6 / 3 4 7 8";
    assert_eq!(
        later_events(Tracker::Gliwa, &["1-4 / 5-8", crossed, crossed])[..4],
        ["2 split_merge A>C", "2 split_merge A>D", "2 split_merge B>C", "2 split_merge B>D"]
    );
}

#[test]
fn tajeuna_reports_a_split_and_follows_the_likelier_part() {
    let series = series(&["1-10", "1-4 / 5-10", "20-22"]);
    let tracking = track(&series, Tracker::Tajeuna, &[0.3, 0.1]);
    assert_eq!(timelines(&series, &tracking), ["AC", "B", "D"]);
    assert_eq!(
        events(&tracking),
        ["1 birth >A", "2 birth >B", "2 split A>BC", "3 birth >D", "3 death B>", "3 death C>"]
    );
}

#[test]
fn timelines_past_the_cap_give_way_to_one_sequence_for_each_origin() {
    let pulse =
        |times: usize| series(&[&["1-4 / 5-8"][..], &["1-8", "1-4 / 5-8"].repeat(times)].concat());
    let ten = pulse(10);
    let tracking = track(&ten, Tracker::Greene, &[0.3]);
    assert_eq!(tracking.timeline_count(), 2048);
    assert_eq!(tracking.timelines(&ten, 2048).len(), 2048);
    assert_eq!(tracking.timelines(&ten, 2047), tracking.sequences);
    assert_eq!(tracking.sequences.len(), 2);
    assert_eq!(track(&pulse(100), Tracker::Greene, &[0.3]).timeline_count(), u64::MAX);
}

#[test]
fn equal_constant_vectors_correlate_fully_and_a_lone_community_has_no_quality() {
    let series = series(&["1-4", "1-4", "1-4"]);
    let found = Quality::of_each(&series, &[vec![0, 1, 2], vec![1]], &Progress::silent());
    assert_eq!(found, [(0, Quality { length: 3.0, apcc: 1.0, apnp: 1.0 })]);
}

#[test]
fn a_series_with_too_many_overlaps_is_refused() {
    let same = Communities::parse(std::iter::repeat_n("1 2 3", 15_000)).unwrap();
    let refusal = Series::new(&same.snapshots, 3, &Progress::silent()).unwrap_err();
    assert!(refusal.to_string().contains("15000 communities in 15000 snapshots"), "{refusal}");
}
