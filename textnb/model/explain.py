"""Explanations: each record's log-odds as a sum of parts, from the code that scores it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Bytes, Floats, Indices, sums_at
from textnb.batch import Batch, blocks
from textnb.bayes.categorical import Categorical
from textnb.bayes.counts import Counts
from textnb.bayes.distribution import ColumnWeights, Distribution, Table
from textnb.bayes.joint import positions_in, posterior
from textnb.bayes.radius import RadiusNeighbours
from textnb.bayes.sparse import Features, kinds_of
from textnb.errors import OptionError
from textnb.model.cutoffs import UNSURE, SpamCutoffs, spam_place
from textnb.model.fitted import FittedModel
from textnb.model.languages import by_language
from textnb.model.parts import Highlights, Part, Texts, cell_parts, strongest_first
from textnb.model.spam.knowledge import MailKnowledge
from textnb.model.unsure import has_evidence, is_unsure

# Enough to spread NumPy's cost per call. A block has a part for each feature under each label.
_BLOCK_CHARACTERS, _BLOCK_RECORDS, _MANY_LABELS = 50_000, 1000, 16


class Factor(NamedTuple):
    """One term of Bayes' rule, the prior or a cell's likelihood, as [label] arrays."""

    logs: Floats
    counts: Floats | None = None  # the fraction that it is, unsmoothed; None for a density
    totals: Floats | None = None


class BayesRule(NamedTuple):
    """The textbook's terms for a row that has no text."""

    prior: Factor
    likelihoods: dict[str, Factor]  # by column
    is_weighted: bool  # so the model's own answer is another


class Unlisted(NamedTuple):
    """The features that were too weak to list."""

    features: int = 0
    evidence: float = 0.0


@dataclass(frozen=True)
class Explanation:
    """`base` and the parts' evidence, with any that is unlisted, add up to `score`.

    The sequences are lists, except that those of a very long text make their items on demand.
    """

    source: str
    prediction: str  # the likeliest label, or "unsure"
    rival: str  # the next likeliest label
    probabilities: dict[str, float]
    score: float  # the log-odds of the likeliest label against its rival
    base: float  # the prior and bias, and under Bernoulli the absent features
    parts: Sequence[Part]  # strongest first
    # Each text column cut into segments, with the evidence that falls on each.
    highlights: dict[str, Highlights]
    unlisted: Unlisted = field(default=Unlisted(), repr=False)
    bayes_rule: BayesRule | None = field(default=None, repr=False, compare=False)
    likeliest: str = ""  # the label that the evidence is for, even if the prediction is "unsure"
    # All the evidence again, for a person: by cell, word or phrase, strongest first.
    words: Sequence[Part] = field(default_factory=list, repr=False)
    has_evidence: bool = field(default=True, repr=False)
    language: str | None = None  # as in `Prediction`; None if the model has just one
    # Of mail under a spam filter. Its evidence is always for spam, as a filter's score is.
    verdict: str | None = None

    def _repr_html_(self) -> str:
        from textnb.model.notebook import explanation_html

        return explanation_html(self)


class HeldOutScores(NamedTuple):
    """Records that were learned: their own counts, and their scores without those."""

    held_out: Floats
    scores: Floats

    def take(self, rows: Indices) -> "HeldOutScores":
        return HeldOutScores(self.held_out[rows], self.scores[rows])


@dataclass(frozen=True)
class Explainer:
    fitted: FittedModel
    most: int | None = None  # features to list of each text; naming them is most of the work
    highlights: bool = True
    bayes_rule: bool = False
    by_word: bool = False  # whether to fill in `Explanation.words`
    highlighted_tokens: int | None = None  # of each text; its rest is one segment of no evidence
    tags: Sequence[str] = ()  # for a model of tags: those to explain, if not those that it gives

    def explain(
        self,
        records: Batch,
        rivals: Sequence[str] | None = None,
        left_out: HeldOutScores | None = None,
    ) -> Iterator[Explanation]:
        """An explanation for each of the records, which come from `Schema.select`.

        `rivals` are labels to argue against, unless they are the predictions.
        """
        if self.fitted.schema.settings.multi_label:
            from textnb.model.tags.explain import explain

            yield from explain(self, records)
            return
        if self.tags:
            raise OptionError("--tag is for a model that was trained with --multi-label")
        if self.fitted.languages:
            yield from self._by_language(records, rivals)
            return
        labels = self.fitted.joint.labels
        asked = np.full(len(records), -1) if rivals is None else positions_in(labels, rivals)
        characters = _BLOCK_CHARACTERS * min(_MANY_LABELS / len(labels), 1)
        cutoffs = self.fitted.cutoffs if records.kind == "mail" and rivals is None else None
        for rows in blocks(records.sizes(), characters, _BLOCK_RECORDS):
            own = records.take(rows), asked[rows], left_out and left_out.take(rows)
            block = _Block(self, *own, cutoffs)
            yield from block.explanations()

    def _by_language(self, records: Batch, rivals: Sequence[str] | None) -> Iterator[Explanation]:
        """Each record by its language's model. One in another language counts as blank."""
        languages, streams = self.fitted.languages, {}
        assert languages
        [(name, texts)], codes = records.columns.items(), languages.of(records)
        for code, rows in by_language(codes):
            own = records.take(rows)
            own = own if code else replace(own, columns={name: [""] * len(rows)})
            explainer = replace(self, fitted=languages.model(self.fitted, code or languages.host))
            streams[code] = explainer.explain(own, rivals and [rivals[row] for row in rows])
        for text, code in zip(texts, codes.tolist(), strict=True):
            explanation = replace(next(streams[code]), language=code)
            if not code and text and self.highlights:
                explanation = replace(explanation, highlights={name: [(text, 0.0)]})
            yield explanation


