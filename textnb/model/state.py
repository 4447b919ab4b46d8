"""All that a model knows, and the three ways in which that changes: adding, taking, merging."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from textnb.arrays import Floats
from textnb.bayes.counts import Counts
from textnb.bayes.engine import Engine, Weights, positions_in
from textnb.bayes.pruning import pruned, within_budget
from textnb.bayes.sample import Sample
from textnb.bayes.weighting import carried_over, fit_weights
from textnb.errors import TextnbError
from textnb.features.columns import Column
from textnb.features.words import counted_words, distinct_words
from textnb.model.ledger import Ledger
from textnb.model.lesson import Lesson, check_labels
from textnb.model.records import Records
from textnb.model.reservoir import budget
from textnb.model.schema import Schema
from textnb.model.settings import Settings
from textnb.model.verdicts import Cutoffs, Judge


@dataclass(frozen=True)
class History:
    """What lets a model change exactly. Pruned and built-in models have none."""

    ledger: Ledger
    sample: Sample


@dataclass(frozen=True)
class State:
    schema: Schema
    engine: Engine
    weights: Weights | None  # of any method but plain
    words: bytes  # the vocabulary's single words, one a line
    history: History | None
    accuracy: float | None  # estimated from examples that were left out
    is_trimmed: bool = False  # rare n-grams were dropped to stay within the memory budget
    cutoffs: Cutoffs | None = None  # if it had a label `spam` and a sample when last fitted

    @property
    def ledger(self) -> Ledger:
        return self.history.ledger if self.history else Ledger()

    def scores(self, records: Records, own: Floats | None = None) -> Floats:
        """[record, label] log posteriors, but for a constant for each record."""
        if own is not None:
            self.require_counts("leave examples out")
        return self.engine.scores(self.schema.table(records), self.weights, own)

    @property
    def judge(self) -> Judge | None:
        """What gives mail its verdicts; None if no label is `spam`."""
        return Judge.of(self.engine, self.cutoffs, self.schema.settings.max_false_positive_rate)

    def with_false_positive_rate(self, rate: float) -> "State":
        """The same model with its spam cutoff set for another rate."""
        Settings.of(max_false_positive_rate=rate)
        settings = replace(self.schema.settings, max_false_positive_rate=rate)
        return replace(self, schema=replace(self.schema, settings=settings))

    def require_counts(self, action: str) -> None:
        if self.schema.settings.method == "nbsvm":
            raise TextnbError(
                f"can't {action} with an nbsvm model: it is fitted to all its examples at once, "
                "not added up from counts; train it again, or use the default method"
            )

    def check(self) -> None:
        """Raise a built-in error if the parts don't fit together, as in a file that was edited."""
        Settings.of(**vars(replace(self.schema.settings, stem=None)))  # a stemmer imports slowly
        probe: dict[str, Column] = {
            name: np.zeros(1) if kind == "number" else ["a"]
            for name, kind in self.schema.layout.columns.items()
        }
        labels = self.engine.labels
        if (
            self.scores(Records(probe)).shape != (1, len(set(map(str.strip, labels))))
            or len(labels) < 2
        ):
            raise ValueError("its labels don't match its counts")
        if (judge := self.judge) and not judge.ham_cutoff < judge.spam_cutoff:
            raise ValueError("its cutoffs are out of order")


def taught(schema: Schema, lesson: Lesson) -> State:
    """A new model."""
    engine, settings = lesson.engine, schema.settings
    _require_two_labels(engine, "the input has")
    if settings.prunes:
        engine = pruned(engine, settings.min_count, settings.max_features)
    if settings.method == "nbsvm":
        from textnb.model import nbsvm

        engine, weights, accuracy = nbsvm.fit(schema, engine, lesson.reservoir)
        return State(schema, engine, weights, _counted(lesson.words, engine), None, accuracy)
    words = _counted(lesson.words, engine) if settings.prunes or lesson.is_trimmed else lesson.words
    sample = lesson.reservoir.scored(schema, engine, lesson.ledger)
    state = _fitted(schema, engine, words, History(lesson.ledger, sample), lesson.is_trimmed)
    return replace(state, history=None) if settings.prunes else state


