//! Semi-tied transforms, classes and rotations from moments.

use crate::data::{Random, assert_close, assert_never_falls, leak, moments, on_threads, sandwich, semitied_score};
use primitives::linalg;
use semitied::{
    Matrix, Moments, Stc, StcOptions, cluster_classes, estimate_classes, estimate_given_classes, estimate_transform,
    refine_transform, rotation,
};

type Frames = Vec<Vec<f64>>;

fn exact() -> StcOptions {
    StcOptions { variance_floor: 0.0, tolerance: 1e-10, max_iterations: 500, ..StcOptions::default() }
}

/// Components that take the mixing matrices in turn.
fn components(random: &mut Random, mixings: &[Matrix<f64>], count: usize, frames: usize) -> Vec<Frames> {
    let draw = |mixing| {
        let gaussian = random.gaussian(mixing, 3.0);
        random.frames(&gaussian, frames)
    };
    mixings.iter().cycle().take(count).map(draw).collect()
}

fn all_moments(components: &[Frames]) -> Vec<Moments> {
    components.iter().map(|frames| moments(frames)).collect()
}

fn estimate(components: &[Frames], options: &StcOptions) -> Stc {
    estimate_transform(&all_moments(components).iter().collect::<Vec<_>>(), options).unwrap()
}

fn score(transform: &Matrix<f64>, components: &[Frames]) -> f64 {
    components.iter().map(|frames| semitied_score(transform, frames, frames)).sum::<f64>() / components.len() as f64
}

#[test]
fn a_known_transform_is_recovered_and_the_objective_is_the_likelihood_of_the_frames() {
    for dim in [2, 5, 11] {
        let mut random = Random::new(dim as u64);
        let mixing = random.mixing(dim, 0.5);
        let data = components(&mut random, std::slice::from_ref(&mixing), 20, 500);
        let stc = estimate(&data, &exact());
        assert!(stc.converged && !stc.regularised);
        assert!(leak(&stc.transform, &mixing) < 0.03);
        assert!(stc.history[1] > stc.history[0]);
        assert_never_falls(&stc.history);
        let (before, after) = (score(&Matrix::identity(dim), &data), score(&stc.transform, &data));
        assert_close(
            &[stc.history[0], stc.history[stc.history.len() - 1], stc.gain],
            &[before, after, after - before],
            1e-5,
        );
        assert_close(&[stc.log_det], &[linalg::log_abs_det(&stc.transform)], 1e-9);
        let covariances: Vec<_> = data.iter().map(|x| sandwich(&stc.transform, &moments(x).covariance())).collect();
        let pooled: Vec<f64> = (0..dim).map(|d| covariances.iter().map(|c| c[(d, d)] / 20.0).sum()).collect();
        assert_close(&pooled, &vec![1.0; dim], 1e-6);
    }
}

#[test]
fn no_small_change_improves_the_transform_of_data_that_it_cannot_fit() {
    let mut random = Random::new(1);
    let mixings = [random.mixing(4, 0.4), random.mixing(4, 0.4)];
    let data = components(&mut random, &mixings, 6, 60);
    let stc = estimate(&data, &exact());
    for cell in 0..32 {
        let mut changed = stc.transform.clone();
        changed.as_mut_slice()[cell / 2] += [-1e-3, 1e-3][cell % 2];
        assert!(score(&changed, &data) < score(&stc.transform, &data));
    }
    let again = refine_transform(&all_moments(&data).iter().collect::<Vec<_>>(), &stc.transform, &exact()).unwrap();
    assert!(again.gain < 1e-9 && again.history.len() == 2);
}