class BlockParts:
    """What some records' explanations list. The lists are by column and record."""

    def __init__(self, explainer: Explainer, records: Batch) -> None:
        self._explainer, self._records = explainer, records
        self.parts: list[Sequence[Sequence[Part]]] = []
        self.words: list[Sequence[Sequence[Part]]] = []
        self.highlights: dict[str, list[Highlights]] = {}
        self.unlisted = np.zeros((2, len(records)))

    def _add_strongest(self, name: str, texts: Texts, kinds: Bytes) -> None:
        """A text column's strongest features, and its words and highlights if they are wanted."""
        explainer = self._explainer
        listed = texts.strongest(explainer.most)
        to_tokens = explainer.by_word or explainer.highlights
        parts, by_token = texts.traced(name, listed, kinds, to_tokens)
        self.parts.append(parts)
        self.unlisted += texts.unlisted(listed)
        if explainer.by_word:
            self.words.append(texts.words(name, by_token))
        if explainer.highlights:
            cells, most = self._records.columns[name], explainer.highlighted_tokens
            self.highlights[name] = texts.highlights(cells, by_token, most)


class _Block(BlockParts):
    """Some records' evidence, gathered column by column."""

    def __init__(
        self,
        explainer: Explainer,
        records: Batch,
        rivals: Indices,
        left_out: HeldOutScores | None,
        cutoffs: SpamCutoffs | None,
    ) -> None:
        super().__init__(explainer, records)
        self._cutoffs = cutoffs
        fitted = explainer.fitted
        joint, weights = fitted.joint, fitted.weights
        self._tokens = fitted.schema.tokens(records)
        table = dict(fitted.schema.features(records, self._tokens))
        self._held_out = left_out.held_out if left_out else None
        self._scores = left_out.scores if left_out else fitted.scores_of(records, table)
        self._pairs = _LabelPairs.of(self._scores, rivals, cutoffs.spam if cutoffs else None)
        prior = joint.log_prior() + weights.bias if weights else joint.log_prior(self._held_out)
        self._bases = self._pairs.margins(np.broadcast_to(prior, self._scores.shape))
        if fitted.knowledge:
            self._add_knowledge(fitted.knowledge, table)
        for name, column in joint.columns.items():
            column_weights = weights.columns[name] if weights else None
            if isinstance(column, Counts):
                self._add_texts(name, column, table.pop(name), column_weights)
            else:
                self._add_cells(name, column, table[name], column_weights)

    def explanations(self) -> Iterator[Explanation]:
        labels, pairs = self._explainer.fitted.joint.labels, self._pairs
        probabilities, totals = posterior(self._scores), pairs.margins(self._scores)
        informed = has_evidence(self._explainer.fitted, self._records, self._tokens)
        unsure = is_unsure(probabilities, informed)
        verdicts = self._cutoffs and self._cutoffs.decide(self._scores).verdicts
        for row, source in enumerate(self._records.sources):
            yield Explanation(
                source,
                UNSURE if unsure[row] else labels[self._scores[row].argmax()],
                labels[pairs.second[row]],
                dict(zip(labels, probabilities[row].tolist(), strict=True)),
                float(totals[row]),
                float(self._bases[row]),
                strongest_first([column[row] for column in self.parts]),
                {name: column[row] for name, column in self.highlights.items()},
                Unlisted(int(self.unlisted[0, row]), float(self.unlisted[1, row])),
                self._bayes_rule(row),
                labels[pairs.best[row]],
                strongest_first([column[row] for column in self.words]),
                bool(informed[row]),
                verdict=(verdicts[row] if informed[row] else UNSURE) if verdicts else None,
            )

    def _bayes_rule(self, row: int) -> BayesRule | None:
        fitted = self._explainer.fitted
        if not self._explainer.bayes_rule or fitted.schema.vectorizers:
            return None
        joint, cells = fitted.joint, fitted.schema.features(self._records.take(np.array([row])))
        totals = np.full_like(joint.examples, joint.examples.sum())
        factors = {name: _factor(column, cells[name]) for name, column in joint.columns.items()}
        prior = Factor(joint.log_prior(), joint.examples, totals)
        return BayesRule(prior, factors, fitted.weights is not None)

    def _add_knowledge(self, knowledge: MailKnowledge, table: Table) -> None:
        """A filter's facts and senders. The built-in wording's parts go with each text's own."""
        fitted, records, held_out = self._explainer.fitted, self._records, self._held_out
        own = fitted.joint.scores(table, fitted.weights, held_out)
        judged = knowledge.added_to(own, fitted.joint, records, table, held_out)
        self._bases += self._pairs.margins(judged.scores - own)
        signs, parts = self._spam_signs(), []
        for row, reasons in enumerate(knowledge.reasons(records, judged.senders)):
            parts.append([Part("facts", "fact", s, signs.item(row) * x) for s, x in reasons])
            self._bases[row] -= sum(part.evidence for part in parts[-1])
        self.parts.append(parts)
        self.words += [parts] * self._explainer.by_word

    def _spam_signs(self) -> Floats:
        """By record: 1 if evidence for spam is for its first label, -1 if for its second."""
        spam, (best, second) = spam_place(self._explainer.fitted.joint), self._pairs
        signs: Floats = 1.0 * (best == spam) - (second == spam)
        return signs

    def _add_cells(
        self, name: str, column: Distribution[Any], cells: Any, column_weights: ColumnWeights | None
    ) -> None:
        held_out = self._held_out
        scores = (
            column.weigh(cells, column_weights, held_out)
            if column_weights
            else column.log_likelihood(cells, held_out)
        )
        self.parts.append(cell_parts(name, cells, self._pairs.margins(scores)))
        self.words += self.parts[-1:] * self._explainer.by_word

    def _add_texts(
        self, name: str, column: Counts, data: Features, column_weights: ColumnWeights | None
    ) -> None:
        owners, kinds = _owners_and_kinds(data)
        among = np.column_stack(self._pairs)
        by_entry, rest = column.itemize(data, column_weights, self._held_out, among)
        evidence = _margins(*by_entry.T)
        self._bases += self._pairs.margins(rest)
        if knowledge := self._explainer.fitted.knowledge:
            built_in = knowledge.wording_parts(name, data) * self._spam_signs()[owners]
            evidence += built_in
            self._bases -= sums_at(owners, built_in, len(self._bases))
        del data, by_entry  # of a long text, they take as much memory as all that follows
        vectorizer = self._explainer.fitted.schema.vectorizers[name]
        self._add_strongest(name, Texts(vectorizer, self._tokens[name], owners, evidence), kinds)


