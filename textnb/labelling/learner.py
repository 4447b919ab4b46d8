"""The model that guesses: refitted to each new answer, with the input as its unlabelled pool.

A model of tags takes no pool or keywords, and learns from the answers alone.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from textnb.arrays import Floats, Indices
from textnb.batch import Batch
from textnb.bayes.joint import posterior
from textnb.bayes.tags.scoring import logistic
from textnb.inputs.tags import as_label
from textnb.labelling.store import Answer, Labels
from textnb.labelling.texts import Texts
from textnb.labelling.words import WordMatrix
from textnb.limits import DEFAULT_LIMITS
from textnb.model import Model
from textnb.model.counting import count
from textnb.model.explain import Explainer
from textnb.model.fitted import FittedModel, fit
from textnb.model.keywords import Keywords
from textnb.model.parts import Highlights
from textnb.model.pool import Pool
from textnb.model.schema import Schema
from textnb.model.semisupervised import fit_with_pool, schema_without_examples
from textnb.model.settings import Settings
from textnb.model.tags.fitted import TagModel

SHOWN_CHARACTERS = 10_000
# Refitting has to keep up with a person, so it works on a sample, redrawn every so many answers.
_SAMPLE_TEXTS, _SAMPLE_CHARACTERS, _ANSWERS_A_SAMPLE = 5000, 4_000_000, 200
_TAKEOVER = 10  # answers for each label, until which a starting model makes the guesses
_CHANGE_SPAN = 20  # answers


class Supervision(NamedTuple):
    """The labels, answers and keywords that a person has given."""

    names: frozenset[str]  # of all labels, used or not
    answers: tuple[Answer, ...]
    keywords: Keywords

    @property
    def labels(self) -> set[str]:
        """Those that a model can have."""
        return {label for answer in self.answers for label in answer.labels} | {*self.keywords}


class Guess(NamedTuple):
    labels: Labels
    probabilities: dict[str, float]
    highlights: Highlights  # with evidence for the first of `sides`, against the second
    sides: tuple[str, str]


class Change(NamedTuple):
    """What share of the guesses the latest so many answers changed."""

    answers: int
    share: float


class Sample:
    """Some of the input's texts, counted once: the pool to learn from and to choose from."""

    def __init__(self, texts: Texts, schema: Schema, number: int) -> None:
        rows = np.random.default_rng(number).permutation(len(texts))[:_SAMPLE_TEXTS]
        chosen = [text[:SHOWN_CHARACTERS] for text in texts.take(rows)]
        size = np.cumsum([len(text) for text in chosen]).searchsorted(_SAMPLE_CHARACTERS)
        self.number, self.rows, self.words = number, rows[:size], WordMatrix(chosen[:size])
        self._parts = list(_batches(chosen[:size]))
        self._features = [schema.features(part) for part in self._parts]
        self._schema = schema

    @cached_property
    def pool(self) -> Pool:
        return Pool.of(self._schema, self._parts)

    def probabilities(self, fitted: FittedModel, is_own: bool) -> Floats:
        """[text, label]. A model that `is_own` has this sample's schema."""
        if is_own:
            scores = list(map(fitted.scores_of, self._parts, self._features))
        else:
            scores = [fitted.scores(fitted.schema.select(part)) for part in self._parts]
        return (logistic if isinstance(fitted, TagModel) else posterior)(np.vstack(scores))


@dataclass(frozen=True)
class Guesses:
    """A model, and what it makes of the sample."""

    fitted: FittedModel
    sample: Sample
    probabilities: Floats  # [text of the sample, label]
    offered: dict[str, list[str]]  # words, by label
    change: Change | None

    @property
    def labels(self) -> Labels:
        return self.fitted.labels

    @property
    def cutoff(self) -> float | None:
        """The probability at which a tag is given. None unless the labels are tags."""
        return _cutoff(self.fitted)

    def of(self, text: str) -> Guess:
        records = self.fitted.schema.select(next(_batches([text[:SHOWN_CHARACTERS]])))
        found = next(Explainer(self.fitted, most=0).explain(records))
        highlights = max(found.highlights.values(), key=len)  # a mail model's body
        labels = (found.likeliest,) if self.cutoff is None else tuple(found.prediction)
        return Guess(labels, found.probabilities, highlights, (found.likeliest, found.rival))


