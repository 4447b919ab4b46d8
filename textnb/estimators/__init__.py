"""scikit-learn estimators, thin over the engine, the vectorizer and the model."""

from textnb.estimators.classifier import Classifier
from textnb.estimators.discrete import BernoulliNB, CategoricalNB, ComplementNB, MultinomialNB
from textnb.estimators.gaussian import GaussianNB
from textnb.estimators.vectorizer import Vectorizer

__all__ = [
    "BernoulliNB",
    "CategoricalNB",
    "Classifier",
    "ComplementNB",
    "GaussianNB",
    "MultinomialNB",
    "Vectorizer",
]
