//! Headless Chromium or Firefox, driven as a reader would use it.

use std::net::TcpStream;
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, MutexGuard};

use fantoccini::actions::{InputSource, KeyAction, KeyActions, MouseActions, PointerAction};
use fantoccini::wd::PrintConfiguration;
use fantoccini::{Client, ClientBuilder, Locator};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;
use url::Url;

use crate::support::{Process, command, free_port, tool, wait_for, wait_until};

pub struct Browser {
    client: Client,
    runtime: Runtime,
    downloads: TempDir,
    _driver: Process,
    _turn: MutexGuard<'static, ()>,
}

impl Browser {
    /// Starts Chromium.
    pub fn start() -> Self {
        Self::drive(command(tool("chromedriver")), |downloads| {
            json!({ "goog:chromeOptions": {
                // Chromium's sandbox does not start as root, which is how containers run tests.
                "args": ["--headless", "--no-sandbox", "--no-proxy-server",
                         "--disable-dev-shm-usage", "--disable-background-networking",
                         "--window-size=1400,1000"],
                "prefs": { "download.default_directory": downloads },
            }})
        })
    }

    pub fn firefox() -> Self {
        let mut driver = command(tool("geckodriver"));
        driver.arg("--websocket-port=0");
        Self::drive(driver, |_| {
            json!({ "moz:firefoxOptions": {
                "binary": tool("firefox-esr"),
                "args": ["--headless", "--width=1400", "--height=1000"],
                "prefs": { "network.proxy.type": 0 },
            }})
        })
    }

    /// Tests take turns, since each browser is many processes.
    fn drive(mut driver: Command, capabilities: impl FnOnce(&Path) -> Value) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let port = free_port();
        let driver = Process::start(driver.arg(format!("--port={port}")));
        wait_until("the browser's driver", || TcpStream::connect(("127.0.0.1", port)).is_ok());

        let downloads = TempDir::new().unwrap();
        let mut builder = ClientBuilder::native();
        builder.capabilities(serde_json::from_value(capabilities(downloads.path())).unwrap());
        let runtime = Runtime::new().unwrap();
        let client =
            runtime.block_on(builder.connect(&format!("http://127.0.0.1:{port}"))).unwrap();
        Self { client, runtime, downloads, _driver: driver, _turn: turn }
    }

    pub fn open(&self, url: impl AsRef<str>) {
        self.runtime.block_on(self.client.goto(url.as_ref())).unwrap();
    }

    pub fn open_file(&self, path: &Path) {
        self.open(Url::from_file_path(path).unwrap());
    }

    pub fn url(&self) -> String {
        self.runtime.block_on(self.client.current_url()).unwrap().into()
    }

    pub fn back(&self) {
        self.runtime.block_on(self.client.back()).unwrap();
    }

    pub fn reload(&self) {
        self.runtime.block_on(self.client.refresh()).unwrap();
    }

    /// Prints the page, and gives the text that lies on the paper.
    pub fn print(&self) -> String {
        let pdf = self.runtime.block_on(self.client.print(PrintConfiguration::default())).unwrap();
        let path = self.downloads.path().join("printed.pdf");
        std::fs::write(&path, pdf).unwrap();
        let text = command(tool("pdftotext")).arg("-layout").arg(path).arg("-").output().unwrap();
        String::from_utf8(text.stdout).unwrap()
    }

    /// The left, top, right and bottom of each element that matches.
    pub fn boxes(&self, selector: &str) -> Vec<[f64; 4]> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let edges =
            "map(e => e.getBoundingClientRect()).map(b => [b.left, b.top, b.right, b.bottom])";
        serde_json::from_value(self.evaluate(&format!("{all}.{edges}"))).unwrap()
    }

    /// Drags the mouse from one `x` to another.
    pub fn drag(&self, [from, to]: [f64; 2], y: f64) {
        let go = |x: f64| PointerAction::MoveTo { duration: None, x: x.round(), y: y.round() };
        let (down, up) = (PointerAction::Down { button: 0 }, PointerAction::Up { button: 0 });
        let moves = [go(from), down, go(from.midpoint(to)), go(to), up];
        let all = moves.into_iter().fold(MouseActions::new("mouse".into()), InputSource::then);
        self.runtime.block_on(self.client.perform_actions(all)).unwrap();
    }

    pub fn resize(&self, width: u32) {
        self.runtime.block_on(self.client.set_window_size(width, 900)).unwrap();
    }

    /// The value of an expression in the page.
    pub fn evaluate(&self, expression: &str) -> Value {
        self.runtime.block_on(self.client.execute(&format!("return {expression}"), vec![])).unwrap()
    }

    /// The text of each element that matches now.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        serde_json::from_value(self.evaluate(&format!("{all}.map(e => e.textContent)"))).unwrap()
    }

    /// Waits until an element that matches holds `text`.
    #[track_caller]
    pub fn see(&self, selector: &str, text: &str) {
        let shown = || self.texts(selector).iter().any(|each| each.contains(text));
        wait_until(&format!("{text:?} in {selector}"), shown);
    }

    /// Waits until so many elements match.
    #[track_caller]
    pub fn see_count(&self, selector: &str, count: usize) {
        wait_until(&format!("{count} of {selector}"), || self.texts(selector).len() == count);
    }

    /// Clicks the first element that matches and holds `text`, once there is one.
    #[track_caller]
    pub fn click(&self, selector: &str, text: &str) {
        wait_for(&format!("{text:?} in {selector} to click"), || {
            self.runtime.block_on(async {
                for element in self.client.find_all(Locator::Css(selector)).await.ok()? {
                    if element.prop("textContent").await.ok()??.contains(text) {
                        // The driver's own scrolling may leave it under the bar at the top.
                        let reveal = "arguments[0].scrollIntoView({ block: 'center' })";
                        self.client.execute(reveal, vec![json!(element)]).await.ok()?;
                        return element.click().await.ok();
                    }
                }
                None
            })
        });
    }

    /// Presses keys, wherever the focus is.
    pub fn press(&self, keys: &str) {
        let strokes = keys.chars().fold(KeyActions::new("keyboard".into()), |all, value| {
            all.then(KeyAction::Down { value }).then(KeyAction::Up { value })
        });
        self.runtime.block_on(self.client.perform_actions(strokes)).unwrap();
    }

    /// Waits for a download, and gives its path.
    pub fn download(&self, name: &str) -> std::path::PathBuf {
        let path = self.downloads.path().join(name);
        wait_until(name, || path.metadata().is_ok_and(|file| file.len() > 0));
        path
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let page = self.client.execute("return document.body.innerText", vec![]);
            eprintln!("--- the page said: {:?}", self.runtime.block_on(page));
        }
        let _ = self.runtime.block_on(self.client.clone().close());
    }
}
