//! ELAN's annotation files.

use io_formats::elan::{Document, Link};
use io_formats::textgrid::{Interval, Tier};

/// The tier `gloss` comes before its parent, and the slot between the two words has no time.
const STORY: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT VERSION="3.0">
  <HEADER TIME_UNITS="milliseconds">
    <MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/field/story.mp4" MIME_TYPE="video/mp4"/>
    <MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/field/story.wav" MIME_TYPE="audio/x-wav" TIME_ORIGIN="10000"/>
    <PROPERTY NAME="lastUsedAnnotationId">6</PROPERTY>
  </HEADER>
  <TIME_ORDER>
    <TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="1000"/><TIME_SLOT TIME_SLOT_ID="ts2"/>
    <TIME_SLOT TIME_SLOT_ID="ts3" TIME_VALUE="3000"/>
  </TIME_ORDER>
  <TIER TIER_ID="gloss" PARENT_REF="words">
    <ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a4" ANNOTATION_REF="a3"><ANNOTATION_VALUE>cat</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>
    <ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a5" ANNOTATION_REF="a3" PREVIOUS_ANNOTATION="a4"><ANNOTATION_VALUE>PL</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>
  </TIER>
  <TIER TIER_ID="Zo&#235;">
    <ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts3">
      <ANNOTATION_VALUE>&lt;les&gt; <![CDATA[& chats]]></ANNOTATION_VALUE>
    </ALIGNABLE_ANNOTATION></ANNOTATION>
  </TIER>
  <TIER TIER_ID="words" PARENT_REF="Zoë">
    <ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a2" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts2"><ANNOTATION_VALUE/></ALIGNABLE_ANNOTATION></ANNOTATION>
    <ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a3" TIME_SLOT_REF1="ts2" TIME_SLOT_REF2="ts3"><ANNOTATION_VALUE>chats</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>
  </TIER>
  <TIER TIER_ID="empty"/>
  <LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="default-lt"/>
</ANNOTATION_DOCUMENT>
"#;

fn labels(tier: &Tier) -> Vec<(f64, f64, &str)> {
    tier.intervals.iter().map(|it| (it.start, it.end, it.text.as_str())).collect()
}

fn tier(name: &str, labels: impl IntoIterator<Item = (f64, f64, String)>) -> Tier {
    Tier::covering(name, 0.0, 100.0, labels.into_iter().map(|(start, end, text)| Interval { start, end, text }))
}

#[test]
fn every_annotation_gets_times_on_the_clock_of_its_recording() {
    let document = Document::parse(STORY).unwrap();
    let grid = document.to_textgrid("story.mp4");
    assert_eq!(labels(&grid.tiers[0]), [(2.0, 2.5, "cat"), (2.5, 3.0, "PL")]);
    assert_eq!((&*grid.tiers[1].name, labels(&grid.tiers[1])), ("Zoë", vec![(1.0, 3.0, "<les> & chats")]));
    assert_eq!(labels(&document.to_textgrid("story.wav").tiers[2]), [(11.0, 12.0, ""), (12.0, 13.0, "chats")]);
}

#[test]
fn tiers_are_added_and_all_else_stays() {
    let document = Document::parse(STORY).unwrap();
    let link = Link { absolute: "/data/a&b/story.wav".into(), relative: "../a&b/story.wav".into() };
    let text = document.with_tiers(&[tier("words", [(11.0, 11.5, "\"<les>\"\u{1}".into())])], &link);
    let again = Document::parse(&text).unwrap();
    assert_eq!(&again.tiers()[..4], document.tiers());
    let added = &again.to_textgrid("story.wav").tiers[4];
    assert_eq!((&*added.name, labels(added)), ("words (2)", vec![(11.0, 11.5, "\"<les>\" ")]));
    assert!(
        text.contains("RELATIVE_MEDIA_URL=\"../a&amp;b/story.wav\"") && text.contains("C:/field/story.mp4"),
        "{text}"
    );
    assert!(text.rfind("<TIER ") < text.find("<LINGUISTIC_TYPE "));
    assert_eq!(again.with_tiers(&[], &link).matches("<LINGUISTIC_TYPE ").count(), 2);
}

#[test]
fn labels_without_a_millisecond_are_kept_and_move_no_other_far() {
    let squeezed = (0..500).map(|at| (1.0 + 1e-5 * f64::from(at), 1.0 + 1e-5 * f64::from(at + 1), "x".into()));
    let text = Document::default()
        .with_tiers(&[tier("words", squeezed.chain([(1.005, 2.0, "said".into())]))], &Link::default());
    let grid = Document::parse(&text).unwrap().to_textgrid("");
    let found = labels(&grid.tiers[0]);
    assert_eq!(found.iter().map(|it| it.2.matches('x').count()).sum::<usize>(), 500);
    assert!(found.iter().all(|it| it.0 < it.1) && found.is_sorted_by(|a, b| a.1 <= b.0));
    assert!(matches!(found[found.len() - 1], (..1.016, 2.0, "said")), "{found:?}");
}

#[test]
fn faults_are_named_with_their_line() {
    let error = |text: &str| Document::parse(text).unwrap_err().to_string();
    assert!(
        error(&STORY.replace("REF=\"a3\"", "REF=\"a9\"")).starts_with("line 13: the annotation \"cat\" has no time")
    );
    assert!(error(&STORY.replace("\"3000\"", "\"soon\"")).starts_with("line 10: expected a time"));
    assert!(error("<html></html>").contains("not an annotation file"));
    for (end, _) in STORY.trim_end().char_indices() {
        error(&STORY[..end]);
    }
}
