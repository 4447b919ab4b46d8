"""Each tag's log-odds, taken apart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np

from textnb.arrays import Floats, Indices, sums_at
from textnb.batch import Batch
from textnb.bayes.joint import positions_in
from textnb.bayes.sparse import kinds_of
from textnb.bayes.tags.evidence import Pairs, TextEvidence
from textnb.bayes.tags.scoring import logistic
from textnb.errors import OptionError
from textnb.model.explain import BlockParts, Explainer, Explanation, Unlisted
from textnb.model.parts import Part, Texts, cell_parts, strongest_first
from textnb.model.tags.fitted import TagModel
from textnb.model.tags.predict import tag_columns
from textnb.model.unsure import scored
from textnb.tables.infer import listed

_OTHER_TAGS = "other tags"
_NAMED_RIVALS = 2


@dataclass(frozen=True)
class TagsExplanation(Explanation):
    """A record's `tags`, each explained against its absence.

    `prediction` is a list and `probabilities` has every tag. The rest is the first tag's.
    """

    prediction: Any
    tags: dict[str, Explanation] = field(default_factory=dict)

    def _repr_html_(self) -> str:
        return "".join(explanation._repr_html_() for explanation in self.tags.values())


def explain(explainer: Explainer, records: Batch) -> Iterator[TagsExplanation]:
    """For the explainer's tags, or else those that each record gets, or else its likeliest."""
    fitted = explainer.fitted
    assert isinstance(fitted, TagModel)
    labels = fitted.labels
    if unknown := [tag for tag in explainer.tags if tag not in labels]:
        raise OptionError(f"the model has no tag {listed(unknown)}; it has {listed(labels)}")
    for rows in fitted.reader.blocks(records):
        found = scored(fitted, block := records.take(rows))
        columns, likeliest = tag_columns(fitted, found), np.argsort(-found.scores, kind="stable")
        chosen = [
            list(explainer.tags or given or [labels[best]])
            for given, best in zip(columns["prediction"], likeliest[:, 0], strict=True)
        ]
        owners = np.arange(len(rows)).repeat(list(map(len, chosen)))
        tags = positions_in(labels, [tag for own in chosen for tag in own])
        rivals = [
            ", ".join([labels[other] for other in others if other != tag][:_NAMED_RIVALS])
            for tag, others in zip(tags, likeliest[owners, : _NAMED_RIVALS + 1], strict=True)
        ]
        each = explain_tags(explainer, block.take(owners), tags, found.scores[owners, tags], rivals)
        for row, given in enumerate(columns["prediction"]):
            by_tag = {
                e.likeliest: e if e.likeliest in given else replace(e, prediction=e.rival)
                for e in islice(each, len(chosen[row]))
            }
            chances = dict(zip(labels, columns["probabilities"][1][row].tolist(), strict=True))
            whole: dict[str, Any] = {
                "prediction": list(given),
                "probabilities": chances,
                "tags": by_tag,
            }
            yield TagsExplanation(**vars(by_tag[chosen[row][0]]) | whole)


def explain_tags(
    explainer: Explainer,
    records: Batch,
    tags: Indices,
    scores: Floats,
    rivals: Sequence[str],
    held_out: Floats | None = None,
) -> Iterator[Explanation]:
    """One tag for each record, given its log-odds and the names of the tags that it vies with."""
    fitted = explainer.fitted
    assert isinstance(fitted, TagModel)
    weights = fitted.tag_weights
    bases = (weights.bases(fitted.reader.priors) + weights.biases).take(tags)
    for rows in fitted.reader.blocks(records):
        own = None if held_out is None else held_out[rows]
        found = _Block(explainer, fitted, block := records.take(rows), tags[rows], own)
        for place, row in enumerate(rows.tolist()):
            tag, score, base = fitted.labels[tags[row]], float(scores[row]), float(bases[row])
            chance, rest = float(logistic(scores[row])), score - base - float(found.totals[place])
            context = [Part(_OTHER_TAGS, "value", rivals[row] or "none", rest)]
            yield Explanation(
                block.sources[place],
                tag,
                f"not {tag}",
                {tag: chance, f"not {tag}": 1 - chance},
                score,
                base,
                strongest_first([*(column[place] for column in found.parts), context]),
                {name: column[place] for name, column in found.highlights.items()},
                Unlisted(int(found.unlisted[0, place]), float(found.unlisted[1, place])),
                likeliest=tag,
                words=strongest_first([*(column[place] for column in found.words), context]),
            )


class _Block(BlockParts):
    """Some records' evidence, each for one tag."""

    def __init__(
        self,
        explainer: Explainer,
        fitted: TagModel,
        records: Batch,
        tags: Indices,
        held_out: Floats | None,
    ) -> None:
        super().__init__(explainer, records)
        self.totals = np.zeros(len(records))
        tokens = fitted.schema.tokens(records)
        table = dict(fitted.schema.features(records, tokens))
        columns = fitted.reader.evidence(table, held_out)
        for name in list(columns):
            column, data = columns.pop(name), table.pop(name)
            weights = fitted.tag_weights.columns[name]
            if not isinstance(column, TextEvidence):
                evidence = column.rows(Pairs(np.arange(len(tags)), tags)) @ weights
                self.totals += evidence
                self.parts.append(cell_parts(name, data, evidence))
                self.words.append(self.parts[-1])
                continue
            evidence, vectorizer = column.itemize(tags, weights), fitted.schema.vectorizers[name]
            self.totals += sums_at(column.owners, evidence, len(records))
            texts = Texts(vectorizer, tokens[name], column.owners.astype(np.uint16), evidence)
            kinds = kinds_of(data.keys).astype(np.uint8)[data.matrix.columns]
            del column, data  # of a long text, they take as much memory as all that follows
            self._add_strongest(name, texts, kinds)
