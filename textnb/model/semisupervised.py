"""Training with unlabelled texts and keywords, besides any examples.

Guessed labels give only a table of scores. The counts, the example index and the calibration set
are those of the examples alone.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from textnb.arrays import Floats, Indices
from textnb.batch import Batch
from textnb.bayes.em import Estimate, UnlabelledTexts
from textnb.bayes.sparse import Matrix
from textnb.bayes.weighted.calibration import SampleKeys
from textnb.bayes.weighted.pooled import POOL, FeatureScores, PoolFacts
from textnb.cells import NumberCells
from textnb.errors import Notify, OptionError, TextnbError, ignore
from textnb.inputs.labels import LabelMap
from textnb.inputs.source import Data, Source
from textnb.limits import DEFAULT_LIMITS, Limits
from textnb.model.counting import Reservoir, count
from textnb.model.examples import read_examples
from textnb.model.fitted import FittedModel, fit
from textnb.model.keywords import (
    Keywords,
    KeywordsGiven,
    has_keyword,
    keyword_scores,
    parse_keywords,
)
from textnb.model.pool import Pool, as_pool_texts, column_tokens, text_columns
from textnb.model.pooled import left_out_scores, sampled_examples, stack
from textnb.model.schema import Schema
from textnb.model.settings import Settings
from textnb.model.spam.fitting import filter_notices
from textnb.model.weighting import weighted
from textnb.parallel import in_threads
from textnb.tables.columns import Layout
from textnb.tables.infer import listed
from textnb.text.tokenize import Tokens

_FOLDS = 5
_FEW_MATCHES = 10  # texts
_NO_TEXTS = "--unlabelled has no texts; give it some, or leave it out"
_MOST_CELLS = 50_000_000  # labels times the pool's texts or features


def train_with_pool(
    data: "Data | None",
    labels: Iterable[Any] | None,
    unlabelled: "Data | None",
    keywords: KeywordsGiven | None,
    sample_weight: Iterable[float] | None,
    settings: Settings,
    options: Mapping[str, Any],
) -> FittedModel:
    """`textnb.train`, when it has unlabelled records or keywords. `options` say how to read."""
    parsed = parse_keywords(keywords)
    is_empty = data is None or (isinstance(data, list | tuple) and not data)
    if is_empty and not parsed:
        raise OptionError(
            "there are no labels to learn; give labelled examples, or --keywords LABEL=word,word "
            "for each label"
        )
    source = Source.of(() if data is None else data, labels, options)
    extra = None if unlabelled is None else Source.of(unlabelled, None, options)
    if extra:  # no record is dropped for its label
        extra.options = replace(extra.options, label_map=LabelMap(), uses_labels=False)
    if is_empty:
        schema = schema_without_examples(extra, settings)
        examples: Iterable[Batch] = ()
        source = extra or source
    else:
        schema = Schema.choose(source, settings)
        examples = read_examples(weighted(source, sample_weight), schema)
    pool = read_pool(schema, extra)
    fitted = fit_with_pool(pool, examples, parsed, source.notify, source.options.limits)
    for notice in filter_notices(fitted):
        source.notify(notice)
    return fitted.with_correspondents(source.correspondents.addresses)


def schema_without_examples(unlabelled: Source | None, settings: Settings) -> Schema:
    """For mail if the pool is mail, and else for one text. The first batch isn't used up."""
    if unlabelled is None:
        return Schema(settings, Layout(None, {"text": "text"}))
    try:
        first = unlabelled.first()
    except TextnbError as error:
        raise TextnbError(str(error).replace("the input has no examples", _NO_TEXTS)) from error
    if first.kind == "mail":
        return Schema.choose(unlabelled, settings)
    return Schema(settings, Layout(unlabelled.options.columns.label, {"text": "text"}))


