//! What archives, list servers and robots are known to do to names and addresses.
//!
//! These tables are all that is particular to any of them. Patterns are regular expressions, and
//! the addresses that they meet are in lower case.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

/// Shapes of one entry of an address field. The first in which `address` can be read is right.
pub static FORMS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    compile([
        // `Ana <ana@x.org>`, from which Pipermail may have cut a quote and a bracket.
        r#"^((?:"[^"]*"|[^<])*)<(?<address>[^<>(]+)"#,
        // `ana@x.org (Ana)`
        r"^(?<address>[^(]+) \((.*)\)$",
        // `Ana (ana@x.org)`
        r"^([^(]*) \((?<address>[^ ]+@[^ ]+)\)$",
        // `ana@x.org, bo@x.org`, of which the first wrote it, and `ana@x.org`.
        r"^(?<address>[^,]+)()(?:,|$)",
        // `Ana ana@x.org`
        r"^(.*) (?<address>[^ ]+(?:@| at )[^ ]+)$",
    ])
});

/// Ways to write an address, each with the way back. They apply in order.
pub static DISGUISES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    rewrites([
        (r"^mailto:", ""),
        (r#"^"([a-z0-9._+-]+)"@"#, "$1@"),
        (r"(@.*[a-z])\.$", "$1"),
        // By hand, against harvesters.
        (r" dot | ?[(\[]dot[)\]] ?", "."),
        (r"^([^ @]+)(?: at | @ |_at_)([^ @]+)$", "$1@$2"),
        // Mailman 2 translates ` at ` into the list's language and charset: `en`, `на`, `在`.
        (r"^([!-?A-~]+) (?:[a-z]+|a bildua|[a-z]*[^ -~]+[a-z]*) ([a-z0-9.-]+\.[a-z]+)$", "$1@$2"),
        (r"^([!-?A-~]+)(?: at|[^ -~]+| ?[(\[]at?[)\]] ?)([a-z0-9.-]+\.[a-z]+)$", "$1@$2"),
        // ezmlm and others, to get a member's mail past DMARC.
        (r"(@.+\.(?:com|org|net|edu|gov|[a-z]{2}))\.(?:invalid|dmarc\.fail)$", "$1"),
        // The Sender Rewriting Scheme, after one forwarder or two.
        (r"^srs[01][=+-].*=([^=]+)=([^=]+)@[^@]+$", "$2@$1"),
        // Google, for an account whose address was taken over by its domain.
        (r"^(.+)%(.+)@gtempaccount\.com$", "$1@$2"),
        // Bounce Address Tag Validation, with the tag last or first.
        (r"^prvs=([^=]*[g-z][^=]*)=[0-9][0-9a-f]{7,9}@", "$1@"),
        (r"^(?:prvs|msprvs1|btv1)=+[^=]+=+(.+)$", "$1"),
        // The IETF.
        (r"^(.+)=40([^=@]+\.[a-z]+)@[^@]+$", "$1@$2"),
        // groups.io.
        (r"^([^=]+)=([^=@]+\.[a-z]+)@[^@]+$", "$1@$2"),
    ])
});

/// Parts of an address that do not change which mailbox it reaches.
pub static ORNAMENTS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    rewrites([
        (r"^([^+]+)\+[^@]*@", "$1@"),
        (r"@googlemail\.com$", "@gmail.com"),
        (r"^([^.@]*)\.?([^.@]*)\.?([^.@]*)\.([^.@]*@gmail\.com)$", "$1$2$3$4"),
    ])
});

/// A way to hide an address that cannot be undone.
#[derive(Debug)]
pub struct Scramble {
    /// What stands for the `@`.
    pub at: &'static str,
    /// Each sign, with the characters that it may stand for.
    pub signs: &'static [(char, &'static str)],
}

/// Those of the R lists at ETH Zurich. The first two hide addresses, and the others, names that
/// are addresses.
pub const SCRAMBLES: [Scramble; 4] = [
    Scramble { at: " @ending from ", signs: &[('@', "as.")] },
    Scramble { at: " @end|ng |rom ", signs: &[('@', "as."), ('|', "ilf")] },
    Scramble { at: " m@ili@g off ", signs: &[('@', "an.")] },
    Scramble { at: " m@iii@g oii ", signs: &[('@', "an."), ('i', "ilf")] },
];

/// The characters that any of [`SCRAMBLES`] confuses.
pub const CONFUSED: [&str; 2] = ["@asn.", "i|lf"];

/// What a list adds to its member's name, in the languages of Mailman and Sympa.
pub static VIA: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r" ?\((?:[^()]* )?(?:via|über die|attraverso la|a través de) .*| (?:via|vía|przez|tra|über|через) .*",
    )
});

/// How Sympa and Outlook name the member after the list.
pub static ON_BEHALF: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"[ (](?:[oO]n [bB]ehalf [oO]f|im Namen von|en nombre de|de la part de|per conto di|namens) ([^)]+)",
    )
});

/// An address inside a name.
pub static QUOTED_ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| regex(r"[A-Za-z0-9._+=-]+(?:@| at )[A-Za-z0-9.-]+\.[A-Za-z]+"));

