//! `senone align`: its outputs.

use crate::{Clip, Work, share_within, word_times};
use io_formats::textgrid::TextGrid;

#[track_caller]
pub fn read_covering(work: &Work, name: &str, duration: f64) -> TextGrid {
    let grid = TextGrid::read(work.path(name)).unwrap();
    assert!((grid.end - duration).abs() < 1e-6, "{} and {duration}", grid.end);
    assert!(grid.tiers.len() >= 2);
    for tier in &grid.tiers {
        let edges: Vec<_> = tier.intervals.iter().flat_map(|it| [it.start, it.end]).collect();
        assert_eq!((edges[0], edges[edges.len() - 1]), (0.0, grid.end));
        assert!(edges.chunks(2).all(|it| it[0] < it[1]) && edges[1..].chunks_exact(2).all(|it| it[0] == it[1]));
    }
    grid
}

#[test]
fn times_are_right_at_any_sample_rate() {
    let (work, clip) = (Work::new(), Clip::first());
    let rates = [16_000, 22_050, 44_100, 48_000];
    for rate in rates {
        work.wav(&format!("corpus/{rate}/a.wav"), rate, &clip.samples(rate));
        work.write(&format!("corpus/{rate}/a.lab"), clip.text());
    }
    work.run("align corpus --model MODEL -o out --format json,textgrid").expect(0);
    let times = rates.map(|rate| word_times(&work.json(&format!("out/{rate}/a.json"))));
    assert!(share_within(0.04, &times[0], &clip.true_words()) > 0.85);
    for (rate, found) in rates.iter().zip(&times) {
        assert!(share_within(0.011, found, &times[0]) > 0.85, "{rate}");
        read_covering(&work, &format!("out/{rate}/a.TextGrid"), clip.samples(*rate).len() as f64 / f64::from(*rate));
    }
}

#[test]
fn all_formats_tell_the_same_story() {
    let (work, clip) = (Work::new(), Clip::first());
    work.run_with(
        "align --model MODEL -o out --format textgrid,ctm,json,ali,durations,html --hop 256 --rate 22050",
        &[&clip.path],
    )
    .expect(0);
    let words = word_times(&work.json(&format!("out/{}.json", clip.id)));
    let grid = TextGrid::read(work.path(format!("out/{}.TextGrid", clip.id))).unwrap();
    let labelled = |tier: usize| grid.tiers[tier].intervals.iter().filter(|it| !it.text.is_empty());
    assert_eq!(labelled(0).map(|it| [it.start, it.end]).collect::<Vec<_>>(), words);

    let text = work.read("out/words.ctm");
    let rows = io_formats::ctm::parse(&text).unwrap();
    assert!(rows.iter().all(|row| row.key == clip.id && row.confidence > Some(0.5) && row.confidence <= Some(1.0)));
    assert_eq!(
        share_within(1e-4, &rows.iter().map(|row| [row.start, row.start + row.duration]).collect::<Vec<_>>(), &words),
        1.0
    );

    let table = work.read("out/durations.tsv");
    let [id, total, phones, lengths] = table.trim_end().split('\t').collect::<Vec<_>>()[..] else { panic!("{table}") };
    let lengths: Vec<u64> = lengths.split(' ').map(|length| length.parse().unwrap()).collect();
    assert_eq!(
        (id, total.parse(), lengths.len()),
        (clip.id.as_str(), Ok(lengths.iter().sum::<u64>()), phones.split(' ').count())
    );
    assert_eq!(total.parse(), Ok((grid.end * 22_050.0 / 256.0).ceil() as u64));
    assert!(
        !lengths.contains(&0) && phones.split(' ').filter(|&phone| phone != "sil").eq(labelled(1).map(|it| &it.text))
    );

    assert!(work.read("out/report.html").contains("<html"));

    let ids = work.run("copy ark:out/ali.ark ark,t:-").expect(0).stdout;
    assert_eq!(ids.split_whitespace().count() - 1, (clip.samples(16_000).len() + 80) / 160);
}

#[test]
fn shards_and_threads_change_nothing() {
    let work = Work::new();
    work.run("align @test --model MODEL -o whole --format ctm --threads 1").expect(0);
    let mut lines = Vec::new();
    for part in 1..=3 {
        work.run(&format!("align @test --model MODEL -o parts --format ctm --shard {part}/3")).expect(0);
        lines.extend(work.read(&format!("parts/phones.{part}.ctm")).lines().map(String::from));
    }
    let mut whole: Vec<_> = work.read("whole/phones.ctm").lines().map(String::from).collect();
    lines.sort();
    whole.sort();
    assert!(whole.len() > 100);
    assert_eq!(lines, whole);
    work.run("align @test --model MODEL -o parts --shard 0/3").fails_with(2, "from 1 to N");
}

#[test]
fn a_beam_that_is_far_too_narrow_is_widened() {
    let (work, clip) = (Work::new(), Clip::first());
    work.run_with("align --model MODEL -o out --format json --beam 0.001", &[&clip.path]).expect(0);
    assert!(share_within(0.04, &word_times(&work.json(&format!("out/{}.json", clip.id))), &clip.true_words()) > 0.85);
}

#[test]
#[ignore = "needs Praat"]
fn praat_opens_a_textgrid_with_quotes_in_it() {
    let (work, clip) = (Work::new(), Clip::first());
    let text = format!("{} [\"é\"]", clip.text());
    work.run_with("align --model MODEL -o out --text", &[text.as_ref(), clip.path.as_os_str()]).expect(0);
    let script = format!(
        "Read from file: \"out/{}.TextGrid\"\nn = Count intervals where: 1, \"is equal to\", \"[\"\"é\"\"]\"\nwriteInfoLine: n\n",
        clip.id
    );
    work.write("count.praat", script);
    let output = std::process::Command::new("praat")
        .args(["--no-pref-files", "--run"])
        .arg(work.path("count.praat"))
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), "1", "{output:?}");
}
