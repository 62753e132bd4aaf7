use proptest::prelude::*;
use sparsemark::{GroupPenalty, Penalty};

fn separable() -> impl Strategy<Value = Penalty> {
    let mix = || prop_oneof![Just(1.0), 0.0..1.0];
    prop_oneof![
        Just(Penalty::Lasso),
        mix().prop_map(|l1_ratio| Penalty::ElasticNet { l1_ratio }),
        (2.01..6.0, mix()).prop_map(|(concavity, l1_ratio)| Penalty::Scad {
            concavity,
            l1_ratio
        }),
        (1.01..6.0, mix()).prop_map(|(concavity, l1_ratio)| Penalty::Mcp {
            concavity,
            l1_ratio
        }),
        (0.05..0.95).prop_map(|exponent| Penalty::Half { exponent }),
    ]
}

proptest! {
    #![proptest_config(super::seeded(1500))]

    // Long steps make the concave penalties' subproblems non-convex, where the usual rules are wrong.
    #[test]
    fn a_proximal_operator_beats_brute_force(penalty in separable(), z in -9.0..9.0f64, lam in 0.0..3.0f64, step in 0.01..12.0f64) {
        let cost = |b: f64| (b - z).powi(2) / (2.0 * step) + penalty.value(b, lam);
        let least = (0..=600).map(|at| cost(z * f64::from(at) / 600.0)).fold(f64::INFINITY, f64::min);
        prop_assert!(cost(penalty.prox(z, lam, step)) <= least + 1e-12);
    }

    #[test]
    fn a_group_operator_beats_any_nudge(
        z in prop::array::uniform4(-3.0..3.0f64),
        nudge in prop::array::uniform4(-0.1..0.1f64),
        (share, lam) in (0.0..0.99f64, 0.0..3.0f64),
    ) {
        for penalty in [GroupPenalty::Norm { l1_ratio: share }, GroupPenalty::Pliable { alpha: share }] {
            let cost = |b: [f64; 4]| b.iter().zip(z).map(|(b, z)| (b - z).powi(2) / 2.0).sum::<f64>() + penalty.value(&b, lam);
            let mut best = z;
            penalty.prox(&mut best, lam);
            prop_assert!(cost(best) <= cost(std::array::from_fn(|k| best[k] + nudge[k])) + 1e-12);
        }
    }
}
