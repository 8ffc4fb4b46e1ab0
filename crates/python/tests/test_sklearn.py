"""The estimators as scikit-learn sees them."""

import inspect
import warnings

import numpy as np
import pytest
from harmonium import DRBM, GRBM, RBM, SSBE, FineTuned, MixedRBM, PottsRBM
from scipy.special import expit
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

pytestmark = pytest.mark.filterwarnings("ignore::harmonium.HarmoniumWarning")

ESTIMATORS = [
    RBM(4, n_iter=3),
    GRBM(4, n_iter=3),
    MixedRBM(4, n_iter=3, goal="features"),
    PottsRBM(4, n_iter=3, goal="features"),
    DRBM(8, n_iter=20, learning_rate=0.1, holdout=0),
    SSBE(4, n_iter=3, holdout=0),
    FineTuned(GRBM(8, n_iter=3), n_iter=20, learning_rate=0.1, holdout=0),
]
REORDERED = "the check also shuffles the rows, and so the batches; in order, the two are equal"


def expected_failures(estimator):
    return {
        "check_sample_weight_equivalence_on_dense_data": REORDERED,
        "check_sample_weight_equivalence_on_sparse_data": REORDERED,
    }


@estimator_checks.parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_transformer_get_feature_names_out,
    ],
)
def test_feature_names(estimator, check):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        check(type(estimator).__name__, estimator)


def test_whole_weights_are_repeated_rows(bits):
    counts = np.arange(len(bits)) % 3
    weighted = RBM(4, n_iter=2, batch_size=10, random_state=0).fit(bits, sample_weight=counts)
    repeated = RBM(4, n_iter=2, batch_size=10, random_state=0).fit(bits.repeat(counts, axis=0))
    np.testing.assert_allclose(weighted.components_, repeated.components_, atol=1e-4)


def test_rbm_has_what_bernoulli_rbm_has(bits):
    ours, theirs = (kind(5, batch_size=10, n_iter=2).fit(bits) for kind in (RBM, BernoulliRBM))
    assert set(theirs.get_params()) <= set(inspect.signature(RBM).parameters)
    for name in ["components_", "intercept_hidden_", "intercept_visible_", "h_samples_"]:
        assert getattr(ours, name).shape == getattr(theirs, name).shape
        setattr(theirs, name, getattr(ours, name))
    np.testing.assert_allclose(ours.transform(bits), theirs.transform(bits), atol=1e-5)
    assert ours.gibbs(bits).dtype == bool and ours.gibbs(bits[0]).shape == (8,)

    # Both take one step of the same model, and estimate the same pseudo-likelihood.
    many = np.tile(bits, (20, 1)).astype(float)
    kept = [(rbm.gibbs(many) == many).mean() for rbm in (ours, theirs)]
    assert kept[0] == pytest.approx(kept[1], abs=0.01)
    assert ours.score_samples(many).mean() == pytest.approx(theirs.score_samples(many).mean(), 0.05)


@pytest.mark.parametrize("kind", [RBM, GRBM, DRBM])
def test_the_fitted_arrays_are_in_the_units_of_the_data(kind, bits):
    X = 7.0 * bits + np.arange(8)
    model = kind(3, n_iter=5, random_state=0).fit(X, bits[:, 0])
    features = expit(X @ model.components_.T + model.intercept_hidden_)
    np.testing.assert_allclose(model.transform(X), features, atol=1e-4)


def test_a_pipeline_of_digits_is_as_accurate_as_with_bernoulli_rbm():
    X, y = load_digits(return_X_y=True)

    def accuracy(kind):
        rbm = kind(n_components=100, learning_rate=0.06, n_iter=20, random_state=0)
        pipeline = make_pipeline(rbm, LogisticRegression(C=1000, max_iter=2000))
        return pipeline.fit(X[::2] / 16, y[::2]).score(X[1::2] / 16, y[1::2])

    assert accuracy(RBM) >= accuracy(BernoulliRBM) - 0.01
