"""Records as clauses, each with a label of its own, so that "lovely, but it leaks" is both."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from textnb.arrays import Flags, Floats, Indices
from textnb.summary.polarity import Polarity
from textnb.summary.sample import Sample
from textnb.summary.words import HAN, KANA, languages

# How sure the model must be of a clause to count it against its record's label. People add a
# complaint to praise more often than the reverse, and "I was looking forward to it" is no praise.
_COMPLAINT, _PRAISE = 0.8, 0.95


@dataclass(frozen=True)
class Clauses:
    texts: list[str]  # each a part of its record, as it was written
    record: Indices
    has_label: Flags  # [clause, label]
    confidence: Floats  # [clause, label]; all ones if clauses weren't scored


def split(
    sample: Sample, poles: Polarity | None, score: Callable[[Sequence[str]], Floats] | None
) -> Clauses:
    """`score` gives [text, label] probabilities. Without it a clause has its record's label."""
    pattern = _boundary()
    pieces = [[p for p in map(str.strip, pattern.split(text)) if p] for text in sample.texts]
    texts = [piece for found in pieces for piece in found]
    sizes = np.array(list(map(len, pieces)), np.intp)
    record = np.arange(len(pieces)).repeat(sizes)
    has_label = sample.has_label[record]
    confidence = np.ones(has_label.shape)
    if poles and score and texts:
        scored = score(texts)
        confidence[:, : scored.shape[1]] = scored  # `neutral` has no probability
        for label, least in zip(poles, (_COMPLAINT, _PRAISE), strict=True):
            has_label[confidence[:, label] >= least] = np.arange(has_label.shape[1]) == label
    return Clauses(texts, record, has_label, confidence)


def _boundary() -> re.Pattern[str]:
    """The end of a sentence or line, a Chinese comma, or the space before a word such as "but"."""
    words = [word for language in languages() for word in language.contrasts]
    spaced = [word for word in words if not re.match(f"[{HAN}{KANA}]", word)]
    # Italian "ma" is French for "my", so it counts only after a comma.
    contrast = "|".join(word for word in spaced if word != "ma")
    return re.compile(
        rf"\n|<br ?/?>|(?<=[。！？；，])|(?<=[.!?…؟])\s|(?<=[^\d]); |(?<=[a-z][.!?])(?=[A-Z])"
        rf"| (?=(?i:{contrast})\b)|(?<=,) (?=ma\b)|(?<=[{HAN}]),"
    )
