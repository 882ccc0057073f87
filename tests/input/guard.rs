//! The guard against wrong clocks, driven as the service drives it.

use eddyline::config::input::Input;
use eddyline::engine::Settings;
use eddyline::intake::{Effects, Intake, Limits, Verdict};
use eddyline::model::{Reason, Record, Timestamp};
use eddyline::wire::Origin;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::harness::{DAY, START};

const TODAY: i64 = 10_000;

/// A guard, and what it has decided, by offset.
struct Bench {
    guard: Intake,
    offset: i64,
    passed: Vec<i64>,
    rejected: Vec<(i64, Reason)>,
}

fn on(day: i64) -> Timestamp {
    Timestamp::from_seconds(START + day * DAY)
}

impl Bench {
    fn new() -> Self {
        let (settings, input) = (Settings::default(), Input { max_feeds: 3, ..Input::default() });
        let guard = Intake::new(&settings, Limits::new(&settings, &input, u64::MAX));
        Self { guard, offset: 0, passed: Vec::new(), rejected: Vec::new() }
    }

    /// After four records on day 0, at offsets 0 to 3.
    fn started() -> Self {
        let mut bench = Self::new();
        bench.send(&[0; 4]);
        assert_eq!(bench.passed, [0, 1, 2, 3]);
        bench.passed.clear();
        bench
    }

    /// Sends a record on each of `days`, each from a source of its own.
    fn send(&mut self, days: &[i64]) {
        for &day in days {
            self.offer(0, &Record::link(self.offset.to_string(), on(day), "b"));
        }
    }

    fn offer(&mut self, partition: i32, record: &Record<'_>) {
        let (origin, mut verdicts) = (Origin::Kafka { partition, offset: self.offset }, Vec::new());
        if self.guard.screen(
            (record, b"text", origin),
            on(TODAY),
            &mut verdicts,
            &mut Effects::default(),
        ) {
            self.passed.push(self.offset);
        }
        self.offset += 1;
        self.note(verdicts);
    }

    fn finish(&mut self) {
        let mut verdicts = Vec::new();
        self.guard.flush(&mut verdicts, &mut Effects::default());
        self.note(verdicts);
    }

    fn note(&mut self, verdicts: Vec<Verdict>) {
        let offset = |origin| match origin {
            Origin::Kafka { offset, .. } => offset,
            Origin::Line(_) => unreachable!(),
        };
        for verdict in verdicts {
            match verdict {
                Verdict::Release(held) => self.passed.push(offset(held.origin)),
                Verdict::Reject { rejected, .. } => {
                    self.rejected.push((offset(rejected.origin), rejected.reason));
                }
            }
        }
        let decided = self.passed.len() + self.rejected.len();
        assert!(decided + self.guard.held() <= self.offset as usize);
    }
}

#[test]
fn a_lone_jump_is_rejected_and_delays_nothing() {
    let mut bench = Bench::started();
    bench.send(&[730, 0, 1]);
    assert_eq!((&bench.passed[..], bench.guard.held()), (&[5, 6][..], 1));
    bench.send(&[1]);
    assert_eq!((bench.rejected, bench.guard.held()), (vec![(4, Reason::Jump)], 0));
}

#[test]
fn an_outage_is_believed_even_behind_a_wrong_date() {
    let mut bench = Bench::started();
    bench.send(&[900, 200, 0, 200, 200, 201]);
    assert_eq!((bench.passed, bench.rejected), (vec![6, 5, 7, 8, 9], vec![(4, Reason::Jump)]));
}

#[test]
fn a_first_record_needs_agreement_too() {
    let mut bench = Bench::new();
    bench.send(&[730, 0, 0, 0, 0]);
    assert_eq!((bench.passed, bench.rejected), (vec![1, 2, 3, 4], vec![(0, Reason::Jump)]));
}

#[test]
fn the_future_is_rejected_at_once_but_for_some_skew() {
    let mut bench = Bench::new();
    bench.send(&[TODAY; 4]);
    for minutes in [59, 61] {
        let time = Timestamp::from_seconds(on(TODAY).seconds() + minutes * 60);
        bench.offer(0, &Record::link("a", time, "b"));
    }
    assert_eq!((bench.passed.len(), bench.rejected), (5, vec![(5, Reason::Future)]));
}

#[test]
fn a_wrong_clock_does_not_vouch_for_itself() {
    let mut bench = Bench::started();
    for row in 0..250 {
        let time = Timestamp::from_seconds(on(730).seconds() + row / 50);
        bench.offer(0, &Record::link("wrong", time, row.to_string()));
    }
    bench.send(&[0; 3]);
    assert_eq!((bench.passed.len(), bench.rejected.len()), (3, 250));
}

