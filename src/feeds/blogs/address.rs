//! One spelling for the many URLs of a page.

use std::sync::Arc;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use smallvec::SmallVec;
use url::Url;

/// What stays escaped in a path, besides all that is not ASCII.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'%').add(b'?').add(b'\\');

const INDEXES: [&str; 3] = ["/index.html", "/index.htm", "/index.php"];

/// Parameters that tell where a reader came from, or which visit this is, and not which page.
#[rustfmt::skip]
const TRACKERS: [&str; 15] = [
    "fbclid", "gclid", "msclkid", "igshid", "mc_cid", "mc_eid", "ref", "ref_src", "source", "rss",
    "phpsessid", "jsessionid", "sessionid", "session", "triedredirect",
];

/// The longest URL, and the longest that others are read from: each short link would copy it.
const MAX_URL: usize = 8_192;
const MAX_BASE: usize = 1_024;

/// The most parts of a path that a blog's home may have.
const HOME_DEPTH: usize = 8;

/// The web address that `written` gives, read from the page at `base`.
pub fn resolve(written: &str, base: Option<&Url>) -> Option<Url> {
    let base = base.filter(|base| base.as_str().len() <= MAX_BASE);
    let url = Url::options().base_url(base).parse(written).ok()?;
    (matches!(url.scheme(), "http" | "https") && url.as_str().len() <= MAX_URL).then_some(url)
}

/// The `xml:base`s around some part of a feed, as written. Each is read from the one outside it.
#[derive(Clone, Debug, Default)]
pub struct Bases(SmallVec<Arc<str>, 1>);

impl Bases {
    /// Those inside an element that has this `xml:base`, if any.
    pub fn within(&self, base: Option<String>) -> Self {
        Self(self.0.iter().cloned().chain(base.map(Arc::from)).collect())
    }

    /// The base that they add up to in the document at `location`, if there are any.
    pub fn resolve(&self, location: Option<&Url>) -> Option<Url> {
        self.0.iter().fold(None, |outer, base| resolve(base, outer.as_ref().or(location)).or(outer))
    }
}

/// A URL as a feed writes it, so it may be relative or no URL at all.
#[derive(Debug)]
pub struct Reference {
    pub written: String,
    pub bases: Bases,
}

impl Reference {
    /// The web address that it gives in the document at `location`.
    pub fn resolve(&self, location: Option<&Url>) -> Option<Url> {
        resolve(&self.written, self.bases.resolve(location).as_ref().or(location))
    }
}

impl From<String> for Reference {
    fn from(written: String) -> Self {
        Self { written, bases: Bases::default() }
    }
}

/// A page's address with no scheme, user, `www.`, index file, final slash, trackers or fragment.
pub fn normalise(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    let mut address = host.strip_prefix("www.").unwrap_or(host).to_owned();
    address.extend(url.port().map(|port| format!(":{port}")));
    let path = url.path().split(";jsessionid=").next().unwrap_or_default();
    let path = INDEXES.iter().find_map(|index| path.strip_suffix(index)).unwrap_or(path);
    let path: Vec<u8> = percent_decode_str(path.trim_end_matches('/')).collect();
    address.extend(percent_encode(&path, ESCAPED));
    let kept = |pair: &&str| {
        let name = pair.split('=').next().unwrap_or_default().to_ascii_lowercase();
        !(name.is_empty() || name.starts_with("utm_") || TRACKERS.contains(&name.as_str()))
    };
    let mut query: Vec<_> = url.query().unwrap_or_default().split('&').filter(kept).collect();
    query.sort_unstable();
    if !query.is_empty() {
        address.extend(["?", &query.join("&")]);
    }
    address
}

/// A URL that is safe to pass on. A relative link inherits the login in its feed's URL, and a
/// members' feed may put a token in each query. A number there only tells posts apart.
pub fn public(mut url: Url) -> Url {
    /// Longer numbers could be tokens.
    const MOST_DIGITS: usize = 9;
    let is_number = |pair: &&str| {
        let value = pair.split_once('=').map_or(*pair, |(_, value)| value);
        (1..=MOST_DIGITS).contains(&value.len()) && value.bytes().all(|byte| byte.is_ascii_digit())
    };
    let query =
        url.query().unwrap_or_default().split('&').filter(is_number).collect::<Vec<_>>().join("&");
    let path = url.path().split(";jsessionid=").next().unwrap_or_default().to_owned();
    _ = (url.set_username(""), url.set_password(None));
    url.set_path(&path);
    url.set_query(Some(&*query).filter(|query| !query.is_empty()));
    url
}

/// The address with its fragment, if it has one: some blogs keep a day's posts on one page.
pub fn anchored(url: &Url) -> Option<String> {
    url.fragment().map(|fragment| format!("{}#{fragment}", normalise(url)))
}

/// A normal address and those above it, up to its host, nearest first.
pub fn ancestors(address: &str) -> impl Iterator<Item = &str> {
    let cuts: Vec<_> = address.match_indices(['/', '?']).take(HOME_DEPTH + 1).collect();
    [address].into_iter().chain(cuts.into_iter().rev().map(|(at, _)| &address[..at]))
}

/// The host, with its port, of a normal address.
pub fn host(address: &str) -> &str {
    address.split(['/', '?']).next().unwrap_or(address)
}

/// Whether a normal address lies below `home`.
pub fn is_under(address: &str, home: &str) -> bool {
    address.strip_prefix(home).is_some_and(|rest| rest.starts_with(['/', '?', '&']))
}
