"""The three ways from counts to scores. All that differs between them is here."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from textnb.bayes.counts import Bernoulli, Complement, Counts, Multinomial
from textnb.bayes.joint import JointModel, Weights
from textnb.bayes.nbsvm import NBSVMText, fit_nbsvm
from textnb.bayes.weighted.calibration import CalibrationSet, is_bulky, rounded
from textnb.bayes.weighted.fitting import fit_weights
from textnb.bayes.weighted.scaling import can_scale, matrix_scaled
from textnb.bayes.weighted.text import WeightedText

if TYPE_CHECKING:
    from textnb.model.counting import TrainingStats
    from textnb.model.schema import Schema

DISTRIBUTIONS: dict[str, type[Counts]] = {
    "multinomial": Multinomial,
    "bernoulli": Bernoulli,
    "complement": Complement,
}


class Fit(NamedTuple):
    joint: JointModel
    weights: Weights | None
    calibration_set: CalibrationSet | None
    accuracy: float | None  # on examples that were left out


class Method:
    """Textbook Naive Bayes, from which the other methods differ in a few hooks."""

    ngrams = 1  # by default
    is_textbook = True  # so it takes --distribution, --radius and --alpha 0
    weighs_groups = False  # so texts are counted by feature group
    takes_tables = True  # and not only text
    can_update = True  # being a sum of counts, it can learn, forget, merge and leave examples out

    def distribution(self, name: str) -> type[Counts]:
        """For a text column, given --distribution."""
        return DISTRIBUTIONS[name]

    def sample_budget(self, usual: float) -> float:
        """How many tokens' worth of examples to keep for `fit`."""
        return usual / 4  # with no weights to fit, the sample only estimates the accuracy

    def prepared(self, schema: "Schema", joint: JointModel) -> JointModel:
        """A new model's counts, with the settings that depend on what was counted."""
        return joint

    def fit(self, schema: "Schema", stats: "TrainingStats") -> Fit:
        return self.calibrate(stats.joint, stats.calibration_set(schema))

    def calibrate(self, joint: JointModel, examples: CalibrationSet) -> Fit:
        """The part of `fit` that is done again after each update."""
        return Fit(joint, None, examples, examples.accuracy(joint.examples))


class Weighted(Method):
    """Naive Bayes with a weight for each kind of evidence: see `bayes.weighted`."""

    ngrams = 3
    is_textbook = False
    weighs_groups = True

    def distribution(self, name: str) -> type[Counts]:
        return WeightedText

    def sample_budget(self, usual: float) -> float:
        return usual

    def prepared(self, schema: "Schema", joint: JointModel) -> JointModel:
        columns = {
            name: column.with_best_basis()
            for name, column in joint.columns.items()
            if isinstance(column, WeightedText) and not schema.preset.is_mail
        }
        return replace(joint, columns=joint.columns | columns)

    def calibrate(self, joint: JointModel, examples: CalibrationSet) -> Fit:
        examples = rounded(examples) if is_bulky(joint, examples) else examples
        weights, examples = fit_weights(joint, examples)
        if can_scale(joint, examples):
            weights, examples = matrix_scaled(joint, weights, examples)
        return super().calibrate(joint, examples)._replace(weights=weights)


class NBSVM(Method):
    """A linear SVM on Naive Bayes ratios: see `bayes.nbsvm`."""

    ngrams = 3
    is_textbook = takes_tables = can_update = False

    def distribution(self, name: str) -> type[Counts]:
        return NBSVMText

    def sample_budget(self, usual: float) -> float:
        return np.inf  # it is fitted to every example

    def fit(self, schema: "Schema", stats: "TrainingStats") -> Fit:
        [reservoir] = stats.reservoirs
        joint, weights, accuracy = fit_nbsvm(
            stats.joint,
            lambda rows: schema.features(reservoir.records.take(rows)),
            reservoir.keys.labels,
            schema.settings.alpha,
        )
        return Fit(joint, weights, None, accuracy)


METHODS = {"weighted": Weighted(), "plain": Method(), "nbsvm": NBSVM()}
