//! Lists, a page at a time.

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 1_000;

/// A part of a list.
#[derive(Serialize)]
pub(super) struct Page<T> {
    total: usize,
    /// The offset of the next part, if there is one.
    next: Option<usize>,
    items: Vec<T>,
}

impl<T> Page<T> {
    /// A part of `all` in the order of `key`, in linear time. It holds only the items
    /// that may yet come before the page's end.
    pub fn new<K: Ord>(
        offset: usize,
        limit: Option<usize>,
        all: impl Iterator<Item = T>,
        key: impl Fn(&T) -> K,
    ) -> Self {
        let limit = limit.unwrap_or(DEFAULT_LIMIT).clamp(1, MAX_LIMIT);
        let end = offset.saturating_add(limit);
        let (mut total, mut kept, mut bar) = (0, Vec::new(), None);
        let trim = |kept: &mut Vec<T>| {
            let first_out = key(kept.select_nth_unstable_by_key(end, &key).1);
            kept.truncate(end);
            first_out
        };
        all.for_each(|item| {
            total += 1;
            if bar.as_ref().is_none_or(|bar| key(&item) < *bar) {
                kept.push(item);
                if kept.len() / 2 > end {
                    bar = Some(trim(&mut kept));
                }
            }
        });
        if kept.len() > end {
            trim(&mut kept);
        }
        if offset < kept.len() {
            kept.select_nth_unstable_by_key(offset, &key);
        }
        let mut items = kept.split_off(offset.min(kept.len()));
        items.sort_unstable_by_key(&key);
        Self { total, next: (end < total).then_some(end), items }
    }

    /// The answer, with each item as `show` gives it.
    pub fn answer<'a, U: Serialize>(&'a self, show: impl Fn(&'a T) -> U) -> Response {
        let items = self.items.iter().map(show).collect();
        Json(Page { total: self.total, next: self.next, items }).into_response()
    }
}
