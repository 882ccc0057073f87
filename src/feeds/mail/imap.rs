//! Follows IMAP folders: over TLS, read-only, woken by IDLE and resuming by UID.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use async_imap::imap_proto::{AttributeValue, Response, Status};
use async_imap::types::UnsolicitedResponse;
use futures::future::join_all;
use percent_encoding::percent_decode_str;
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_native_tls::{TlsConnector, TlsStream, native_tls};
use tokio_util::sync::CancellationToken;
use url::{Host, Url};

use super::Mailroom;
use super::headers::Headers;
use crate::config::feeds::Mail;
use crate::feeds::date;
use crate::feeds::key::Key;

type Session = async_imap::Session<TlsStream<TcpStream>>;

/// How long the server has for one answer.
const PATIENCE: Duration = Duration::from_secs(60);
/// How long one IDLE lasts. Renewing it finds a connection that died without a word.
const IDLE: Duration = Duration::from_secs(300);
/// How often a server with no IDLE is asked.
const POLL: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// Where a folder is: `imaps://USER@HOST[:PORT]/FOLDER`, or `imap://` for STARTTLS.
#[derive(Clone, Debug)]
pub struct Address {
    server: Server,
    folder: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Server {
    starttls: bool,
    user: String,
    host: String,
    port: u16,
}

impl Address {
    /// Reads a URL. An error never repeats it, since it may hold a password.
    pub fn parse(url: &str) -> anyhow::Result<Self> {
        const FORM: &str = "write a mailbox as imaps://USER@HOST/FOLDER";
        let url = Url::parse(url).context(FORM)?;
        ensure!(matches!(url.scheme(), "imap" | "imaps") && !url.username().is_empty(), FORM);
        ensure!(
            url.password().is_none(),
            "a password in the URL shows in the list of processes: put it in \
             EDDYLINE_IMAP_PASSWORD, or use --password-file"
        );
        ensure!(
            url.query().or(url.fragment()).is_none(),
            "in a folder's name, write `?` as %3F and `#` as %23"
        );
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let starttls = url.scheme() == "imap";
        let host = match url.host().context(FORM)? {
            Host::Ipv6(address) => address.to_string(),
            host => host.to_string().to_lowercase(),
        };
        let port = url.port().unwrap_or(if starttls { 143 } else { 993 });
        let folder = Some(url.path().trim_matches('/')).filter(|folder| !folder.is_empty());
        Ok(Self {
            server: Server { starttls, user: decode(url.username()), host, port },
            folder: decode(folder.unwrap_or("INBOX")),
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Server { user, host, port, .. } = &self.server;
        write!(f, "{user}@{host}:{port}/{}", self.folder)
    }
}

/// Some folders of one account.
pub struct Account {
    login: Login,
    folders: Vec<Folder>,
}

struct Login {
    password: String,
    tls: TlsConnector,
}

struct Folder {
    address: Address,
    session: Option<Session>,
    /// How long to wait after the next failure, and when the wait after the last one ends.
    pause: Duration,
    resume: Instant,
}

/// A folder's UIDVALIDITY, and the highest UID that has been read under it.
type Cursor = (u32, u32);

impl Account {
    /// Reads the password and the certificates. It does not connect yet.
    pub fn new(addresses: Vec<Address>, settings: &Mail) -> anyhow::Result<Self> {
        ensure!(
            addresses.windows(2).all(|pair| pair[0].server == pair[1].server),
            "the mailboxes of one command share a password, so they must be in one account"
        );
        let mut tls = native_tls::TlsConnector::builder();
        if let Some(path) = &settings.ca_file {
            let context = || format!("cannot read PEM certificates in {}", path.display());
            let pem = std::fs::read(path).with_context(context)?;
            let roots = native_tls::Certificate::stack_from_pem(&pem).ok();
            for root in roots.filter(|roots| !roots.is_empty()).with_context(context)? {
                tls.add_root_certificate(root);
            }
        }
        let password = settings.password.read().context("IMAP needs a password")?;
        let folder = |address| Folder {
            address,
            session: None,
            pause: Duration::ZERO,
            resume: Instant::now(),
        };
        Ok(Self {
            login: Login { password, tls: tls.build()?.into() },
            folders: addresses.into_iter().map(folder).collect(),
        })
    }

    /// Sends the folders' new mail with whatever `room` holds; then, unless `once`, more as it comes.
    ///
    /// A failure in the first round is an error, as it is mostly a wrong setting, and as the others'
    /// mail would make that folder's late. Later ones are waited out.
    pub async fn follow(mut self, room: &mut Mailroom<'_, '_>, once: bool) -> anyhow::Result<()> {
        let mut first = true;
        loop {
            let mut cursors = Vec::new();
            for folder in self.folders.iter_mut().filter(|folder| folder.resume <= Instant::now()) {
                let key = Key::of(["imap", &folder.address.to_string()]);
                let cursor =
                    room.outlet.ledger.note(key).and_then(|n| serde_json::from_str(n).ok());
                match folder.fetch(&self.login, cursor, room).await {
                    Ok(cursor) => cursors.push((key, serde_json::to_string(&cursor)?)),
                    Err(error) if first => return Err(error.context(folder.address.to_string())),
                    Err(error) => folder.fail(&error),
                }
            }
            room.send()?;
            cursors.iter().for_each(|(key, cursor)| room.outlet.ledger.set_note(*key, cursor));
            room.outlet.end_round()?;
            if once {
                for mut session in self.folders.into_iter().filter_map(|folder| folder.session) {
                    // All is sent and remembered, so a goodbye that fails costs nothing.
                    let _ = timeout(PATIENCE, session.logout()).await;
                }
                return Ok(());
            }
            if std::mem::take(&mut first) {
                tracing::info!("waiting for new mail");
            }
            let woken = CancellationToken::new();
            join_all(self.folders.iter_mut().map(|folder| folder.wait(&woken))).await;
        }
    }
}

async fn answer<T, E: Into<anyhow::Error>>(
    request: impl Future<Output = Result<T, E>>,
) -> anyhow::Result<T> {
    timeout(PATIENCE, request).await.context("the server does not answer")?.map_err(Into::into)
}

impl Login {
    async fn connect(&self, server: &Server) -> anyhow::Result<Session> {
        let tcp = TcpStream::connect((server.host.as_str(), server.port)).await;
        let mut tcp = tcp.context("cannot connect")?;
        if server.starttls {
            let mut client = async_imap::Client::new(tcp);
            client.read_response().await?;
            let upgrade = client.run_command_and_check_ok("STARTTLS", None).await;
            upgrade.context("the server refuses STARTTLS, and a password is never sent without")?;
            tcp = client.into_inner();
        }
        let stream = self.tls.connect(&server.host, tcp).await.context(
            "TLS failed (a private certificate needs --ca-file, and a STARTTLS port needs imap://)",
        )?;
        let mut client = async_imap::Client::new(stream);
        if !server.starttls {
            client.read_response().await?;
        }
        client.login(&server.user, &self.password).await.map_err(|(error, _)| {
            anyhow!("cannot log in: {}", error.to_string().replace(&self.password, "***"))
        })
    }
}

impl Folder {
    /// Adds the mail past `cursor` to the round, and returns the cursor that follows it.
    async fn fetch(
        &mut self,
        login: &Login,
        cursor: Option<Cursor>,
        room: &mut Mailroom<'_, '_>,
    ) -> anyhow::Result<Cursor> {
        let session = match &mut self.session {
            Some(session) => session,
            none => none.insert(answer(login.connect(&self.address.server)).await?),
        };
        let folder = answer(session.examine(modified_utf7(&self.address.folder))).await;
        let folder = folder.context("cannot open the folder")?;
        let validity = folder.uid_validity.context("the server gave no UIDVALIDITY")?;
        // Under another UIDVALIDITY the old UIDs mean nothing. Message ids then tell what is new.
        let known = cursor.filter(|cursor| cursor.0 == validity).map_or(0, |cursor| cursor.1);
        let mut last = known;
        // What arrives from here on is either fetched now or wakes the next wait.
        while session.unsolicited_responses.try_recv().is_ok() {}
        let next = known.saturating_add(1);
        if folder.exists > 0 && folder.uid_next.is_none_or(|end| end > next) {
            // The library's own `uid_fetch` ends quietly when the server gives up half way.
            let command = format!("UID FETCH {next}:* (UID INTERNALDATE BODY.PEEK[HEADER])");
            answer(session.run_command(command)).await?;
            loop {
                match answer(session.read_response()).await?.context("the server hung up")?.parsed()
                {
                    Response::Fetch(_, attributes) => last = last.max(add(attributes, known, room)),
                    Response::Done { status: Status::Ok, .. } => break,
                    Response::Done { outcome, .. } => {
                        bail!("the server gave up: {:?}", outcome.information)
                    }
                    _ => {}
                }
            }
        }
        self.pause = Duration::ZERO;
        Ok((validity, last))
    }

    fn fail(&mut self, error: &anyhow::Error) {
        self.session = None;
        self.pause = (self.pause * 2).clamp(Duration::from_secs(1), LONGEST_PAUSE);
        self.resume = Instant::now() + self.pause;
        tracing::warn!("{}: {error:#}; trying again in {:?}", self.address, self.pause);
    }

    /// Returns when this folder or another, which then cancels `woken`, is worth fetching.
    async fn wait(&mut self, woken: &CancellationToken) {
        match self.session.take() {
            Some(session) => match idle(session, woken).await {
                Ok(session) => self.session = Some(session),
                Err(error) => self.fail(&error),
            },
            None => drop(woken.run_until_cancelled(sleep_until(self.resume)).await),
        }
        woken.cancel();
    }
}

/// Adds one fetched mail to the round if its UID is above `known`, and returns that UID.
fn add(attributes: &[AttributeValue<'_>], known: u32, room: &mut Mailroom<'_, '_>) -> u32 {
    let (mut uid, mut arrived, mut headers) = (0, None, None);
    for attribute in attributes {
        match attribute {
            AttributeValue::Uid(number) => uid = *number,
            AttributeValue::InternalDate(text) => arrived = Some(text),
            AttributeValue::BodySection { data, .. } => headers = data.as_deref(),
            _ => {}
        }
    }
    // A range that ends in `*` always holds the newest mail, and changed flags come unasked.
    let Some(headers) = headers.filter(|_| uid > known) else { return known };
    room.add(&Headers::parse(headers), &|| date::parse(arrived?));
    uid
}

async fn idle(mut session: Session, woken: &CancellationToken) -> anyhow::Result<Session> {
    if !answer(session.capabilities()).await?.has_str("IDLE") {
        woken.run_until_cancelled(sleep(POLL)).await;
        return Ok(session);
    }
    let news = session.unsolicited_responses.clone();
    let mut idle = session.idle();
    answer(idle.init()).await?;
    let mut news = std::iter::from_fn(|| news.try_recv().ok());
    if !news.any(|news| matches!(news, UnsolicitedResponse::Exists(_))) {
        let (change, _interrupt) = idle.wait();
        if let Some(Ok(change)) = woken.run_until_cancelled(timeout(IDLE, change)).await {
            change?;
        }
    }
    answer(idle.done()).await
}

/// A folder's name as IMAP spells it (RFC 3501, 5.1.3).
fn modified_utf7(name: &str) -> String {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+,";
    let plain = |unit: &u16| (0x20..0x7f).contains(unit);
    let units: Vec<_> = name.encode_utf16().collect();
    let spell = |run: &[u16]| {
        if plain(&run[0]) {
            return String::from_utf16_lossy(run).replace('&', "&-");
        }
        let bit =
            |at: usize| run.get(at / 16).map_or(0, |unit| usize::from(unit >> (15 - at % 16) & 1));
        let digit =
            |at: usize| char::from(DIGITS[(at..at + 6).fold(0, |sum, at| sum * 2 + bit(at))]);
        format!("&{}-", (0..run.len() * 16).step_by(6).map(digit).collect::<String>())
    };
    units.chunk_by(|a, b| plain(a) == plain(b)).map(spell).collect()
}
