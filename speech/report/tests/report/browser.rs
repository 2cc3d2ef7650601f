//! Opens a report from disk in Chromium, with `drive.js` added to use it and note what it sees.

use crate::{MARKUP, between, write};
use serde_json::json;
use std::{fs, process::Command};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --window-size=1360,760 --virtual-time-budget=20000 --dump-dom";

#[test]
#[ignore = "needs Chromium, on the PATH or in $CHROMIUM"]
fn chromium_draws_and_plays_the_right_sound_and_shows_text_as_text() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), 1.0);
    let page = folder.path().join("report.html");
    fs::write(&page, format!("{}<script>{}</script>", fs::read_to_string(&page).unwrap(), include_str!("drive.js")))
        .unwrap();

    let mut chromium = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    chromium.args(FLAGS.split(' ')).arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&page.metadata().unwrap()) == 0 {
        chromium.arg("--no-sandbox"); // As root it will not start otherwise.
    }
    let output = chromium.arg(&page).output().expect("Chromium can be run");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let expected = json!({
        "errors": [],
        "texts": vec![MARKUP; 7],
        "injected": false,
        "darkestKilohertz": 2,
        "inkFromTo": [19.5, 20.5],
        "played": [{ "seconds": 1, "loudShare": 1 }, { "seconds": 0.5, "loudShare": 1 }, { "seconds": 1, "loudShare": 0 }],
        "found": ["good"],
        "notice": "No sound: cannot read the audio",
    });
    let seen = between(
        &String::from_utf8(output.stdout).unwrap(),
        "<script id=\"seen\" type=\"application/json\">",
        "</script>",
    );
    assert_eq!(seen, expected);
}
