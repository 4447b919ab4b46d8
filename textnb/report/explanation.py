"""An explanation on the terminal, and for a row of a table Bayes' rule as a textbook has it."""

import math
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain
from typing import Any

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text

from textnb.arrays import Indices
from textnb.bayes.joint import posterior
from textnb.cells import in_runs, lazy_list
from textnb.model.evidence import Segments, shaded, terms, why_unsure
from textnb.model.explain import Explanation, Factor
from textnb.model.parts import Part
from textnb.model.tags.explain import TagsExplanation
from textnb.output.escaping import printable
from textnb.output.terminal import percentage
from textnb.report.summaries import number
from textnb.report.terminal import Screen, plain, table

# Each side's colour as text, then as three backgrounds from faint to strong.
_GREEN, _RED = ("green", 194, 157, 77), ("red", 224, 217, 203)
_BLUE, _ORANGE = ("bright_blue", 195, 153, 75), ("yellow", 230, 222, 214)
_GOOD, _BAD = {"positive", "pos", "ham"}, {"negative", "neg", "spam"}
_MARKS = {3: "[+{}+]", 2: "[+{}+]", -2: "[-{}-]", -3: "[-{}-]"}
_UNSHOWN = ("unlisted", "bayes_rule", "words", "has_evidence")  # in JSON
_BAR_WIDTH = 16

_SHOWN_LABELS = 4
_DENSITY_NOTE = "A number's likelihood is the height of the label's bell curve at that value."
_WEIGHTS_NOTE = (
    "This model is weighted: a column's weight is how much of its textbook log-odds counts for "
    "this row. Train with --method plain for the textbook's answer."
)

Colours = tuple[str, int, int, int]


def blocks(explanation: Explanation, top: int, screen: Screen) -> Iterator[RenderableType]:
    if isinstance(explanation, TagsExplanation):
        given = ", ".join(explanation.prediction) or "no tag"
        yield plain(f"{explanation.source}: {given}", "bold underline")
        for each in explanation.tags.values():
            yield from blocks(each, top, screen)
        return
    prediction, rival, sides = explanation.likeliest, explanation.rival, _sides(explanation)
    doubt = why_unsure(explanation)
    yield Text.assemble(
        plain(f"{explanation.source}: ", "bold"),
        plain(f"verdict {explanation.verdict}; ", "bold") if explanation.verdict else "",
        Text.assemble(("unsure", "bold yellow"), f" ({doubt}); ") if doubt else "",
        plain(prediction, f"bold {sides[0][0]}"),
        f" ({percentage(explanation.probabilities[prediction])}), against ",
        plain(rival, sides[1][0]),
        f" ({percentage(explanation.probabilities[rival])})",
        plain(f"; language {explanation.language}" if explanation.language else "", "dim"),
    )
    if texts := shaded(explanation):
        lines = [
            Text.assemble(
                plain(f"{name}: " * (len(explanation.highlights) > 1), "dim"),
                _highlighted(segments, sides, screen.is_coloured),
            )
            for name, segments in texts.items()
        ]
        legend = [(f"for {prediction}", 3), ("  ", 0), (f"for {rival}", -3)]
        yield Group(*lines)
        yield Text("Key: ") + _highlighted(legend, sides, screen.is_coloured)
    yield from _textbook_blocks(explanation, screen.width)
    yield _sum(explanation, sides, top)


def record(explanation: Explanation) -> dict[str, Any]:
    """For JSON: `base` and all the parts add up to `score`."""
    fields = {name: value for name, value in vars(explanation).items() if name not in _UNSHOWN}
    if explanation.language is None:
        del fields["language"]
    if explanation.verdict is None:
        del fields["verdict"]
    if isinstance(explanation, TagsExplanation):
        fields["tags"] = {tag: record(each) for tag, each in explanation.tags.items()}
    parts = explanation.parts
    return fields | {"parts": lazy_list(len(parts), lambda a, b: map(vars, parts[a:b]))}


def rows(explanation: Explanation) -> Iterator[dict[str, list[Any]]]:
    """A row for the base and each part, some at a time; their evidence adds up to the score."""
    if isinstance(explanation, TagsExplanation):
        yield from chain.from_iterable(map(rows, explanation.tags.values()))
        return
    runs, base = in_runs(explanation.parts), Part("", "base", "", explanation.base)
    for parts in chain([[base, *next(runs, ())]], runs):
        shared = ("source", "prediction", "rival")
        fields = {name: [getattr(explanation, name)] * len(parts) for name in shared}
        fields |= {name: [getattr(part, name) for part in parts] for name in vars(base)}
        if explanation.verdict:
            fields["verdict"] = [explanation.verdict] * len(parts)
        yield fields


def _sides(explanation: Explanation) -> tuple[Colours, Colours]:
    """The colours for the prediction and its rival: red and green only where they mean that."""
    if explanation.likeliest.lower() in _GOOD or explanation.rival.lower() in _BAD:
        return _GREEN, _RED
    if explanation.likeliest.lower() in _BAD or explanation.rival.lower() in _GOOD:
        return _RED, _GREEN
    return _BLUE, _ORANGE


def _size(evidence: float) -> float:
    return abs(evidence) if math.isfinite(evidence) else 0.0


