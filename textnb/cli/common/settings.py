"""The options that shape a new model."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from textnb.cli.common.console import notify
from textnb.cli.common.options import PATH, LibraryChoice, Option, bundle


@dataclass(frozen=True)
class Training:
    given: dict[str, Any]  # only what the user set, so the defaults stay the library's

    @property
    def files(self) -> list[str]:
        return [self.given["stop_words"]] if "stop_words" in self.given else []

    def keywords(self) -> dict[str, Any]:
        """As `textnb.train` takes them."""
        return self.given | ({"stop_words": _words_in(*self.files)} if self.files else {})


def _words_in(path: str) -> list[str]:
    from textnb.sources.decoding import decode
    from textnb.sources.walking import walk

    text = "\n".join("".join(decode(entry, None, notify)) for entry in walk(path))
    lines = [line for line in text.splitlines() if not line.startswith("# ")]
    return " ".join(lines).replace(",", " ").split()


_option = partial(Option, section="Model", default=None)

training_options = bundle(
    "training",
    lambda **values: Training({name: v for name, v in values.items() if v is not None}),
    _option(
        "--method",
        type=LibraryChoice("textnb.model.settings", "METHODS"),
        metavar="METHOD",
        help="weighted (the default) learns how far to trust each kind of evidence; plain is "
        "textbook Naive Bayes; nbsvm fits a linear classifier on its ratios.",
    ),
    _option(
        "--distribution",
        type=LibraryChoice("textnb.model.settings", "DISTRIBUTIONS"),
        metavar="NAME",
        help="multinomial, bernoulli or complement, for text. Implies plain.",
    ),
    _option("--ngrams", type=int, metavar="N", help="Longest phrase, in words: 3, or 1 if plain."),
    _option("--alpha", type=float, metavar="A", help="Smoothing: 1 by default; 0 implies plain."),
    _option("--term-counts", is_flag=True, help="Count a word each time, not once a text."),
    _option("--stem", metavar="LANGUAGE", help="Reduce words to their stems."),
    _option("--stop-words", type=PATH, metavar="FILE", help="Leave out the words in this file."),
    _option(
        "--radius",
        type=float,
        metavar="R",
        help="Judge numbers by the examples within R of them. Implies plain.",
    ),
    _option(
        "--max-false-positive-rate",
        type=float,
        metavar="RATE",
        help="The share of good mail that may get the verdict spam: 0.001 by default.",
    ),
    _option("--min-count", type=int, metavar="N", help="Prune features seen fewer times."),
    _option("--max-features", type=int, metavar="N", help="Prune to at most N features."),
)