class Learner:
    """`start` is a model from elsewhere, to guess until there are answers enough."""

    def __init__(self, texts: Texts, start: Model | None = None, multi_label: bool = False) -> None:
        self._texts, self._start = texts, start
        self._multi_label = multi_label
        self._schema = schema_without_examples(None, Settings.of(multi_label=multi_label))
        self.sample = Sample(texts, self._schema, 0)
        self._earlier: deque[tuple[int, Indices]] = deque()  # numbers of answers, and guesses then

    def fit(self, supervision: Supervision) -> Guesses | None:
        """The refitted model's guesses; None until there are two labels to tell apart."""
        number = len(supervision.answers) // _ANSWERS_A_SAMPLE
        if number != self.sample.number and len(self.sample.rows) < len(self._texts):
            self.sample = Sample(self._texts, self._schema, number)
            self._earlier.clear()
        start = self._start if self._start and supervision.names >= {*self._start.labels} else None
        if (
            start
            and supervision.labels <= {*start.labels}
            and len(supervision.answers) < _TAKEOVER * len(start.labels)
        ):
            fitted = start.fitted
        elif not self._is_enough(supervision):
            return None
        else:
            fitted = self._fitted(supervision, lambda: self.sample.pool)
        is_own = not start or fitted is not start.fitted
        probabilities = self.sample.probabilities(fitted, is_own)
        offered: dict[str, list[str]] = {}
        if (cutoff := _cutoff(fitted)) is None:
            offered.update(
                zip(fitted.labels, self.sample.words.offered(probabilities), strict=True)
            )
            is_given = probabilities.argmax(axis=1)[:, None] == np.arange(len(fitted.labels))
        else:
            is_given = probabilities >= cutoff
        guessed = np.array([hash(tuple(compress(fitted.labels, row))) for row in is_given.tolist()])
        change = self._change(len(supervision.answers), guessed) if is_own else None
        return Guesses(fitted, self.sample, probabilities, offered, change)

    def final(self, supervision: Supervision) -> Model | None:
        """What `train` makes of the answers and keywords, with all the texts as its pool."""
        if not self._is_enough(supervision):
            return None
        return Model(
            self._fitted(supervision, lambda: Pool.of(self._schema, _batches(self._texts.texts)))
        )

    def _is_enough(self, supervision: Supervision) -> bool:
        """A model needs two labels, or else a tag and an answer without it."""
        has_untagged = any(not answer.labels for answer in supervision.answers)
        return len(supervision.labels) + has_untagged >= 2

    def _fitted(self, supervision: Supervision, pool: Callable[[], Pool]) -> FittedModel:
        texts = [answer.text for answer in supervision.answers]
        if self._multi_label:
            examples = _batches(texts, [as_label(answer.labels) for answer in supervision.answers])
            return fit(self._schema, count(self._schema, examples, DEFAULT_LIMITS))
        examples = _batches(texts, [answer.labels[0] for answer in supervision.answers])
        return fit_with_pool(pool(), examples, supervision.keywords)

    def _change(self, answers: int, guessed: Indices) -> Change | None:
        """Once guesses stop changing, more answers add little (stabilizing predictions)."""
        earlier = self._earlier
        while earlier and earlier[-1][0] >= answers:
            earlier.pop()
        earlier.append((answers, guessed))
        while len(earlier) > 1 and earlier[1][0] <= answers - _CHANGE_SPAN:
            earlier.popleft()
        span = answers - earlier[0][0]
        return (
            Change(span, float(np.mean(earlier[0][1] != guessed))) if span >= _CHANGE_SPAN else None
        )


def _cutoff(fitted: FittedModel) -> float | None:
    return fitted.tag_weights.cutoff if isinstance(fitted, TagModel) else None


def _batches(texts: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Batch]:
    return Batch("text", "", [""] * len(texts), {"text": texts}, labels).in_blocks()
