"""An explanation for a person, as the terminal, the report and a notebook all show it."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from textnb.model.explain import Explainer, Explanation
from textnb.model.fitted import FittedModel
from textnb.model.parts import Highlights, Part

SHOWN_CHARACTERS = 4000
_LEVELS = (0.12, 0.3, 0.6)  # of the strongest segment's evidence

Segments = list[tuple[str, int]]  # each with its shade: 1 to 3 for the prediction, -1 to -3 against


class Term(NamedTuple):
    """One line of the sum that gives the score."""

    name: str  # a word, a phrase or a cell; empty for the rest and for the base
    note: str
    evidence: float


def for_reading(fitted: FittedModel, bayes_rule: bool = True) -> Explainer:
    """An explainer that makes only what is shown to a person, which saves time and memory."""
    return Explainer(fitted, 0, True, bayes_rule, by_word=True, highlighted_tokens=SHOWN_CHARACTERS)


def terms(explanation: Explanation, top: int) -> list[Term]:
    """The `top` strongest words, phrases and cells, the rest summed, and the base."""
    parts = [part for part in explanation.words if part.feature or part.evidence]
    found = [_term(part, len(explanation.highlights) > 1) for part in parts[:top]]
    if rest := parts[top:]:
        found.append(Term("", f"{len(rest):,} weaker, together", sum(p.evidence for p in rest)))
    is_textbook = explanation.bayes_rule and not explanation.bayes_rule.is_weighted
    return [*found, Term("", "prior" if is_textbook else "prior and bias", explanation.base)]


def _term(part: Part, names_column: bool) -> Term:
    if part.kind == "value":
        return Term(f"{part.column} = {part.feature or '(blank)'}", "", part.evidence)
    if part.kind == "fact":
        return Term(part.feature, "", part.evidence)
    return Term(part.feature, f" ({part.column})" * names_column, part.evidence)


def why_unsure(explanation: Explanation) -> str:
    """The reason that the prediction is "unsure"; empty if it isn't."""
    if explanation.verdict or explanation.prediction in (explanation.likeliest, explanation.rival):
        return ""
    if explanation.language == "" and any(explanation.highlights.values()):
        return "in none of the model's languages"
    return "a tie" if explanation.has_evidence else "no evidence"


def shaded(explanation: Explanation) -> dict[str, Segments]:
    """Each text that isn't empty, as segments with their shades; a long one is cut short."""
    texts = {name: segments for name, segments in explanation.highlights.items() if segments}
    sizes = (abs(evidence) for segments in texts.values() for _, evidence in segments)
    strongest = max(filter(math.isfinite, sizes), default=0)
    thresholds = [fraction * strongest for fraction in _LEVELS]
    return {name: list(_levels(segments, thresholds)) for name, segments in texts.items()}


def _levels(segments: Highlights, thresholds: list[float]) -> Iterator[tuple[str, int]]:
    length = 0
    for segment, evidence in segments:
        level, room = bisect_left(thresholds, abs(evidence)), SHOWN_CHARACTERS - length
        yield segment[:room], -level if evidence < 0 else level
        if len(segment) > room:
            yield " … (cut short here; all of it counts below)", 0
            return
        length += len(segment)
