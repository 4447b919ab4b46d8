"""Testing a given model, or training on part of the examples and testing on the rest."""

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from functools import partial
from math import ceil
from typing import Any, Unpack

import numpy as np

from textnb.arrays import Indices
from textnb.batch import Batch
from textnb.bayes.joint import positions_in
from textnb.errors import Notify, OptionError, TextnbError
from textnb.evaluation import tags
from textnb.evaluation.answers import Answers, commonest_labels, label_scores
from textnb.evaluation.dataset import Dataset, Split, Write, labelled_pairs, scored_examples
from textnb.evaluation.mail import Verdicts, by_arrival, noting_arrivals
from textnb.evaluation.metrics import Evaluation
from textnb.files.write import StrPath
from textnb.inputs.source import Data, Source, as_table
from textnb.model import Model
from textnb.model.counting import TrainingStats, check_labels
from textnb.model.fitted import FittedModel, fit
from textnb.model.model import as_model
from textnb.model.predict import result_columns
from textnb.model.schema import Schema
from textnb.model.settings import Settings, TrainingOptions, split_options
from textnb.model.unsure import Scored, check_min_confidence, scored
from textnb.tables.infer import listed

_FOLDS = 5
# The input's commonest labels are known only at its end, so a page keeps the scores of the model's.
_GUESSED_LABELS = 24
_RATE = "max_false_positive_rate"  # the one setting that a finished model can take


def evaluate(
    data: Data,
    labels: Iterable[Any] | None = None,
    *,
    model: Model | StrPath | None = None,
    folds: int | None = None,
    test_size: float | None = None,
    seed: int | None = None,
    min_confidence: float = 0.0,
    language: str | None = None,
    keep: bool = False,
    write: Write | None = None,
    **options: Unpack[TrainingOptions],
) -> Evaluation | tags.TagEvaluation:
    """Measure a model, or the models that these options train, on labelled examples.

    Args:
        data: The examples, as for `textnb.train`.
        labels: One for each, unless `data` holds them.
        model: A model or its path, to test on all the examples instead of training.
        folds: For stratified cross-validation: 5, unless `model` or `test_size` is given.
        test_size: The share of examples to test on, after training on the rest.
        seed: For the shuffle; 0 by default.
        min_confidence: From 0 to 1. A prediction below it is unsure, as in `Model.classify`.
        language: With the sentiment model, as in `Model.classify`.
        keep: Whether the result keeps the records and the models, as a report page needs.
        write: Is given each batch's predictions and records, as `Results.write` takes them.
        **options: Those of `textnb.train`.
    """
    check_options(model, folds, test_size, seed, options)
    check_min_confidence(min_confidence)
    settings, rest = split_options(options)
    source = Source.of(data, labels, rest)
    if model is not None:
        rate = options.get("max_false_positive_rate")
        fitted = as_model(model).using(language).fitted.with_false_positive_rate(rate)
        if fitted.schema.settings.multi_label:
            return tags.of_model(
                tags.TagEvaluation({}, min_confidence, keep), fitted, source, write
            )
        if settings.multi_label:
            raise OptionError("the model of -m gives one label, not tags; drop --multi-label")
        return _of_model(fitted, source, min_confidence, keep, write)
    if language is not None:
        raise OptionError("--language is for the sentiment model; add -m sentiment, or drop it")
    schema = Schema.choose(source, settings)
    arrivals: list[float | None] = []
    pairs = noting_arrivals(labelled_pairs(source, schema), arrivals)
    dataset = Dataset(schema, pairs, source.options.limits, keep_originals=bool(write))
    if not settings.multi_label:
        check_labels(names := set(dataset.labels))
        if len(names) < 2:
            raise TextnbError(
                f"the input has only the label {names.pop()!r}; give examples of two labels or more"
            )
    if test_size is None:
        splits, description = _folds(dataset, folds or _FOLDS, seed or 0, source.notify)
    else:
        splits, description = _holdout(dataset, test_size, seed or 0, source.notify)
    if settings.multi_label:
        tagged = tags.TagEvaluation(description, min_confidence, keep)
        return tags.of_splits(tagged, dataset, splits, write)
    is_mail = len(arrivals) == len(dataset)
    result = _of_splits(dataset, splits, description, is_mail, min_confidence, keep, write)
    return replace(result, by_arrival=by_arrival(dataset, arrivals)) if result.mail else result


