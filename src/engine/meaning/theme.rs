//! Chooses the channels and words that set a community apart, and makes a label of them.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::reading::{Reading, Usage, Vocabulary, digest};
use super::words::length;
use crate::model::{Name, Theme};

/// How many channels and words a theme has.
const CHANNELS: usize = 3;
const WORDS: usize = 5;
/// What holds a place keeps it until a rival scores this many times as much, and stays on at this
/// many times less than it took to enter. Sampling alone seldom moves a score so far.
const TENURE: f64 = 2.0;
/// A channel is in the theme with this share of the posts, or as the busiest,
const CHANNEL_SHARE: f64 = 0.1;
/// and in the label with this share.
const LABEL_SHARE: f64 = 0.3;
/// A word that no other community has is expected in this share of titles, which is about the least
/// that a vocabulary shows.
const RARE: f64 = 0.005;
/// Any other is expected this many times as often as elsewhere, since habits of speech differ too.
const CONTRAST: f64 = 1.5;
/// A word tells if it beats that by this log-likelihood ratio: twice in some 30 titles, or three times in 100.
const EVIDENCE: f64 = 3.0;
/// Words of grammar are short, in any language,
const GRAMMAR_LENGTH: usize = 5;
/// and end fewer than one in this many of their titles. A noun ends about one in four.
const GRAMMAR_CLOSES: u32 = 10;
/// Those looks weigh as much as this many of the others' titles: the smallest community's.
const GRAMMAR_THREADS: f64 = 30.0;
/// With so many threads, one writer's word is a habit and no topic.
const SHARED_FROM: u32 = 12;

/// The sum of all communities' vocabularies.
#[derive(Debug, Default, PartialEq)]
pub struct Background {
    words: HashMap<u32, u32>,
    threads: u32,
}

impl Background {
    pub fn add(&mut self, vocabulary: &Vocabulary) {
        self.threads = self.threads.wrapping_add(vocabulary.threads);
        for &(word, threads) in &vocabulary.words {
            let sum = self.words.entry(word).or_default();
            *sum = sum.wrapping_add(threads);
        }
    }

    pub fn remove(&mut self, vocabulary: &Vocabulary) {
        self.threads = self.threads.wrapping_sub(vocabulary.threads);
        for &(word, threads) in &vocabulary.words {
            if let Entry::Occupied(mut sum) = self.words.entry(word) {
                *sum.get_mut() = sum.get().wrapping_sub(threads);
                if *sum.get() == 0 {
                    sum.remove();
                }
            }
        }
    }

    /// How surprising a word is in a reading, which this includes. Where there are few others to
    /// compare with, a word that looks like grammar is taken to be as common among them.
    fn surprise(&self, word: &str, usage: &Usage, reading: &Reading) -> f64 {
        let (seen, titles) = (f64::from(usage.threads), f64::from(reading.threads));
        let all = self.words.get(&digest(word)).copied().unwrap_or(0);
        let elsewhere = f64::from(all.saturating_sub(usage.threads));
        let others = f64::from(self.threads.saturating_sub(reading.threads));
        let is_grammar =
            length(word) <= GRAMMAR_LENGTH && usage.closes * GRAMMAR_CLOSES < usage.threads;
        let imagined = if is_grammar { GRAMMAR_THREADS } else { 0.0 };
        let rate = (elsewhere + imagined * seen / titles) / (others + imagined).max(1.0);
        let expected = titles * (RARE + CONTRAST * rate);
        let is_topic = usage.is_shared || reading.threads < SHARED_FROM;
        if is_topic && seen > expected {
            seen * libm::log(seen / expected) - (seen - expected)
        } else {
            0.0
        }
    }
}

/// A theme, and how many of its channels are in the label.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choice {
    pub theme: Theme,
    pub named: usize,
}

impl Choice {
    /// What follows this choice, given a new reading.
    pub fn next(&self, reading: &Reading, background: &Background) -> Self {
        let posts: u32 = reading.channels.iter().map(|(_, posts)| posts).sum();
        let shares: Vec<_> =
            reading.channels.iter().map(|(of, n)| (of, f64::from(*n) / f64::from(posts))).collect();
        let least = shares.first().map_or(0.0, |busiest| busiest.1.min(CHANNEL_SHARE));
        let channels = rank(shares, &self.theme.channels, (CHANNELS, least), |a, b| a == b);
        let was_named =
            |channel| self.theme.channels.iter().take(self.named).any(|of| of == channel);
        let is_named = |&&(channel, share): &&_| tenured(share, was_named(channel)) >= LABEL_SHARE;
        let named = channels.iter().take(2).take_while(is_named).count();

        // `io-uring (io_uring, …)` would say one thing twice.
        let in_label =
            channels[..named].iter().map(|(of, _)| of.to_lowercase()).collect::<Vec<_>>();
        let is_said = |word: &str| {
            let said = in_label.iter().flat_map(|channel| pieces(channel));
            pieces(word).all(|piece| said.clone().any(|of| are_akin(of, piece)))
        };
        let words =
            reading.words.iter().map(|(word, of)| (word, background.surprise(word, of, reading)));
        let words = words.filter(|(word, score)| *score > 0.0 && !is_said(word));
        let words = rank(words.collect(), &self.theme.words, (WORDS, EVIDENCE), are_akin);
        let [channels, words] =
            [channels, words].map(|of| of.into_iter().map(|of| of.0.clone()).collect());
        Self { theme: Theme { channels, words }, named }
    }

    /// Its channels with two words, as in `r-sig-geo (raster, projection)`, or else three words.
    pub fn label(&self) -> Option<String> {
        let Theme { channels, words } = &self.theme;
        let first = |all: &[Name], count: usize, between| all[..count.min(all.len())].join(between);
        match (self.named, words.len()) {
            (0, 0) => (!channels.is_empty()).then(|| first(channels, 2, " + ")),
            (0, _) => Some(first(words, 3, " / ")),
            (named, 0) => Some(first(channels, named, " + ")),
            (named, _) => {
                Some(format!("{} ({})", first(channels, named, " + "), first(words, 2, ", ")))
            }
        }
    }
}

fn pieces(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split(|c: char| !c.is_alphanumeric())
}

fn tenured(score: f64, holds_place: bool) -> f64 {
    if holds_place { TENURE * score } else { score }
}

/// Fills so many places with the best of the `scored` that reach `least`, no two of them `alike`.
/// Each place favours those that `held` it or a better one.
fn rank<'n>(
    mut scored: Vec<(&'n Name, f64)>,
    held: &[Name],
    (places, least): (usize, f64),
    alike: impl Fn(&str, &str) -> bool,
) -> Vec<(&'n Name, f64)> {
    scored.retain(|&(name, score)| tenured(score, held.contains(name)) >= least);
    let mut ranked = Vec::new();
    for place in 1..=places {
        let holders = &held[..place.min(held.len())];
        let claim = |&(name, score): &(&Name, f64)| tenured(score, holders.contains(name));
        let Some(&best) = scored.iter().min_by(|a, b| claim(b).total_cmp(&claim(a))) else { break };
        scored.retain(|(name, _)| !alike(name, best.0));
        ranked.push(best);
    }
    ranked
}

/// Whether two words are one, but for an ending of up to two letters on a stem of four or more.
fn are_akin(a: &str, b: &str) -> bool {
    let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    a == b
        || long.strip_prefix(short).is_some_and(|ending| length(short) >= 4 && length(ending) <= 2)
}
