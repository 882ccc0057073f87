//! A worked example of eight communities in three snapshots, whose values were computed apart
//! from this code.

use eddyline::analysis::tracking::{Id, Measure, Member, Quality, Series, Tracker, Tracking};
use eddyline::analysis::{Cover, Graph, Progress, Snapshot};
use eddyline::model::Timestamp;

use crate::{events, letters, timelines, track};

/// A to H. Each community is a star around its lowest node.
fn example() -> Series {
    let steps: [&[&[u32]]; 3] = [
        &[&[1, 2, 3, 4], &[5, 6, 7], &[8, 9, 10, 11, 12]],
        &[&[1, 2, 3, 4, 5, 6, 7], &[8, 9, 10]],
        &[&[1, 2, 3, 4], &[5, 6, 7], &[8, 9, 11, 12]],
    ];
    let members = |stars: &[&[u32]]| -> Vec<Vec<Member>> {
        let rays = stars.iter().flat_map(|star| star[1..].iter().map(|&tip| (star[0], tip)));
        // The link between two communities must not count towards a degree inside one.
        let graph = Graph::unweighted(13, rays.chain([(2, 9)]));
        let snapshot = Snapshot { start: Timestamp::default(), actors: (0..13).collect(), graph };
        let one = |star: &&[u32]| Member::of_cover(&snapshot, &Cover::new(vec![star.to_vec()]));
        stars.iter().flat_map(one).collect()
    };
    Series::new(&steps.map(members), 3, &Progress::silent()).unwrap()
}

fn quality(series: &Series, sequence: &str) -> Quality {
    let ids = sequence.bytes().map(|letter| Id::from(letter - b'A')).collect();
    Quality::of_each(series, &[ids], &Progress::silent())[0].1
}

fn edges(tracking: &Tracking) -> Vec<String> {
    tracking.matches.iter().map(|found| letters(&[found.from, found.to])).collect()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, what: &str) {
    assert!((found - expected).abs() < 0.000_051, "{what}: {found}, not {expected}");
}

#[test]
fn every_pair_has_its_scores() {
    let measures = [
        Measure::Jaccard,
        Measure::Modec,
        Measure::InclusionForward,
        Measure::InclusionBackward,
        Measure::ModifiedJaccard,
        Measure::Mutual,
    ];
    let table = [
        ("AD", [0.5714, 0.5714, 1.0000, 0.4286, 1.0000, 0.8182], 0.7856),
        ("AF", [1.0000, 1.0000, 1.0000, 1.0000, 1.0000, 1.0000], 1.0000),
        ("AG", [0.0000, 0.0000, 0.0000, 0.0000, 0.0000, 0.3333], -0.0667),
        ("BD", [0.4286, 0.4286, 1.0000, 0.1071, 1.0000, 0.7333], 0.5650),
        ("BF", [0.0000, 0.0000, 0.0000, 0.0000, 0.0000, 0.3333], -0.0667),
        ("BG", [1.0000, 1.0000, 1.0000, 1.0000, 1.0000, 1.0000], 1.0000),
        ("CE", [0.6000, 0.6000, 0.4500, 1.0000, 1.0000, 0.9805], 0.9449),
        ("CH", [0.8000, 0.8000, 0.7000, 1.0000, 1.0000, 0.9940], 0.9846),
        ("DF", [0.5714, 0.5714, 0.4286, 1.0000, 1.0000, 0.8182], 0.7856),
        ("DG", [0.4286, 0.4286, 0.1071, 1.0000, 1.0000, 0.7333], 0.5650),
        ("EH", [0.4000, 0.5000, 0.5000, 0.3333, 0.6667, 0.9557], 0.8821),
    ];
    let series = example();
    for a in series.ids() {
        for b in series.ids().filter(|&b| series[b].step > series[a].step) {
            let pair = letters(&[a, b]);
            let row = table.iter().find(|row| row.0 == pair);
            for (measure, expected) in measures.into_iter().zip(row.map_or([0.0; 6], |row| row.1)) {
                assert_near(
                    measure.between(&series, a, b),
                    expected,
                    &format!("{measure:?} {pair}"),
                );
            }
        }
    }
    for (pair, _, correlation) in table {
        assert_near(quality(&series, pair).apcc, correlation, pair);
    }
}

#[test]
fn sequences_have_their_apcc_and_apnp() {
    let expected =
        [("ADF", 0.8570, 1.0), ("BDF", 0.4280, 0.5), ("BDG", 0.7100, 1.0), ("CEH", 0.9372, 0.7)];
    for (sequence, apcc, apnp) in expected {
        let found = quality(&example(), sequence);
        assert_near(found.apcc, apcc, sequence);
        assert_near(found.apnp, apnp, sequence);
    }
}

#[test]
fn asur_sees_only_the_merge_and_the_split() {
    let tracking = track(&example(), Tracker::Asur, &[0.5]);
    assert_eq!(events(&tracking), ["2 merge AB>D", "3 split D>FG"]);
}

#[test]
fn greene_branches_and_bridges_a_gap() {
    let series = example();
    let at = |theta| timelines(&series, &track(&series, Tracker::Greene, &[theta]));
    assert_eq!(at(0.3), ["ADF", "BDF", "CEH", "ADG", "BDG"]);
    assert_eq!(at(0.5), ["ADF", "BG", "CE", "H"]);
}

#[test]
fn takaffoli_matches_on_the_threshold() {
    let series = example();
    let tracking = track(&series, Tracker::Takaffoli, &[0.5]);
    assert_eq!(timelines(&series, &tracking), ["ADF", "BG", "CEH"]);
    let mut found = events(&tracking);
    found.retain(|event| !event.contains("survive"));
    assert_eq!(found, ["1 form >A", "1 form >B", "1 form >C", "2 merge AB>D", "3 split D>FG"]);
}

#[test]
fn brodka_and_gliwa_find_the_same_six_edges() {
    let brodka = track(&example(), Tracker::Brodka, &[0.5, 0.5]);
    let gliwa = track(&example(), Tracker::Gliwa, &[0.5]);
    assert_eq!(
        events(&brodka),
        ["2 merging AB>D", "2 shrinking C>E", "3 splitting D>FG", "3 growing E>H"]
    );
    assert_eq!(
        events(&gliwa),
        ["2 merge AB>D", "2 change_size C>E", "3 split D>FG", "3 change_size E>H"]
    );
    assert_eq!(edges(&brodka), ["AD", "BD", "CE", "DF", "DG", "EH"]);
    assert_eq!(edges(&gliwa), edges(&brodka));
}

#[test]
fn tajeuna_tells_the_merged_groups_apart_again() {
    let series = example();
    let tracking = track(&series, Tracker::Tajeuna, &[0.5, 0.3]);
    assert_eq!(timelines(&series, &tracking), ["ADF", "BDG", "CEH"]);
    assert!(events(&tracking).contains(&"2 merge AB>D".into()));
}