#[test]
fn blocks_are_recovered_and_nothing_lies_outside_them() {
    let mut random = Random::new(2);
    let (full, same_block) = (random.mixing(7, 0.5), |i: usize, j: usize| (i < 3) == (j < 3));
    let mixing = Matrix::from_fn(7, 7, |i, j| if same_block(i, j) { full[(i, j)] } else { 0.0 });
    let data = components(&mut random, std::slice::from_ref(&mixing), 20, 4000);
    let stc = estimate(&data, &StcOptions { blocks: vec![3, 4], ..exact() });
    assert!((0..49).all(|cell| same_block(cell / 7, cell % 7) || stc.transform.as_slice()[cell] == 0.0));
    assert!(score(&stc.transform, &data) >= score(&linalg::inverse(&mixing).unwrap(), &data));
    assert_close(&[leak(&stc.transform, &mixing)], &[0.0], 0.03);
    assert_close(&stc.history[stc.history.len() - 1..], &[score(&stc.transform, &data)], 1e-5);
    assert!(estimate(&data, &StcOptions { blocks: vec![1; 7], ..exact() }).gain < 1e-9);
}

#[test]
fn true_classes_are_found_and_rank_above_one_class_and_none_on_held_out_frames() {
    for seed in 0..8 {
        let mut random = Random::new(seed);
        let mixings = [(); 3].map(|()| random.mixing(6, 0.5));
        let data = components(&mut random, &mixings, 36, 400);
        let train: Vec<Frames> = data.iter().map(|frames| frames[..300].to_vec()).collect();
        let sums = all_moments(&train);
        let states: Vec<&[Moments]> = sums.chunks(1).collect();
        let options = StcOptions { tolerance: 1e-5, ..exact() };
        let [one, three] = [1, 3].map(|classes| estimate_classes(&states, classes, &options).unwrap());
        assert_eq!(three.class_of, (0..36).map(|m| m % 3).collect::<Vec<_>>(), "seed {seed}");
        assert_never_falls(&three.history);
        assert!(three.transforms.iter().zip(&mixings).all(|(stc, mixing)| leak(&stc.transform, mixing) < 0.1));
        let held_out = |transforms: &[&Matrix<f64>]| -> f64 {
            (0..36).map(|m| semitied_score(transforms[m % transforms.len()], &train[m], &data[m][300..])).sum()
        };
        let [one, three] =
            [one, three].map(|c| held_out(&c.transforms.iter().map(|s| &s.transform).collect::<Vec<_>>()));
        assert!(held_out(&[&Matrix::identity(6)]) < one && one < three);
    }
}

#[test]
fn given_classes_get_the_transforms_of_their_members_and_starved_ones_share() {
    let mut random = Random::new(7);
    let mixings = [(); 2].map(|()| random.mixing(3, 0.5));
    let data = components(&mut random, &mixings, 12, 100);
    let sums = all_moments(&data);
    let states: Vec<&[Moments]> = sums.chunks(1).collect();
    let given = [9, 9, 9, 9, 9, 9, 4, 4, 4, 7, 7, u32::MAX];
    let with = |min_class_frames| {
        estimate_given_classes(&states, &given, &StcOptions { min_class_frames, ..exact() }).unwrap()
    };

    let pooled = with(250.0);
    assert_eq!(pooled.class_of, [0, 0, 0, 0, 0, 0, 1, 1, 1, 2, 2, 2]);
    assert_eq!((pooled.starved, pooled.unestimated().count()), (2, 0));
    let mut total = 0.0;
    for (stc, members) in pooled.transforms.iter().zip([&data[..6], &data[6..9], &data[9..]]) {
        let found = score(&stc.transform, members);
        assert_close(&[found], &[score(&estimate(members, &exact()).transform, members)], 1e-6);
        total += found * members.len() as f64 / 12.0;
    }
    assert_close(&pooled.history, &[total], 1e-5);

    let none = with(1e4);
    assert_eq!((none.starved, none.unestimated().collect::<Vec<_>>()), (4, vec![0]));
    assert_eq!(leak(&none.transforms[0].transform, &Matrix::identity(3)), 0.0);
    assert!(estimate_given_classes(&states, &given[1..], &exact()).is_err());
}