def _highlighted(segments: Segments, sides: tuple[Colours, Colours], colour: bool) -> Text:
    """Without colour, the stronger segments are marked [+so+] and [-so-]."""
    if not colour:
        marked = (
            _MARKS[shade].format(segment) if shade in _MARKS else segment
            for segment, shade in segments
        )
        return plain("".join(marked))
    text = Text()
    for segment, shade in segments:
        style = f"color(16) on color({sides[shade < 0][abs(shade)]})" if shade else ""
        text.append(printable(segment), style)
    return text


def _sum(explanation: Explanation, sides: tuple[Colours, Colours], top: int) -> RenderableType:
    found = terms(explanation, top)
    # The sum of many weak words gets no bar, as it would dwarf those of the strong ones.
    bars = [term.evidence if term.name or term is found[-1] else 0 for term in found]
    longest = max(map(_size, bars)) or 1
    lines: list[tuple[Text, Text, Text]] = []
    for (name, note, evidence), length in zip(found, bars, strict=True):
        bar = "█" * round(min(abs(length) / longest, 1) * _BAR_WIDTH)
        colour = sides[evidence < 0][0]
        named = Text.assemble(plain(name), plain(note, "dim"))
        lines.append((named, Text(f"{evidence:+.3f}", colour), Text(bar, colour)))
    meaning = plain(f"log-odds of {explanation.likeliest} against {explanation.rival}", "dim")
    lines.append((Text("total", "bold"), Text(f"{explanation.score:+.3f}", "bold"), meaning))
    return table(("feature", "evidence", ""), lines, "<><")


def _textbook_blocks(explanation: Explanation, width: int) -> Iterator[RenderableType]:
    """The table of Bayes' rule. A model with text has none: its likelihoods are too many."""
    if explanation.bayes_rule is None:
        return
    prior, likelihoods, is_weighted = explanation.bayes_rule
    assert prior.totals is not None
    labels = list(explanation.probabilities)
    final = np.array(list(explanation.probabilities.values()))
    best, rival = map(labels.index, (explanation.likeliest, explanation.rival))
    shown = np.sort(np.argsort(-final, kind="stable")[:_SHOWN_LABELS])
    log_joint, total = prior.logs, prior.totals[0]
    rows = [["prior", *_values(prior, shown), ""]]
    notes = [_WEIGHTS_NOTE] * is_weighted
    parts = {part.column: part for part in explanation.parts}
    for name, factor in likelihoods.items():
        logs, part = factor.logs, parts[name]
        if part.feature.strip(", "):
            log_joint, gap = log_joint + logs, float(logs[best]) - float(logs[rival])
            weight = f"{part.evidence / gap:.2f}" if is_weighted and abs(gap) > 1e-9 else ""
            if factor.counts is None and _DENSITY_NOTE not in notes:
                notes.insert(0, _DENSITY_NOTE)
            rows.append([f"likelihood of {name} = {part.feature}", *_values(factor, shown), weight])
    evidence = float(np.logaddexp.reduce(log_joint))
    textbook = posterior(log_joint) if math.isfinite(evidence) else final
    rows += [
        ["prior × likelihoods", *(_probability(log_joint[n], total) for n in shown), ""],
        ["evidence, their sum", *[_probability(evidence, total)] * len(shown), ""],
        ["posterior", *(f"{textbook[n]:.4g}" for n in shown), ""],
    ]
    if is_weighted:
        rows.append(["weighted posterior", *(f"{final[n]:.4g}" for n in shown), ""])
    headers = ["Bayes' rule", *(labels[n] for n in shown), "weight" * is_weighted]
    if sum(max(map(len, cells)) + 2 for cells in zip(headers, *rows, strict=True)) > width + 2:
        # Better no fractions than folded names.
        rows = [[name, *(x.rpartition(" = ")[2] for x in values)] for name, *values in rows]
    grid = table(headers, rows, "<" + ">" * (len(shown) + 1))
    if len(shown) < len(final):
        notes.append(f"These are the likeliest of {len(final):,} labels; the evidence sums all.")
    yield Group(grid, *(plain(note, "dim") for note in notes))


def _values(factor: Factor, shown: Indices) -> list[str]:
    logs, counts, totals = factor
    if not logs.any():
        return ["no evidence"] * len(shown)
    if counts is None or totals is None:
        return [_decimal(logs[n]) for n in shown]
    return [_value(logs[n], counts[n], totals[n]) for n in shown]


def _value(log: float, count: float, total: float) -> str:
    """A probability, as `count/total = value` unless smoothing has changed it."""
    is_exact = total and math.isclose(math.exp(min(log, 1)), count / total)
    return f"{number(count)}/{number(total)} = " * bool(is_exact) + _decimal(log)


def _probability(log: float, total: float) -> str:
    """A probability, also as a fraction of `total` if that has a whole numerator."""
    count = round(math.exp(min(log, 0)) * total)
    return _value(log, count, total) if count else _decimal(log)


def _decimal(log: float) -> str:
    is_beyond_floats = 700 < abs(log) < 1e6
    return f"{Decimal(log).exp():.2e}" if is_beyond_floats else f"{math.exp(min(log, 700)):.4g}"