#[test]
fn a_feed_with_one_source_still_moves_on_and_holds_a_bounded_number() {
    for seconds_apart in [0, 1] {
        let mut bench = Bench::started();
        for row in 0..1_001 {
            let time = Timestamp::from_seconds(on(50).seconds() + row * seconds_apart);
            bench.offer(0, &Record::link("hub", time, "b"));
        }
        assert_eq!(bench.passed.len(), 1_001);
    }
}

#[test]
fn large_records_are_held_in_bounded_memory() {
    let (mut guard, text) = (Bench::new().guard, vec![b' '; 1 << 20]);
    let most = (1..=20).map(|line| {
        let record = Record::link("hub", on(0), "b");
        let _ = guard.screen(
            (&record, &text, Origin::Line(line)),
            on(TODAY),
            &mut Vec::new(),
            &mut Effects::default(),
        );
        guard.held()
    });
    assert_eq!(most.max(), Some(9));
}

#[test]
fn the_end_rejects_only_a_lone_jump_past_the_window() {
    for (days, rejected) in [(&[8][..], 0), (&[9], 1), (&[200, 200], 0), (&[200, 900], 1)] {
        let mut bench = Bench::started();
        bench.send(days);
        bench.finish();
        assert_eq!((bench.passed.len(), bench.rejected.len()), (days.len() - rejected, rejected));
    }
    let mut bench = Bench::new();
    bench.send(&[5]);
    bench.finish();
    assert_eq!(bench.passed, [0]);
}

#[test]
fn a_stream_of_nothing_but_long_gaps_loses_nothing() {
    let mut bench = Bench::new();
    bench.send(&(0..100).map(|n| n * 40 + n % 7).collect::<Vec<_>>());
    bench.finish();
    assert_eq!(bench.passed, (0..100).collect::<Vec<_>>());
}

#[test]
fn other_partitions_and_feeds_have_no_vote() {
    let mut bench = Bench::started();
    bench.send(&[200]);
    for source in ["a", "b", "c", "d", "e"] {
        bench.offer(1, &Record::link(source, on(0), "x"));
        bench.offer(0, &Record { feed: Some("other".into()), ..Record::link(source, on(0), "x") });
    }
    assert_eq!((bench.passed.len(), bench.rejected.len(), bench.guard.held()), (10, 0, 1));
}

#[test]
fn a_thin_partition_is_released_when_its_feed_catches_up() {
    let mut bench = Bench::started();
    bench.send(&[20]);
    for (day, held) in [(18, 1), (19, 0)] {
        let mut verdicts = Vec::new();
        bench.guard.overtake(None, on(day), &mut verdicts);
        bench.note(verdicts);
        assert_eq!(bench.guard.held(), held);
    }
    assert_eq!(bench.passed, [4]);
}

#[test]
fn feeds_past_the_limit_are_refused_and_the_others_go_on() {
    let mut bench = Bench::new();
    for feed in ["a", "b", "c", "d", "a"] {
        bench.offer(0, &Record { feed: Some(feed.into()), ..Record::link("x", on(0), "y") });
    }
    assert_eq!(bench.rejected, [(3, Reason::OverLimit)]);
}

#[test]
fn every_record_gets_one_verdict_and_a_restored_guard_gives_the_same() {
    for seed in 0..40 {
        let mut rng = Pcg64::seed_from_u64(seed);
        let (mut unbroken, mut restored, mut day) = (Bench::new(), Bench::new(), 0);
        for _ in 0..300 {
            day += [0, 0, 0, 0, 0, 1, 1, 30][rng.random_range(0..8)];
            let error = if rng.random_bool(0.1) { rng.random_range(-500..500) } else { 0 };
            let mut record = Record::link(rng.random_range(0..9).to_string(), on(day + error), "b");
            record.feed = rng.random_bool(0.5).then(|| "named".into());
            let partition = rng.random_range(0..3);
            unbroken.offer(partition, &record);
            restored.offer(partition, &record);
            let saved = postcard::to_vec(&restored.guard).unwrap();
            restored.guard = postcard::from_bytes(&saved).unwrap();
        }
        unbroken.finish();
        restored.finish();
        assert_eq!((&unbroken.passed, &unbroken.rejected), (&restored.passed, &restored.rejected));
        let mut all = unbroken.passed;
        all.extend(unbroken.rejected.iter().map(|rejected| rejected.0));
        all.sort_unstable();
        assert_eq!(all, (0..300).collect::<Vec<_>>(), "seed {seed}");
    }
}
