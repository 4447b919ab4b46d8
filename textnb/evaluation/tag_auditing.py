"""Finding tags that look missing or wrong, with each example left out in turn."""

from dataclasses import dataclass

import numpy as np

from textnb.arrays import Indices
from textnb.batch import Batch
from textnb.bayes.tags.sample import best_of_each, sampled_pairs
from textnb.bayes.tags.scoring import logistic
from textnb.evaluation.auditing import (
    BLOCK_CELLS,
    BLOCK_CHARACTERS,
    CANDIDATES,
    Auditor,
    Suspect,
    features_for,
)
from textnb.inputs.tags import tags_in
from textnb.model.explain import Explainer
from textnb.model.tags.counting import left_out, truth_table
from textnb.model.tags.explain import explain_tags
from textnb.model.tags.fitted import TagModel
from textnb.output.rows import Tags

_BLOCK_EXAMPLES = 2000
_LEAST_EXAMPLES = 5  # a rarer tag can't be judged by its other examples
_LEAST_DOUBT = 1.0  # in log-odds; with many tags, most examples have one that is a close call


@dataclass(frozen=True)
class TagSuspect(Suspect):
    """Its labels are lists of tags. Its figures and evidence are those of the surest change."""

    add: list[str]
    remove: list[str]


class TagAuditor(Auditor):
    """A tag looks missing if it is clearly likelier than not. It looks wrong if the example makes
    it clearly less likely than usual, and too unlikely to be given."""

    def blocks(self) -> list[Indices]:
        # These can be longer, as an example is scored for only a few tags.
        most = min(BLOCK_CELLS // len(self.fitted.labels), _BLOCK_EXAMPLES)
        return self.dataset.blocks(np.arange(len(self.dataset)), most, BLOCK_CHARACTERS)

    def suspects(self, block: tuple[Indices, Batch]) -> list[tuple[int, Suspect]]:
        (rows, examples), fitted = block, self.fitted
        assert isinstance(fitted, TagModel)
        schema, priors, digests = fitted.schema, fitted.reader.priors, self.dataset.digests[rows]
        held_out = left_out(schema, self.example_index, fitted.joint.labels, examples, digests)
        evidence = fitted.reader.evidence(schema.features(examples), held_out)
        truth = truth_table(examples.labels, fitted.labels)
        pairs, _ = sampled_pairs(priors, evidence, truth, digests)
        scores = fitted.tag_weights.scores_among(priors, evidence, pairs)
        is_true = truth[pairs]
        doubts = np.where(is_true, priors.log_odds.clip(max=0).take(pairs.tags) - scores, scores)
        is_common = priors.examples[1:].take(pairs.tags) >= _LEAST_EXAMPLES
        doubts *= ~is_true | (is_common & (logistic(scores) < fitted.tag_weights.cutoff))
        surest = best_of_each(doubts, pairs.records)
        surest = surest[doubts[surest] > _LEAST_DOUBT]
        places, explainer = pairs.records[surest], Explainer(fitted, CANDIDATES, highlights=False)
        explained = explain_tags(
            explainer,
            examples.take(places),
            pairs.tags[surest],
            scores[surest],
            [""] * len(surest),
            held_out[places],
        )
        found: list[tuple[int, Suspect]] = []
        for pair, place, why in zip(surest.tolist(), places.tolist(), explained, strict=True):
            own = slice(*pairs.records.searchsorted([place, place + 1]))
            changed = {fitted.labels[tag] for tag in pairs.tags[own][doubts[own] > _LEAST_DOUBT]}
            given, row = set(tags_in(examples.labels[place])), int(rows[place])
            suspect = TagSuspect(
                why.source,
                Tags(sorted(given)),
                Tags(sorted(given ^ changed)),
                why.probabilities[why.rival if is_true[pair] else why.likeliest],
                float(doubts[pair]),
                features_for(fitted, why, -1 if is_true[pair] else 1),
                self.other_repeats(row),
                Tags(sorted(changed - given)),
                Tags(sorted(changed & given)),
            )
            found.append((row, suspect))
        return found