def changed(state: State, added: Lesson | None, removed: Lesson | None) -> State:
    """After learning one lesson and forgetting another, which the ledger must hold."""
    schema, engine, history = state.schema, state.engine, state.history
    words, is_trimmed = state.words, state.is_trimmed
    if added:
        check_labels({*engine.labels, *added.engine.labels})
        whole = engine.plus([added.engine])
        engine = within_budget(whole)
        is_trimmed |= added.is_trimmed or engine is not whole
        words = distinct_words([words, added.words])
    if removed:
        engine = engine.minus(removed.engine)
        _require_two_labels(engine, "that would leave the model with")
    words = _counted(words, engine) if removed or is_trimmed else words
    if history is None:
        return _unfitted(state, engine, words)
    ledger = history.ledger.plus([added.ledger]) if added else history.ledger
    ledger = ledger.minus(removed.ledger) if removed else ledger
    samples = [added.reservoir.scored(schema, engine, ledger)] if added else []
    older = _sample_for(state, history, engine)
    is_held = ledger.copies(older.digests, engine.labels)[
        np.arange(len(older.labels)), older.labels
    ]
    samples.append(older.only(is_held > 0))
    return _fitted(
        schema, engine, words, History(ledger, _pooled(schema, engine, samples)), is_trimmed
    )


def merged(states: Sequence[State]) -> State:
    """Of models with the same schema."""
    first = states[0]
    check_labels({label for state in states for label in state.engine.labels})
    whole = first.engine.plus([state.engine for state in states[1:]])
    engine = within_budget(whole)
    is_trimmed = engine is not whole or any(state.is_trimmed for state in states)
    words = distinct_words(state.words for state in states)
    words = _counted(words, engine) if is_trimmed else words
    histories = [state.history for state in states if state.history]
    if len(histories) < len(states):
        return _unfitted(max(states, key=lambda s: s.engine.examples.sum()), engine, words)
    ledger = histories[0].ledger.plus([history.ledger for history in histories[1:]])
    samples = [
        _sample_for(s, history, engine) for s, history in zip(states, histories, strict=True)
    ]
    history = History(ledger, _pooled(first.schema, engine, samples))
    return _fitted(first.schema, engine, words, history, is_trimmed)


def _fitted(
    schema: Schema, engine: Engine, words: bytes, history: History, is_trimmed: bool
) -> State:
    weights, sample = None, history.sample
    if schema.settings.is_weighted:
        weights, sample = fit_weights(engine, sample)
    accuracy = sample.accuracy(engine.examples)
    history = History(history.ledger, sample)
    cutoffs = Cutoffs.fitted(engine, sample, schema.settings.max_false_positive_rate)
    return State(schema, engine, weights, words, history, accuracy, is_trimmed, cutoffs)


def _unfitted(state: State, engine: Engine, words: bytes) -> State:
    """With new counts and no sample to refit on, the old weights stand."""
    weights = state.weights and carried_over(state.weights, state.engine.labels, engine.labels)
    return replace(state, engine=engine, weights=weights, words=words, history=None, accuracy=None)


def _sample_for(state: State, history: History, engine: Engine) -> Sample:
    return history.sample.relabelled(positions_in(engine.labels, state.engine.labels))


def _pooled(schema: Schema, engine: Engine, samples: Sequence[Sample]) -> Sample:
    """One sample from several; of an example that is in two, the earlier's scores are kept."""
    sample = Sample.joined(samples)
    return sample.only(sample.winners(budget(schema, len(engine.labels))))


def _counted(words: bytes, engine: Engine) -> bytes:
    tallies = [column.tally for column in engine.columns.values() if isinstance(column, Counts)]
    return counted_words(words, tallies)


def _require_two_labels(engine: Engine, subject: str) -> None:
    if len(engine.labels) < 2:
        held = f"only the label {engine.labels[0]!r}" if engine.labels else "no examples"
        raise TextnbError(f"{subject} {held}; a model needs examples of two labels or more")