def read_pool(schema: Schema, source: Source | None) -> Pool:
    """The pool of a source, which needs only the schema's text columns. Without one it is empty."""
    if not schema.method.can_update or not schema.method.weighs_groups:
        raise OptionError(
            f"--unlabelled and --keywords go with the default method, not {schema.settings.method}"
        )
    if source is None:
        return Pool.of(schema, ())
    layout = replace(schema.layout, columns=dict.fromkeys(text_columns(schema), "text"))
    # If --text named the examples' columns, the pool's are found as when classifying.
    text = source.options.columns.text
    text = () if schema.layout.label and set(text) <= layout.columns.keys() else text
    batches = (schema.preset.select(layout, batch, text) for batch in source.batches())
    if not len(pool := Pool.of(schema, batches, source.options.limits)):
        raise TextnbError(_NO_TEXTS)
    return pool


def fit_with_pool(
    pool: Pool,
    examples: Iterable[Batch],
    keywords: Keywords,
    notify: Notify = ignore,
    limits: Limits = DEFAULT_LIMITS,
) -> FittedModel:
    """A new model. The pool isn't changed, so it can be fitted again with other examples.

    Args:
        examples: Labelled batches from `Schema.select`; perhaps none.
        keywords: From `parse_keywords`; perhaps none.
    """
    schema, real = pool.schema, count(pool.schema, examples, limits)
    if len({*real.joint.labels, *keywords}) < 2 and keywords:
        raise TextnbError(
            f"there is only the label {listed(keywords)}; give --keywords for another, such as "
            "other=..., or examples of one"
        )
    blanks = count(schema, _blanks(schema, keywords))
    stats = real.merge([blanks], schema, limits) if keywords else real
    supervised = fit(schema, stats)
    assert supervised.weights is not None
    labels = supervised.joint.labels
    if len(stats.joint.labels) < len(labels):  # a filter with no spam: EM would invent some
        notify("--unlabelled is not used, as there are no examples or keywords of spam")
        return supervised
    if len(labels) * max(pool.rows.shape) > _MOST_CELLS:
        raise TextnbError(
            f"{len(labels):,} labels are too many for a pool of this size; give --unlabelled "
            "fewer texts, or leave it out"
        )
    sample = sampled_examples(real, labels) if real.records else _no_examples(schema, labels)
    tokens = column_tokens(schema, sample.records)
    matches = _matches(pool, tokens, keywords, labels, notify)
    if real.records and (lacking := sorted(keywords.keys() - {*real.joint.labels})):
        notify(f"labels with keywords but no examples: {listed(lacking)}")
    if not real.records:
        _report_rare_labels(matches, labels, notify)

    # An example that is in the pool as well would leak its label into its own left-out score.
    own = as_pool_texts(schema, sample.records).ids if real.records else ()
    rest = np.flatnonzero(~np.isin(pool.digests, np.asarray(own, np.uint64)))
    rest = rest if pool.rows.shape[1] else rest[:0]
    counts = real.joint.relabelled(labels).examples
    seeds = _Seeds(pool.rows_of(tokens), sample.keys.labels)
    estimate, by_fold = _estimates(pool.rows[rest], matches[rest], seeds, counts)

    length = pool.rows.nnz / max(len(pool), 1)
    extras = {
        name: (scores, keyword_scores(schema.vectorizers[name], keywords, labels, length))
        for name, scores in _by_column(pool, estimate).items()
    }
    left_out = left_out_scores(supervised, stats, sample, extras)
    left_out.scores[:, :, POOL] = by_fold
    log_shares = np.log(estimate.shares * len(labels))
    facts = PoolFacts(
        len(rest), keywords, log_shares, left_out, supervised.weights, np.zeros(3), pool.words
    )
    return stack(supervised, extras, facts)


class _Seeds(NamedTuple):
    rows: Matrix  # [example, feature]
    labels: Indices


