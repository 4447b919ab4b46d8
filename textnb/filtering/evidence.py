"""Each message's strongest words and phrases. `explain` gives all of one; this is for thousands."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from textnb.arrays import Floats, Indices, Keys
from textnb.bayes.compressed import Compressed
from textnb.bayes.counts import Counts
from textnb.bayes.features import CLEAR, KIND_BITS, NO_KEY, Features, kinds_of, length_norms
from textnb.features.grams import word_grams
from textnb.features.tokenizer import Tokens
from textnb.filtering.rulings import Filter
from textnb.model.records import Records

SHOWN = 5
_UNSHOWN_FIELD = "order"  # runs of header names tell a person nothing


class _Candidate(NamedTuple):
    strength: float
    name: str


def top_evidence(mail_filter: Filter, records: Records, odds: Floats) -> list[str]:
    """What speaks most for the side that each record's odds are on."""
    found: list[list[_Candidate]] = [[] for _ in odds]
    fields = mail_filter.state.schema.tokens(records)
    if mail_filter.state.schema.is_mail:
        del fields[_UNSHOWN_FIELD]
    for field, tokens in fields.items():
        for row, candidate in _strongest(mail_filter, field, tokens, np.where(odds > 0, 1, -1)):
            found[row].append(candidate)
    return ["; ".join(name for _, name in sorted(own, reverse=True)[:SHOWN]) for own in found]


def _strongest(
    mail_filter: Filter, field: str, tokens: Tokens, sides: Indices
) -> Iterator[tuple[int, _Candidate]]:
    schema = mail_filter.state.schema
    grams = word_grams(tokens, schema.vectorizers[field].ngrams)
    entries, firsts = np.unique(np.concatenate(grams), return_index=True)
    entries, firsts = entries[entries != NO_KEY], firsts[entries != NO_KEY]
    if not len(entries):
        return
    rows, kinds = (entries & CLEAR).astype(np.intp), kinds_of(entries)
    strengths = _for_spam(mail_filter, field, entries & ~CLEAR) * sides[rows]
    if schema.settings.is_weighted:
        strands = rows << KIND_BITS | kinds
        strengths /= length_norms(np.bincount(strands))[strands]
    is_candidate = (strengths > 0).nonzero()[0]
    order = is_candidate[np.argsort(rows[is_candidate] + 1 / (1.5 + strengths[is_candidate]))]
    best = order[np.arange(len(order)) - rows[order].searchsorted(rows[order]) < SHOWN]
    starts = firsts[best] - np.cumsum([0, *map(len, grams)])[kinds[best]]
    spans = zip(
        tokens.starts[starts].tolist(), tokens.ends[starts + kinds[best]].tolist(), strict=True
    )
    prefix = f"{field}: " if schema.is_mail and field != "body" else ""
    for row, strength, (start, end) in zip(
        rows[best], strengths[best].tolist(), spans, strict=True
    ):
        phrase = b" ".join(tokens.buffer[start:end].split()).decode(errors="ignore")
        yield row, _Candidate(strength, prefix + phrase[:80])


def _for_spam(mail_filter: Filter, field: str, keys: Keys) -> Floats:
    """Each feature's evidence in a text of that one feature; a longer text dilutes it."""
    state, (distinct, which) = mail_filter.state, np.unique(keys, return_inverse=True)
    column, strands = state.engine.columns[field], state.schema.vectorizers[field].kinds
    assert isinstance(column, Counts)
    # Itemize one text that has them all, and undo its length.
    kinds, count = kinds_of(distinct), len(distinct)
    rows, strands = (kinds, strands) if state.schema.settings.is_weighted else (kinds * 0, 1)
    matrix = Compressed(np.ones(count), rows, np.arange(count + 1), (strands, count))
    trust = state.weights.columns[field] if state.weights else None
    parts = np.nan_to_num(
        column.itemize(Features(distinct, matrix, strands), trust)[0], neginf=-1e9
    )
    spam = mail_filter.judge.spam
    evidence: Floats = parts[:, spam] - np.delete(parts, spam, axis=1).max(axis=1)
    if state.schema.settings.is_weighted:
        evidence *= length_norms(np.bincount(kinds))[kinds]
    return evidence[which]
