//! Conversions, and agreement with Kaldi's own programs.

use crate::speech::{full_of, single, stats_of};
use crate::textbook::*;
use gmm::*;
use io_formats::kaldi::{self, Format, Object};
use std::path::Path;

fn double(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

#[track_caller]
fn assert_same_gmm(found: &FullGmm, expected: &FullGmm, tolerance: f64) {
    assert_close(found.weights(), &double(expected.weights()), tolerance);
    assert_close(found.means().as_slice(), &double(expected.means().as_slice()), tolerance);
    for (found, expected) in found.covariances().iter().zip(expected.covariances()) {
        assert_close(found.as_slice(), &double(expected.as_slice()), tolerance);
    }
}

/// Runs one of Kaldi's programs in `folder`.
#[track_caller]
fn run(folder: &Path, command: &str) {
    let (program, arguments) = command.split_once(' ').unwrap();
    let bin = std::env::var_os("KALDI_BIN").expect("set KALDI_BIN to the folder of Kaldi's programs");
    let mut process = std::process::Command::new(Path::new(&bin).join(program));
    let output = process.args(arguments.split(' ')).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn the_stored_form_of_a_full_mixture_has_its_density_and_converts_back() {
    let mixture = random_mixture(1, CovarianceKind::Full, 3, 4, 2.0);
    let (stored, x) = (kaldi::FullGmm::try_from(&full_of(&mixture)).unwrap(), [0.5, -1.0, 0.25, 2.0]);
    let joint = |k: usize| {
        let quadratic = |i: usize| (0..4).map(|j| stored.inv_covars[k].get(i, j) * x[j]).sum::<f32>();
        stored.gconsts[k] + (0..4).map(|i| x[i] * (stored.means_invcovars[(k, i)] - 0.5 * quadratic(i))).sum::<f32>()
    };
    assert_close(&[(0..3).map(|k| joint(k).exp()).sum::<f32>().ln()], &[posteriors(&mixture, &double(&x)).0], 1e-5);
    assert_same_gmm(&FullGmm::try_from(&stored).unwrap(), &full_of(&mixture), 1e-5);
}

#[test]
fn accumulators_convert_both_ways_unless_sums_are_missing() {
    let gmm = full_of(&random_mixture(2, CovarianceKind::Diagonal, 3, 4, 2.0)).to_diag().unwrap();
    let stats = stats_of(&gmm, &uniform(3, 100, 4, -3.0, 3.0));
    let stored = kaldi::PdfAccs::from(&stats);
    for (found, expected) in DiagStats::try_from(&stored).unwrap().moments().iter().zip(stats.moments()) {
        assert_close(found.values(), expected.values(), 1e-6);
    }
    let error = DiagStats::try_from(&kaldi::PdfAccs { squares: Matrix::default(), ..stored }).unwrap_err();
    assert_eq!(error.to_string(), "expected 3 rows of sums for the variances, found 0");
}

#[test]
#[ignore = "needs Kaldi"]
fn one_step_agrees_with_kaldi() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, path) = (folder.path(), |name: &str| folder.path().join(name));
    let topology = "<Topology> <TopologyEntry> <ForPhones> 1 2 3 </ForPhones> <State> 0 <PdfClass> 0 \
        <Transition> 0 0.5 <Transition> 1 0.5 </State> <State> 1 </State> </TopologyEntry> </Topology>";
    std::fs::write(path("topo"), topology).unwrap();
    run(folder, "gmm-init-mono topo 39 flat.mdl tree");

    // The last mixture has too few frames for some of its components, and one column is narrower than the floor.
    let mixtures =
        [1, 6, 5].map(|components| random_mixture(components as u64, CovarianceKind::Diagonal, components, 39, 0.4));
    let gmms = mixtures.each_ref().map(|mixture| full_of(mixture).to_diag().unwrap());
    let frames = [(0, 100), (1, 900), (2, 50)].map(|(pdf, count)| {
        let frames = mixtures[pdf].sample(count, 0).0;
        Matrix::from_fn(count, 39, |t, d| frames[(t, d)] * if d == 7 { 0.01 } else { 1.1 })
    });
    let mut model = kaldi::Model::read(path("flat.mdl")).unwrap();
    model.gmms = gmms.iter().map(|gmm| gmm.try_into().unwrap()).collect();
    model.write(path("0.mdl"), Format::Binary).unwrap();
    let (mut features, mut alignments) = (Vec::new(), String::new());
    for (pdf, frames) in frames.iter().enumerate() {
        let id = model.transitions.transitions().unwrap().iter().find(|it| it.pdf as usize == pdf).unwrap().id;
        alignments += &format!("u{pdf}{}\n", format!(" {id}").repeat(frames.rows()));
        features.extend([format!("u{pdf} ").into_bytes(), single(frames).to_bytes(Format::Binary).unwrap()].concat());
    }
    std::fs::write(path("feats"), features).unwrap();
    std::fs::write(path("ali"), alignments).unwrap();
    run(folder, "gmm-acc-stats-ali 0.mdl ark:feats ark:ali theirs.acc");

    let theirs = kaldi::GmmAccs::read(path("theirs.acc")).unwrap();
    let stats: Vec<_> = gmms.iter().zip(&frames).map(|(gmm, frames)| stats_of(gmm, frames)).collect();
    assert_close(&[stats.iter().map(DiagStats::log_likelihood).sum::<f64>()], &[theirs.totals.unwrap().0], 1e-6);
    let ours = kaldi::GmmAccs { pdfs: stats.iter().map(Into::into).collect(), ..theirs.clone() };
    for (ours, theirs) in ours.pdfs.iter().zip(&theirs.pdfs) {
        assert_eq!((ours.dim, ours.flags), (theirs.dim, theirs.flags));
        assert_close(&ours.occupancy, &double(&theirs.occupancy), 1e-5);
        assert_close(ours.sums.as_slice(), &double(theirs.sums.as_slice()), 2e-4);
        assert_close(ours.squares.as_slice(), &double(theirs.squares.as_slice()), 2e-5);
    }

    // Each side updates from each side's statistics.
    ours.write(path("ours.acc"), Format::Binary).unwrap();
    let options = MleOptions { variance_floor: vec![0.001; 39], min_occupancy: 10.0, ..MleOptions::default() };
    for accs in ["theirs.acc", "ours.acc"] {
        run(folder, &format!("gmm-est --min-variance=0.001 --min-gaussian-occupancy=10 0.mdl {accs} 1.mdl"));
        let (updated, mut total) = (kaldi::Model::read(path("1.mdl")).unwrap(), MleReport::default());
        for (pdf, expected) in updated.gmms.iter().enumerate() {
            let expected = FullGmm::from_diag(&expected.try_into().unwrap());
            for stats in [&stats[pdf], &DiagStats::try_from(&theirs.pdfs[pdf]).unwrap()] {
                let (found, report) = reestimate(&gmms[pdf], stats, &options);
                assert_same_gmm(&FullGmm::from_diag(&found), &expected, 2e-5);
                total.merge(&report);
            }
        }
        assert!(total.dropped > 0 && total.floored > 0);
    }
}

#[test]
#[ignore = "needs Kaldi"]
fn a_full_mixture_written_by_kaldi_is_the_diagonal_one_it_was_given() {
    let folder = tempfile::tempdir().unwrap();
    let diag = full_of(&random_mixture(4, CovarianceKind::Diagonal, 3, 5, 2.0)).to_diag().unwrap();
    kaldi::DiagGmm::try_from(&diag).unwrap().write(folder.path().join("diag"), Format::Binary).unwrap();
    run(folder.path(), "gmm-global-to-fgmm diag full");
    let (theirs, ours) = (kaldi::FullGmm::read(folder.path().join("full")).unwrap(), FullGmm::from_diag(&diag));
    assert_same_gmm(&FullGmm::try_from(&theirs).unwrap(), &ours, 1e-6);
    assert_close(&kaldi::FullGmm::try_from(&ours).unwrap().gconsts, &double(&theirs.gconsts), 1e-6);
}
