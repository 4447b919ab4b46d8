"""The distributions for a table's columns, plain and weighted."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import datasets, naive_bayes

from textnb.bayes.categorical import Categorical, sorted_with_order
from textnb.bayes.distribution import ColumnWeights, Targets
from textnb.bayes.gaussian import Gaussian
from textnb.bayes.joint import JointModel, posterior
from textnb.bayes.radius import RadiusNeighbours
from textnb.bayes.weighted.calibration import SampleKeys, left_out
from textnb.bayes.weighted.fitting import fit_weights
from textnb.bayes.weighted.numeric import RunningCounts
from textnb.errors import TextnbError

NAN = np.nan


def learned(empty, data, labels, n_labels=2):
    data = data if isinstance(empty, Categorical) else np.array(data, float)
    return empty.count(data, Targets(np.array(labels), n_labels))


def test_gaussian_is_the_normal_density_and_skips_missing_values():
    column = learned(Gaussian(), [1, 3, NAN, 10, 14, np.inf], [0, 0, 0, 1, 1, 1])
    scores = column.log_likelihood(np.array([4.0, NAN]))
    assert_allclose(scores, [stats.norm.logpdf(4, [2, 12], [1, 2]), [0, 0]])


def test_gaussian_columns_are_scikit_learns():
    X, y = datasets.load_wine(return_X_y=True)
    peer = naive_bayes.GaussianNB(var_smoothing=0).fit(X, y)
    expected = peer.predict_joint_log_proba(X) - np.log(peer.class_prior_)
    assert_allclose(learned(Gaussian(), X, y, 3).log_likelihood(X), expected, 1e-9)


@pytest.mark.parametrize("value", [0.0, 0.1, 1e12 / 3, NAN])
def test_a_constant_column_gives_no_evidence(value):
    column = learned(Gaussian(), [value] * 10, [0] * 3 + [1] * 7)
    data = np.array([value, 5.0])
    assert_array_equal(column.log_likelihood(data), 0)
    assert_allclose(column.evidence(data).sums, 0, atol=1e-12)


def test_a_label_with_one_value_or_none_borrows_from_its_column():
    column = learned(Gaussian(), [1, 3, 8, NAN], [0, 0, 1, 2], 3)
    deviation = np.std([1, 3, 8])
    expected = stats.norm.logpdf(5, [2, 8, 4], [1, deviation, deviation])
    assert_allclose(column.log_likelihood(np.array([5.0])), [expected])


def test_extreme_numbers_give_finite_scores():
    data = np.array([1e308, -1e308, 5e-324, 0, 1, 2])
    for column in (learned(Gaussian(), values, [0, 1] * 3) for values in (data, range(6))):
        assert np.isfinite(column.log_likelihood(data)).all()
        assert np.isfinite(column.evidence(data).sums).all()


@pytest.mark.parametrize("rest", [[1.0, 1.1, 2.0, 2.2], [1.0] * 4])
def test_forgetting_a_huge_outlier_is_refused(rest):
    column = learned(Gaussian(), [1e12, *rest], [0, 0, 0, 1, 1])
    with pytest.raises(TextnbError, match="train a new model"):
        column.subtract(learned(Gaussian(), [1e12], [0]))


@pytest.mark.parametrize("value", [0.0, 0.7])
def test_forgetting_may_leave_a_constant_column(value):
    column = learned(Gaussian(), [5.3, value, value, value], [0, 0, 0, 1])
    rest = column.subtract(learned(Gaussian(), [5.3], [0]))
    assert_array_equal(rest.log_likelihood(np.array([value, 2.0])), 0)


WEATHER = ["Overcast"] * 5 + ["Rainy"] * 4 + ["Sunny"] * 5 + [""]
PLAYED = [1] * 5 + [1, 1, 0, 0] + [1, 1, 1, 0, 0] + [0]


@pytest.mark.parametrize(
    ("alpha", "sunny", "overcast"),
    [(0.0, [2 / 4, 3 / 10], [0, 5 / 10]), (1.0, [3 / 7, 4 / 13], [1 / 7, 6 / 13])],
)
def test_categorical_is_the_frequency_table(alpha, sunny, overcast):
    column = learned(Categorical(alpha=alpha), WEATHER, PLAYED)
    shares = np.exp(column.log_likelihood(["Sunny", "Overcast", "Foggy", ""]))
    assert_allclose(shares, [sunny, overcast, [1, 1], [1, 1]])


def test_categorical_holds_only_the_pairs_that_it_saw():
    column = learned(Categorical(), [f"c{n}" for n in range(5000)], np.arange(5000) % 1000, 1000)
    assert column.n_stored == 5000
    assert_array_equal(column.log_likelihood(["c7", "c4321"]).argmax(axis=1), [7, 321])


def test_neighbourhood_is_the_share_within_the_radius():
    random = np.random.default_rng(0)
    points, labels = random.integers(8, size=(60, 2)), random.integers(2, size=60)
    centres = np.tile(points, (3000, 1))  # with over a million neighbours, so several blocks
    is_near = np.linalg.norm(points[:, None] - points, axis=2) <= 2
    expected = (is_near @ np.eye(2)[labels] + 1) / (np.bincount(labels) + 2)
    column = learned(RadiusNeighbours(radius=2.0), points, labels)
    assert_allclose(
        np.exp(column.log_likelihood(centres.astype(float))), np.tile(expected, (3000, 1))
    )


def test_neighbourhood_with_missing_cells_and_an_empty_circle():
    points = [[0, 0], [0, NAN], [9, 9], [0, 9], [9, 0]]
    column = learned(RadiusNeighbours(radius=1.0, alpha=0.0), points, [0, 0, 0, 1, 1])
    scores = column.log_likelihood(np.array([[0, 0], [0, NAN], [NAN, NAN], [5, 5]]))
    assert_allclose(np.exp(scores), [[1 / 2, 0], [2 / 3, 1 / 2], [1, 1], [1, 1]])


def plain_and_weighted(X, y, **options):
    """Probabilities for the odd rows, from the even ones."""
    train, test = ({str(n): column for n, column in enumerate(X[s::2].T)} for s in (0, 1))
    labels, names = y[::2], [str(label) for label in np.unique(y)]
    joint = JointModel(dict.fromkeys(train, Gaussian()))
    joint = joint.count(train, names, Targets(labels, len(names)))
    draws = np.arange(len(labels), dtype=np.uint64)
    sample_keys = SampleKeys(draws, draws, labels, np.ones(len(labels)))
    sample = left_out(joint, True, train, np.eye(len(names))[labels], sample_keys)
    return [
        posterior(joint.scores(test, w)) for w in (None, fit_weights(joint, sample, **options)[0])
    ]


def test_the_unit_of_a_column_changes_no_probability():
    X, y = datasets.load_iris(return_X_y=True)
    scaled = plain_and_weighted(X * [1e6, 1, 1e-6, 1], y)
    assert_allclose(scaled, plain_and_weighted(X, y), atol=1e-3)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda X: np.exp(1.5 * X),
        lambda X: np.maximum(X, 0) ** 2,
        lambda X: np.where(np.random.default_rng(0).random(X.shape) < 0.01, 99999, X),
    ],
    ids=["skewed", "mostly zero", "outliers"],
)
def test_weighting_beats_plain_and_is_calibrated(spoil):
    X, y = datasets.make_classification(
        1500,
        12,
        n_informative=4,
        n_redundant=6,
        n_classes=3,
        n_clusters_per_class=1,
        random_state=1,
    )
    plain, weighted = plain_and_weighted(spoil(X), y)
    accuracy = np.mean(weighted.argmax(axis=1) == y[1::2])
    assert accuracy > np.mean(plain.argmax(axis=1) == y[1::2]) + 0.03
    assert weighted.max(axis=1).mean() == pytest.approx(accuracy, abs=0.04)


def test_a_long_column_keeps_few_bins_however_it_is_added_up():
    values, labels = np.random.default_rng(0).normal(size=9000), np.arange(9000) % 2
    cuts = slice(100), slice(100, 5000), slice(5000, None)
    few, some, rest = (learned(Gaussian(), values[cut], labels[cut]) for cut in cuts)
    whole = learned(Gaussian(), values, labels).merge([])
    assert 256 < len(set(whole.bins)) <= 1024
    for same in few.merge([some.merge([]), rest]), whole.merge([few]).subtract(few):
        assert_array_equal(same.bins, whole.bins)
        assert_array_equal(same.bin_counts, whole.bin_counts)


def test_wider_bins_give_nearly_the_same_evidence():
    values = np.random.default_rng(0).normal(size=9000)
    column = learned(Gaussian(), values, (np.sin(3 * values) > 0).astype(int))
    wide = column.merge([]).evidence(values).sums  # bins widen only on merging
    exact = column.evidence(values).sums
    assert 0 < np.abs(wide - exact).mean() < 0.02 * np.abs(exact).mean()


def test_a_wide_fit_in_its_main_directions_is_nearly_the_whole_fit():
    X, y = datasets.make_classification(600, 120, n_informative=6, n_redundant=80, random_state=0)
    confined = plain_and_weighted(X, y)[1]
    assert_array_equal(confined, plain_and_weighted(X, y)[1])
    assert_allclose(confined, plain_and_weighted(X, y, max_directions=1000)[1], atol=0.02)


@pytest.mark.parametrize("leaves_out", [False, True])
def test_columns_of_numbers_answer_together_as_they_do_alone(leaves_out):
    random, rows = np.random.default_rng(0), 12_000  # too many for all columns to go at once
    numbers = random.normal(size=(7, rows)).round(1) * 10.0 ** np.arange(-3, 4)[:, None]
    numbers[random.random(numbers.shape) < 0.1], numbers[2], numbers[4] = NAN, NAN, 7
    table = {f"x{place}": values for place, values in enumerate(numbers)}
    targets = Targets(random.integers(3, size=rows), 3, np.full(rows, 0.3))
    alone = {name: Gaussian().count(values, targets) for name, values in table.items()}
    group = Gaussian.group(Gaussian.group(dict.fromkeys(table, Gaussian())).count(table, targets))
    own = 0.3 * np.eye(3)[targets.labels] if leaves_out else None
    weights_by_column = {name: ColumnWeights(random.random(5), np.empty((0, 3))) for name in table}
    expected = sum(
        alone[name].evidence(table[name], own).weighed(weights_by_column[name]) for name in table
    )
    assert_allclose(sum(group.weigh(table, weights_by_column, own)), expected, atol=1e-8)
    if leaves_out:
        among = random.integers(3, size=(rows, 2))
        for name, found in group.evidence_among(table, own, among).items():
            expected = alone[name].evidence_among(table[name], own, among)
            assert_allclose(found.sums, expected.sums, atol=1e-8)


@pytest.mark.parametrize("limit", [50, 1 << 62])
def test_keys_are_sorted_as_argsort_does(limit):
    keys = np.random.default_rng(0).integers(-limit, limit, 500)
    assert_array_equal(sorted_with_order(keys), [np.sort(keys), keys.argsort(kind="stable")])


@pytest.mark.parametrize("n_labels", [6, 600], ids=["dense", "sparse"])
def test_running_counts_are_those_in_earlier_slots(n_labels):
    table = np.random.default_rng(0).poisson(0.5, (n_labels, 9)) * 0.3
    table[2] = table[6:] = 0
    slots, labels = table.T.nonzero()
    running = RunningCounts(labels, slots, table[labels, slots], (n_labels, 10))
    asked = np.array([9, 0, 4, 4, 1])
    assert_allclose(running.at(asked).T, [table[:, :slot].sum(axis=1) for slot in asked])


def test_ranking_takes_no_room_for_the_labels_that_a_bin_lacks():
    values = np.random.default_rng(0).normal(size=1000)
    column = learned(Gaussian(), values, range(1000), 1000)
    unused = len(pickle.dumps(column))
    column.evidence(values[:2])
    assert len(pickle.dumps(column)) < 5 * unused