def _estimates(
    rows: Matrix, matches: Floats, seeds: _Seeds, counts: Floats
) -> tuple[Estimate, Floats]:
    """EM from all seeds, and each example's [example, label] scores by EM without its fold."""
    n_labels, labels = len(counts), seeds.labels
    by_fold = np.zeros((len(labels), n_labels))
    if not rows.shape[0]:
        table = np.zeros((rows.shape[1], n_labels), np.float32)
        return Estimate(table, np.zeros(n_labels), np.full(n_labels, 1 / n_labels)), by_fold
    texts = UnlabelledTexts.of(rows, matches)
    prior = texts.prior(seeds.rows, labels, counts)
    folds = np.arange(len(labels)) % _FOLDS  # the examples are in order of label

    def without(fold: int) -> Estimate:
        kept = np.flatnonzero(folds != fold)
        return texts.estimate(seeds.rows[kept], labels[kept], prior)

    estimates = in_threads(without, range(-1, min(_FOLDS, len(labels))))
    whole = next(estimates)
    for fold, estimate in enumerate(estimates):
        tested = np.flatnonzero(folds == fold)
        by_fold[tested] = seeds.rows[tested] @ estimate.table + estimate.offset
    return whole, by_fold


def _by_column(pool: Pool, estimate: Estimate) -> dict[str, FeatureScores]:
    """The first column has the offset."""
    found, table, offset = {}, estimate.table, estimate.offset
    for name, vocabulary in pool.vocabularies.items():
        own, table = np.split(table, [len(vocabulary.keys)])
        halves = (own * vocabulary.weight).astype(np.float16)
        found[name] = FeatureScores(vocabulary.keys, halves, offset.round(4), vocabulary.idf)
        offset = np.zeros_like(offset)
    return found


def _matches(
    pool: Pool,
    examples: dict[str, list[Tokens]],
    keywords: Keywords,
    labels: tuple[str, ...],
    notify: Notify,
) -> Floats:
    """[text of the pool, label]: how many keywords it has. Those in no text are reported."""
    matches, unmatched = np.zeros((len(pool), len(labels))), []
    for label, words in keywords.items():
        for word in words:
            found = [
                has_keyword(pool.schema.vectorizers[name], [*parts, *examples[name]], word)
                for name, parts in pool.tokens.items()
            ]
            matches[:, labels.index(label)] += (has_it := np.any(found, axis=0))[: len(pool)]
            unmatched += [f"{label}={word}"] * (len(has_it) > 0 and not has_it.any())
    if unmatched:
        texts = f"none of the {len(pool):,} texts sampled" if pool.is_sample else "no text"
        notify(f"keywords that match {texts}: {', '.join(unmatched)}")
    return matches


def _report_rare_labels(matches: Floats, labels: tuple[str, ...], notify: Notify) -> None:
    """EM lets a label with next to no seeds gather the texts that fit no other."""
    matched, least = np.count_nonzero(matches, axis=0), min(_FEW_MATCHES, len(matches) / 100)
    if rare := [f"{label} ({n})" for label, n in zip(labels, matched, strict=True) if n < least]:
        notify(
            f"few of the {len(matches):,} texts have a keyword of {listed(rare)}, so unrelated "
            "texts may get that label; give it commoner words, and add a label for the rest"
        )


def _blanks(schema: Schema, keywords: Keywords) -> Iterator[Batch]:
    """An example with nothing in it for each label."""
    columns = {
        name: NumberCells(np.full(len(keywords), np.nan))
        if kind == "number"
        else [""] * len(keywords)
        for name, kind in schema.layout.columns.items()
    }
    yield replace(Batch.of(columns), labels=list(keywords))


def _no_examples(schema: Schema, labels: tuple[str, ...]) -> Reservoir:
    nothing = np.empty(0, np.uint64)
    keys = SampleKeys(nothing, nothing, np.empty(0, np.intp), np.empty(0))
    return Reservoir(labels, keys, next(_blanks(schema, {})))
