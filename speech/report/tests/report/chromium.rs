//! Chromium, driven through its DevTools protocol, so that clicks, keys, reload and Back are the browser's own.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --remote-debugging-pipe";
/// How long the page may take to show what is expected. Only a test that fails waits so long.
const PATIENCE: Duration = Duration::from_secs(60);

/// A browser with one page.
pub struct Chromium {
    process: Child,
    commands: ChildStdin,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    sent: u64,
}

impl Chromium {
    /// Its profile goes into `folder`. Every page that it opens first runs `script`.
    pub fn start(folder: &Path, script: &str) -> Self {
        let mut command = Command::new("sh");
        // The protocol's pipes are the file descriptors 3 and 4.
        command.args(["-c", r#"exec "${CHROMIUM:-chromium}" "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, "sh"]);
        command.args(FLAGS.split(' ')).arg(format!("--user-data-dir={}", folder.join("profile").display()));
        if std::os::unix::fs::MetadataExt::uid(&folder.metadata().unwrap()) == 0 {
            command.arg("--no-sandbox"); // As root it will not start otherwise.
        }
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let commands = process.stdin.take().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, commands, replies, session: None, sent: 0 };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attached =
            browser.call("Target.attachToTarget", json!({ "targetId": target["targetId"], "flatten": true }));
        browser.session = Some(attached["sessionId"].clone());
        browser.call("Page.enable", json!({}));
        browser.call("Page.addScriptToEvaluateOnNewDocument", json!({ "source": script }));
        browser
    }

    /// The result of a command, or null if the page is between two documents.
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.sent += 1;
        let mut message = json!({ "id": self.sent, "method": method, "params": params });
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        self.commands.write_all(format!("{message}\0").as_bytes()).expect("Chromium is running");
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            bytes.pop().expect("Chromium can be run, from the PATH or as $CHROMIUM");
            let mut reply: Value = serde_json::from_slice(&bytes).unwrap();
            if reply["id"] == self.sent {
                return reply["result"].take();
            }
        }
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let size = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", size);
    }

    /// The value of some JavaScript, or the description of what it threw.
    pub fn value(&mut self, script: &str) -> Value {
        let reply = self.call("Runtime.evaluate", json!({ "expression": script, "returnByValue": true }));
        reply["result"].get("value").unwrap_or(&reply["result"]["description"]).clone()
    }

    /// Waits until `script` has the `expected` value.
    #[track_caller]
    pub fn expect(&mut self, script: &str, expected: impl Into<Value>) {
        let expected = expected.into();
        let start = Instant::now();
        loop {
            let value = self.value(script);
            if value == expected {
                return;
            }
            assert!(start.elapsed() < PATIENCE, "{script} is {value}, not {expected}");
            std::thread::sleep(Duration::from_millis(40));
        }
    }

    /// Clicks so many `times` in a row at the point that `script` gives.
    #[track_caller]
    pub fn click_at(&mut self, script: &str, times: u32) {
        self.expect(&format!("({script}).length"), 2);
        let point = self.value(script);
        for count in 1..=times {
            for kind in ["mousePressed", "mouseReleased"] {
                let event =
                    json!({ "type": kind, "x": point[0], "y": point[1], "button": "left", "clickCount": count });
                self.call("Input.dispatchMouseEvent", event);
            }
        }
    }

    /// Presses each of `keys`, which are named as `KeyboardEvent.key` names them.
    pub fn press(&mut self, keys: &[&str]) {
        for &key in keys {
            let (modifiers, key) = key.strip_prefix("Shift+").map_or((0, key), |key| (8, key));
            let text = if key.chars().count() == 1 { key } else { "" };
            for kind in ["keyDown", "keyUp"] {
                let event = json!({ "type": kind, "key": key, "text": text, "modifiers": modifiers });
                self.call("Input.dispatchKeyEvent", event);
            }
        }
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        // It ends its own helpers, which killing it would not.
        let _ = self.commands.write_all(b"{\"id\":0,\"method\":\"Browser.close\"}\0");
        let _ = self.process.wait();
    }
}