class _LabelPairs(NamedTuple):
    """The two labels that each record's evidence is weighed between."""

    best: Indices
    second: Indices

    @classmethod
    def of(cls, scores: Floats, rivals: Indices, first: int | None = None) -> "_LabelPairs":
        best, second = np.argsort(-scores, axis=1, kind="stable").T[:2]
        if first is not None:
            return cls(np.full_like(best, first), np.where(best == first, second, best))
        return cls(best, np.where((rivals < 0) | (rivals == best), second, rivals))

    def margins(self, scores: Floats) -> Floats:
        """[record]: of [record, label] scores, the first label's less the second's."""
        records = np.arange(len(scores))
        return _margins(scores[records, self.best], scores[records, self.second])


def _margins(best: Floats, second: Floats) -> Floats:
    with np.errstate(invalid="ignore"):  # what rules out both labels favours neither
        gaps = best - second
    return np.where(np.isnan(gaps), 0.0, gaps)


def _owners_and_kinds(data: Features) -> tuple[NDArray[np.uint16], Bytes]:
    """Each entry's record and kind of feature, without the whole matrix, which may be large."""
    owners, kinds = [], []
    for piece in data.pieces():
        owners.append(piece.entry_records.astype(np.uint16))
        kinds.append(kinds_of(piece.keys).astype(np.uint8)[piece.matrix.columns])
    return np.concatenate(owners), np.concatenate(kinds)


def _factor(column: Distribution[Any], cell: Any) -> Factor:
    logs = column.log_likelihood(cell)[0]
    if isinstance(column, Categorical):
        return Factor(logs, column.frequencies(cell)[0], column.totals)
    if isinstance(column, RadiusNeighbours):
        return Factor(logs, *(found[0] for found in column.neighbours(cell)))
    return Factor(logs)