def check_options(
    model: object, folds: int | None, test_size: float | None, seed: int | None, options: Any
) -> None:
    names = {f.name for f in fields(Settings)} - {_RATE, "multi_label"}
    training = [name for name in options if name in names]
    splitting = {"folds": folds, "test_size": test_size, "seed": seed}
    training += [name for name, value in splitting.items() if value is not None]
    if model is not None and training:
        option = training[0].replace("_", "-")
        raise OptionError(f"--{option} is for training, but -m tests a finished model; drop one")
    if folds is not None and test_size is not None:
        raise OptionError("--folds and --test-size are two ways to split; choose one")
    if folds is not None and folds < 2:
        raise OptionError("--folds must be 2 or more")
    if test_size is not None and not 0 < test_size < 1:
        raise OptionError("--test-size must be between 0 and 1, such as 0.25")
    if seed is not None and not 0 <= seed < 2**32:
        raise OptionError(f"--seed must be from 0 to {2**32 - 1}")


def _of_model(
    fitted: FittedModel, source: Source, min_confidence: float, keep: bool, write: Write | None
) -> Evaluation:
    known = fitted.labels
    curve_labels = commonest_labels(known, fitted.joint.examples, _GUESSED_LABELS) if keep else ()
    truth: list[str] = []
    sources: list[str] = []
    parts, records, verdicts = [], [], Verdicts()
    for read, examples, found in scored_examples(fitted, source):
        truth += examples.labels
        sources += examples.sources
        parts.append(Answers.of(known, found, examples.labels, curve_labels))
        records += [examples] * keep
        if read.messages:
            verdicts.add(fitted, found.scores, examples.labels)
        if write:
            write(_predictions(known, examples, found, min_confidence), as_table(read))
    check_labels(names := {*known, *truth})
    labels, unknown = tuple(sorted(names)), tuple(sorted(names - {*known}))
    if unknown:
        source.notify(
            f"the model has no label {listed(unknown)}, so those examples count as errors; "
            f"--map can rename them to {listed(known)}"
        )
    places = positions_in(labels, truth)
    if keep and {*(wanted := commonest_labels(labels, np.bincount(places)))} - {*curve_labels}:
        curve_labels = wanted
        parts = [Answers.of(known, scored(fitted, part), part.labels, wanted) for part in records]
    return Evaluation(
        labels,
        places,
        Answers.joined(parts),
        sources,
        split={},
        unknown_labels=unknown,
        records=Batch.join(records) if keep else None,
        models=[Model(fitted)] * keep,
        scored_by=np.zeros(len(truth), np.intp) if keep else None,
        curve_labels=curve_labels,
        mail=verdicts.figures(),
        min_confidence=min_confidence,
    )


def _folds(
    dataset: Dataset, folds: int, seed: int, notify: Notify
) -> tuple[list[Split], dict[str, Any]]:
    has_tags = dataset.schema.settings.multi_label
    strata = tags.rarest_tags(dataset.labels) if has_tags else dataset.labels
    names = np.array(sorted(set(strata)), object)
    labels = positions_in(names.tolist(), strata)
    if (distinct := int(dataset.groups.max()) + 1) < 2:
        raise TextnbError("all the examples are the same, so none can be held out; give more")
    if distinct < folds:
        notify(f"with only {distinct} different examples, there are only {distinct} folds")
        folds = distinct
    if not has_tags and len(rare := names[np.bincount(labels) < folds]):
        notify(f"labels with fewer examples than folds, so measured roughly: {listed(rare)}")
    numbers = fold_numbers(labels, dataset.groups, folds, seed)
    tested = [np.flatnonzero(numbers == fold) for fold in range(folds)]
    by_fold = [dataset.count(rows) for rows in tested]

    def all_but(fold: int) -> TrainingStats:
        first, *rest = by_fold[:fold] + by_fold[fold + 1 :]
        return first.merge(rest, dataset.schema, dataset.limits)

    splits: list[Split] = [(partial(all_but, fold), rows) for fold, rows in enumerate(tested)]
    return splits, {"folds": folds, "seed": seed}


def _holdout(
    dataset: Dataset, test_size: float, seed: int, notify: Notify
) -> tuple[list[Split], dict[str, Any]]:
    trained, tested = holdout(len(dataset), test_size, seed)
    if crossing := int(np.isin(dataset.groups[tested], dataset.groups[trained]).sum()):
        notify(
            f"test examples that repeat a training example, which flatters the result: "
            f"{crossing:,}; --folds keeps repeats together"
        )
    description = {"test_size": test_size, "seed": seed, "training_examples": len(trained)}
    return [(partial(dataset.count, trained), tested)], description | {"crossing_repeats": crossing}