/// Fields in which a list keeps the author that it took out of From, the surest first.
pub const AUTHOR_FIELDS: [&str; 4] =
    ["x-original-from", "x-original-sender", "reply-to", "x-mailfrom"];

/// What list software adds to a list's name, for the addresses that run it.
pub static LIST_SERVICE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^(?:owner-)?([^+]+?)(?:-(?:request|bounces|owner|admin|join|leave|subscribe|unsubscribe|help))?(?:\+[^@]*)?(@.+)$",
    )
});

/// What the look of an address says of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    /// It is made for one mail.
    Disposable,
    /// A list sends from it for all of its members.
    Relay,
    /// No person is behind it.
    Robot,
    /// It is on a host of lists.
    ListHost,
    /// Version control sends from it, under each committer's name or login.
    Commits,
    /// It names a job, which a program or a person may do.
    Job,
    /// Its provider serves people, and not lists or relays.
    Private,
}

/// The first that matches counts.
#[rustfmt::skip]
const LOOKS: [(Look, &str); 13] = [
    (Look::Relay, r"^dmarc[-_.]?no-?reply|-dmarc-request@|-noreply@yahoogroups\."),
    // An archive has cut the host short, so it may be any `john@`.
    (Look::Relay, r"@.*(?:\.\.\.|…)$"),
    (Look::Robot, r"^(?:[^@]*[-_.])?(?:no[-_.]?reply|do[-_.]?not[-_.]?reply)(?:[-_.+][^@]*)?@"),
    (Look::Robot, r"^(?:ne[-_.]?pas[-_.]?repondre|nicht[-_.]?antworten|n(?:a?o|on)[-_.]?r[ei]spond(?:a|er|ere))@"),
    (Look::Robot, r"^owner@bugs\."),
    (Look::Robot, r"^(?:mailer-daemon|mailman-owner|notifications|syzbot|buildbot|dependabot|bugzilla-daemon)[+@]"),
    (Look::Robot, r"^(?:[^@.]*[-_])?(?:bot|robot)[0-9]*[-_+@]"),
    (Look::Disposable, r"^[^@]*(?:bounces?[-+_]|[0-9a-f]{20})"),
    (Look::ListHost, r"@(?:.*\.)?(?:lists|listserv|mailman|vger|bugs)\.|@(?:.*\.)?(?:googlegroups\.com|groups\.io|freelists\.org|yahoogroups\.com)$"),
    (Look::Commits, r"^(?:git|svn|cvs|hg|commits?)@"),
    (Look::Job, r"^(?:postmaster|mailman|majordomo|listserv|sympa|gitlab|jenkins|hudson|ci|builds?|cron|nagios)[+@]"),
    (Look::Job, r"^(?:[^@]*[-_.])?(?:trac|jira|bugzilla|redmine|roundup|mantis|tracker|buildd)[-_+@]"),
    (Look::Private, r"@(?:gmail|googlemail|hotmail|outlook|yahoo|icloud|gmx|qq|163|protonmail)\.[a-z.]+$"),
];

/// The look of an address, if it has any. A scrambled one has none.
pub fn look(address: &str) -> Option<Look> {
    static PATTERNS: LazyLock<RegexSet> =
        LazyLock::new(|| RegexSet::new(LOOKS.map(|look| look.1)).expect("the rules are sound"));
    let has_one = !address.contains(' ') && PATTERNS.is_match(address);
    has_one.then(|| Some(LOOKS[PATTERNS.matches(address).iter().next()?].0))?
}

/// How programs end their names. `Bot` alone is a surname too.
pub const ROBOT_ENDINGS: [&str; 6] = [" robot", "-bot", "[bot]", "(bot)", "(jira)", " daemon"];

/// Words that show a name to be no person's.
#[rustfmt::skip]
pub const IMPERSONAL: [&str; 40] = [
    "admin", "administrator", "all", "announce", "bugs", "build", "ci", "committee", "community",
    "delivery", "department", "devel", "developers", "development", "discuss", "discussion", "everyone", "group",
    "help", "list", "lists", "mail", "mailing", "maintainer", "maintainers", "members", "ml", "office",
    "postmaster", "project", "server", "service", "staff", "support", "system", "team", "trac",
    "tracker", "user", "users",
];

/// Words that lists have in their addresses.
#[rustfmt::skip]
pub const LIST_WORDS: [&str; 12] = [
    "all", "announce", "bugs", "dev", "devel", "developers", "discuss", "list", "members", "staff",
    "team", "users",
];

/// Words that are no part of a name.
pub const TITLES: [&str; 8] = ["dr", "jr", "mr", "mrs", "ms", "phd", "prof", "professor"];

/// How mail programs start the subject of an answer.
pub const REPLY_MARKS: [&str; 8] = ["re:", "aw:", "sv:", "vs:", "r:", "res:", "odp:", "antw:"];

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the rules are sound")
}

fn compile<const N: usize>(patterns: [&str; N]) -> Vec<Regex> {
    patterns.map(regex).into()
}

fn rewrites<const N: usize>(rules: [(&str, &'static str); N]) -> Vec<(Regex, &'static str)> {
    rules.map(|(pattern, replacement)| (regex(pattern), replacement)).into()
}
