//! Thresholds fitted to scores.

use eddyline::analysis::Progress;
use eddyline::analysis::tracking::{Communities, Family, Measure, Mixture, NoFit, Scores, Series};
use rand::{RngExt, SeedableRng};
use rand_distr::Normal;
use rand_pcg::Pcg64;

use crate::command::greene_files;

fn fit(values: impl IntoIterator<Item = f64>, family: Family) -> Result<Mixture, NoFit> {
    let mut scores = Scores::default();
    scores.extend(values);
    Mixture::fit(&scores, family)
}

#[test]
fn the_threshold_is_where_the_weighted_curves_cross() {
    let mut rng = Pcg64::seed_from_u64(1);
    let means = [0.3, 0.3, 0.3, 0.3, 0.6].repeat(20_000);
    let values = means.into_iter().map(|mean| rng.sample(Normal::new(mean, 0.07).unwrap()));
    let crossing = 0.45 + 0.07_f64.powi(2) * 4_f64.ln() / 0.3;
    let found = fit(values, Family::Gaussian).unwrap();
    assert!((found.threshold - crossing).abs() < 0.003, "{found:?}");
}

#[test]
fn scores_that_cannot_be_fitted_say_why() {
    for family in [Family::Gaussian, Family::Gamma] {
        let nineteen = [0.1, 0.9].repeat(10).into_iter().skip(1);
        assert_eq!(fit(nineteen.chain([0.0; 5]), family), Err(NoFit::TooFew));
        assert_eq!(fit([0.4; 50], family), Err(NoFit::OneHeap));
        assert_eq!(
            fit([vec![0.400; 90], vec![0.402; 10]].concat(), family),
            Err(NoFit::NoCrossing)
        );
        assert!(fit([0.1, 0.9].repeat(10), family).is_ok());
    }
}

#[test]
fn greenes_benchmarks_have_the_thresholds_that_another_fit_gave() {
    let expected = [
        ("birthdeath", 0.055, 0.090),
        ("expand", 0.052, 0.087),
        ("hide", 0.054, 0.094),
        ("mergesplit", 0.050, 0.071),
    ];
    for (name, gaussian, gamma) in expected {
        let Some((_, files)) = greene_files(name) else { return };
        let snapshots = Communities::read(&files).unwrap().snapshots;
        let series = Series::new(&snapshots, 3, &Progress::silent()).unwrap();
        let scores = Scores::of(Measure::Jaccard, &series, &Progress::silent());
        for (family, threshold) in [(Family::Gaussian, gaussian), (Family::Gamma, gamma)] {
            let found = Mixture::fit(&scores, family).unwrap().threshold;
            assert!((found - threshold).abs() < 0.0006, "{name}, {family:?}: {found}");
        }
    }
}