#[test]
fn no_found_class_gets_a_transform_from_too_few_frames() {
    for seed in 0..8 {
        let mut random = Random::new(seed);
        let mixings = [(); 3].map(|()| random.mixing(4, 0.5));
        let sums = all_moments(&components(&mut random, &mixings, 40, 50));
        let options = StcOptions { min_class_frames: 250.0, ..StcOptions::default() };
        let found = estimate_classes(&sums.chunks(1).collect::<Vec<_>>(), 9, &options).unwrap();
        assert!(found.starved > 0);
        assert_never_falls(&found.history);
        for class in 0..found.transforms.len() {
            let members = found.class_of.iter().filter(|&&own| own as usize == class).count();
            assert!(members >= 5 || found.unestimated().any(|held| held == class), "seed {seed}");
        }
    }
}

#[test]
fn states_cluster_by_shape_whatever_their_mean_and_scale() {
    let mut random = Random::new(3);
    let shapes: Vec<_> = (0..4).map(|_| random.mixing(5, 0.6)).map(|m| Random::new(0).gaussian(&m, 0.0)).collect();
    let state = |s: usize| {
        let frames = random.frames(&shapes[s % 4], 300);
        moments(
            &frames
                .iter()
                .map(|x| x.iter().map(|x| (x + s as f64) * (1.0 + s as f64 / 9.0)).collect())
                .collect::<Frames>(),
        )
    };
    let mut states: Vec<Moments> = (0..24).map(state).collect();
    states.push(Moments::full(5));
    let states: Vec<_> = states.iter().collect();
    assert_eq!(cluster_classes(&states, 4).unwrap(), (0..25).map(|s| s % 4).collect::<Vec<_>>());
    assert_eq!(cluster_classes(&states[21..], 99).unwrap(), [0, 1, 2, 0]);
}

#[test]
fn a_rotation_is_orthogonal_and_decorrelates() {
    let mut random = Random::new(4);
    let mixing = random.mixing(5, 0.7);
    let state = moments(&components(&mut random, &[mixing], 1, 50)[0]);
    let turn = rotation(&state);
    assert_close(sandwich(&turn, &Matrix::identity(5)).as_slice(), Matrix::identity(5).as_slice(), 1e-12);
    let rotated = sandwich(&turn, &state.covariance());
    assert!((0..5).all(|i| (0..i).all(|j| rotated[(i, j)].abs() < 1e-10 && rotated[(j, j)] >= rotated[(i, i)])));
    assert_eq!(rotation(&Moments::full(3)), Matrix::identity(3));
}

#[test]
fn units_change_nothing_and_singular_data_gives_a_finite_transform() {
    let mut random = Random::new(5);
    let mixing = random.mixing(3, 0.5);
    let data = components(&mut random, &[mixing], 8, 40);
    let with = |change: &dyn Fn(&[f64]) -> Vec<f64>| {
        let data: Vec<Frames> = data.iter().map(|frames| frames.iter().map(|x| change(x)).collect()).collect();
        estimate(&data, &StcOptions::default())
    };
    assert_close(&with(&|x| vec![x[0] * 1e-6, x[1], x[2] * 1e6]).history, &with(&|x| x.to_vec()).history, 1e-6);
    for singular in [with(&|x| [x, &[0.3, 0.0]].concat()), with(&|x| [x, &[x[0] - x[1]]].concat())] {
        assert!(singular.regularised && singular.gain > 0.1 && singular.log_det.is_finite());
        assert_never_falls(&singular.history);
    }
    let starved = estimate(&data.iter().map(|frames| frames[..1].to_vec()).collect::<Vec<_>>(), &exact());
    assert!(starved.regularised && starved.log_det.is_finite());
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let mut random = Random::new(6);
    let mixing = random.mixing(4, 0.5);
    let data = components(&mut random, &[mixing], 900, 6);
    let run = || estimate(&data, &StcOptions::default());
    assert_eq!(on_threads(1, run), on_threads(5, run));
}
