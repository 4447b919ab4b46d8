"""Unlabelled texts, sampled and counted once, to fit any number of models to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Keys
from textnb.batch import Batch
from textnb.bayes.count_table import CountTable, summed
from textnb.bayes.sparse import Features, Matrix, Occurrences, kinds_of
from textnb.bayes.weighted.pooled import known_entries
from textnb.errors import TextnbError
from textnb.limits import DEFAULT_LIMITS, Limits
from textnb.model.schema import Schema
from textnb.parallel import in_threads
from textnb.text.ngrams import word_grams
from textnb.text.tokenize import Tokens, mix
from textnb.text.vocabulary import WordCollector, counted_words

_LONGEST = 20_000  # characters of a text that are used
_MOST_FEATURES = 100_000  # of a column
_SMALL_POOL = 2000  # texts. In a smaller one a feature must be in two of them, and else in three.
_IDF_POWER, _PAIR_WEIGHT = 1.25, 0.5


@dataclass(frozen=True)
class Vocabulary:
    """The words and pairs of words that a pool has in one column."""

    keys: Keys  # sorted
    idf: NDArray[np.float32]
    weight: float  # of the column among the others: the length of its rows

    def rows(self, features: Sequence[Features]) -> Matrix:
        """[text, feature] TF-IDF, from consecutive batches."""
        from scipy import sparse

        parts = [sparse.csr_array((0, len(self.keys)), dtype=np.float32)]
        for data in features:
            _, records, places, values = known_entries(self.keys, self.idf, data)
            cells = (self.weight * values).astype(np.float32), (records, places)
            parts.append(sparse.csr_array(cells, shape=(data.records, len(self.keys))))
        return sparse.vstack(parts, format="csr")


@dataclass(frozen=True)
class Pool:
    """A bounded random sample of distinct texts, with their words counted."""

    schema: Schema
    digests: Keys  # [text]
    tokens: dict[str, list[Tokens]]  # by column, in consecutive batches
    vocabularies: dict[str, Vocabulary]
    rows: Matrix  # [text, feature]: the columns' features side by side
    words: bytes  # those in the vocabularies, one a line
    is_sample: bool  # whether texts were left out for lack of room

    @classmethod
    def of(
        cls, schema: Schema, batches: Iterable[Batch], limits: Limits = DEFAULT_LIMITS
    ) -> "Pool":
        """Read a pool, holding no more of it than `limits` allow.

        Args:
            schema: That of the models to be fitted.
            batches: Records with the schema's text columns, as from `Schema.select`.
        """
        sample, is_sample = _sample(schema, batches, limits)
        tokens, collector = column_tokens(schema, sample), WordCollector(schema.settings.stem)
        features = {name: _features(schema, parts) for name, parts in tokens.items()}
        for part in (part for parts in tokens.values() for part in parts):
            collector.add(part)
        # A column counts as it would if all were one text.
        sizes = {name: sum(part.entries for part in features[name]) + 1 for name in features}
        vocabularies = {
            name: _vocabulary(schema, parts, np.sqrt(sizes[name] / sum(sizes.values())))
            for name, parts in features.items()
        }
        rows, digests = _side_by_side(vocabularies, features), np.asarray(sample.ids, np.uint64)
        tables = [
            CountTable.empty().holding(v.keys, np.ones(len(v.keys)), 1)
            for v in vocabularies.values()
        ]
        words = counted_words(collector.words, tables)
        return cls(schema, digests, tokens, vocabularies, rows, words, is_sample)

    def __len__(self) -> int:
        return len(self.digests)

    def rows_of(self, tokens: dict[str, list[Tokens]]) -> Matrix:
        """Other records' `rows`, from their `column_tokens`."""
        features = {name: _features(self.schema, parts) for name, parts in tokens.items()}
        return _side_by_side(self.vocabularies, features)


def text_columns(schema: Schema) -> Sequence[str]:
    """Those that a pool and keywords apply to."""
    if not (names := schema.preset.visible(list(schema.vectorizers))):
        raise TextnbError(
            "--unlabelled and --keywords need a column of text, and the examples have none; "
            "name it with --text, or leave them out"
        )
    return names


def column_tokens(schema: Schema, records: Batch) -> dict[str, list[Tokens]]:
    parts = list(records.in_blocks())
    return {
        name: list(in_threads(schema.vectorizers[name].tokens, (p.columns[name] for p in parts)))
        for name in text_columns(schema)
    }


def as_pool_texts(schema: Schema, records: Batch) -> Batch:
    """The starts of their texts, with IDs that are equal if those are."""
    names = text_columns(schema)
    texts = Batch.of({name: [t[:_LONGEST] for t in records.columns[name]] for name in names})
    tokens = {name: schema.vectorizers[name].tokens(texts.columns[name]) for name in names}
    lengths = sum(np.diff(column.bounds) for column in tokens.values())
    return replace(texts, ids=mix(schema.digests(texts, tokens))).take(np.flatnonzero(lengths))


def _sample(schema: Schema, batches: Iterable[Batch], limits: Limits) -> tuple[Batch, bool]:
    """Bottom-k sampling by ID, which gives the same texts whatever their order and repeats."""
    blank = Batch.of(dict.fromkeys(text_columns(schema), ()))
    kept, ceiling = replace(blank, ids=np.empty(0, np.uint64)), None
    for texts in in_threads(partial(as_pool_texts, schema), filter(len, batches)):
        if ceiling is not None:
            texts = texts.take(np.flatnonzero(texts.ids < ceiling))
        kept = Batch.join([kept, texts])
        ids, order = np.unique(np.asarray(kept.ids), return_index=True)
        room = int(kept.sizes()[order].cumsum().searchsorted(limits.pool_characters, "right"))
        if (room := min(room, limits.pool_texts)) < len(order):
            ceiling = ids[room]
        kept = kept.take(order[:room])
    return kept, ceiling is not None


def _features(schema: Schema, parts: Sequence[Tokens]) -> list[Features]:
    longest = min(schema.settings.ngrams, 2)
    return [
        Occurrences(np.concatenate(word_grams(part, longest)), len(part.bounds) - 1, 1, False)
        for part in parts
    ]


def _vocabulary(schema: Schema, parts: Sequence[Features], weight: float) -> Vocabulary:
    keys, counts = summed(
        np.concatenate([np.empty(0, np.uint64), *(part.keys for part in parts)]),
        np.concatenate([np.empty(0), *(np.diff(part.matrix.indptr) for part in parts)]),
    )
    settings, texts = schema.settings, sum(part.records for part in parts)
    least = max(2 if texts < _SMALL_POOL else 3, settings.min_count)
    most = min(_MOST_FEATURES, settings.max_features or _MOST_FEATURES, (counts >= least).sum())
    # Of equally common features words go first, so that a pair can be named by its parts.
    kept = np.sort(np.lexsort((kinds_of(keys), -counts))[:most])
    keys, idf = keys[kept], np.log1p(texts / counts[kept]) ** _IDF_POWER
    return Vocabulary(keys, (idf * _PAIR_WEIGHT ** kinds_of(keys)).astype(np.float32), weight)


def _side_by_side(
    vocabularies: dict[str, Vocabulary], features: dict[str, list[Features]]
) -> Matrix:
    from scipy import sparse

    return sparse.hstack([vocabularies[n].rows(features[n]) for n in vocabularies], format="csr")