def _of_splits(
    dataset: Dataset,
    splits: list[Split],
    description: dict[str, Any],
    gives_verdicts: bool,
    min_confidence: float,
    keep: bool,
    write: Write | None,
) -> Evaluation:
    labels = tuple(sorted(set(dataset.labels)))
    truth = positions_in(labels, dataset.labels)
    tested = np.concatenate([rows for _, rows in splits])
    curve_labels = commonest_labels(labels, np.bincount(truth[tested])) if keep else ()
    # Predictions are written in the input's order, so they wait for the last fold.
    waiting = len(dataset) if write else 0
    to_write = Scored(np.empty((waiting, len(labels))), np.empty(waiting, np.bool_))
    models: list[Model | None] = []
    unknown: set[str] = set()
    sources: list[str] = []
    parts, verdicts = [], Verdicts()
    for count_training, fold in splits:
        known, fitted = _trained(dataset.schema, count_training())
        places = positions_in(known, labels)
        for rows, examples, found in _scored(dataset, fitted, fold):
            sources += examples.sources
            parts.append(Answers.of(known, found, examples.labels, curve_labels))
            if fitted and gives_verdicts:
                verdicts.add(fitted, found.scores, examples.labels)
            if write:
                to_write.scores[rows] = label_scores(found.scores, places)
                to_write.has_evidence[rows] = found.has_evidence
        unknown |= {*labels} - {*known}
        models += [Model(fitted) if fitted else None] * keep
        del fitted  # or it would lie beside the next fold's
    rows = tested[order := tested.argsort()]
    if write:
        _write_predictions(dataset, labels, rows, to_write, min_confidence, write)
    scored_by = np.arange(len(splits)).repeat([len(fold) for _, fold in splits])
    return Evaluation(
        labels,
        truth[rows],
        Answers.joined(parts, order),
        [sources[place] for place in order.tolist()],
        split=description,
        unknown_labels=tuple(sorted(unknown)),
        records=dataset.examples.take(rows) if keep else None,
        models=models,
        scored_by=scored_by[order] if keep else None,
        curve_labels=curve_labels,
        mail=verdicts.figures(),
        min_confidence=min_confidence,
    )


def _trained(schema: Schema, stats: TrainingStats) -> tuple[Sequence[str], FittedModel | None]:
    """The labels, and the model if there are two or more."""
    labels = stats.joint.labels
    return labels, fit(schema, stats) if len(labels) > 1 else None


def _scored(
    dataset: Dataset, fitted: FittedModel | None, rows: Indices
) -> Iterable[tuple[Indices, Batch, Scored]]:
    """As `Dataset.scored`. Without a model, the one label that was left to learn is certain."""
    if fitted:
        return dataset.scored(fitted, rows)
    certain = Scored(np.zeros((len(rows), 1)), np.ones(len(rows), np.bool_))
    return [(rows, dataset.examples.take(rows), certain)]


def _write_predictions(
    dataset: Dataset,
    labels: Sequence[str],
    rows: Indices,
    found: Scored,
    min_confidence: float,
    write: Write,
) -> None:
    """`found` is by row of the dataset."""
    for block in dataset.blocks(rows, dataset.limits.scores_at_once // len(labels)):
        own = Scored(found.scores[block], found.has_evidence[block])
        columns = _predictions(labels, dataset.examples.take(block), own, min_confidence)
        write(columns, dataset.originals.take(block))


def _predictions(
    labels: Sequence[str], examples: Batch, found: Scored, min_confidence: float
) -> dict[str, Any]:
    truth = {"source": examples.sources, "true_label": examples.labels}
    return truth | result_columns(labels, *found, min_confidence)


def fold_numbers(labels: Indices, groups: Indices, folds: int, seed: int) -> Indices:
    """Each example's fold. Groups, numbered from 0, stay whole and are dealt out label by label."""
    _, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
    shuffled = np.random.RandomState(seed).permutation(len(firsts))
    # Large groups go first, or two of them might fall into one fold while another gets none.
    order = shuffled[np.lexsort((-sizes[shuffled], labels[firsts][shuffled]))]
    fold_of_group = np.empty(len(order), np.intp)
    fold_of_group[order] = np.arange(len(order)) % folds
    return fold_of_group[groups]


def holdout(examples: int, test_size: float, seed: int) -> tuple[Indices, Indices]:
    """The training and test rows of scikit-learn's `train_test_split`, each in input order."""
    tested = ceil(test_size * examples)
    if tested >= examples:
        raise TextnbError(
            f"--test-size {test_size} leaves none of {examples:,} examples to train on; lower it"
        )
    shuffled = np.random.RandomState(seed).permutation(examples)
    return np.sort(shuffled[tested:]), np.sort(shuffled[:tested])
