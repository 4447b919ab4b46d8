"""An evaluation's figures in words, which the terminal, the report and a notebook share."""

import numpy as np

from textnb.evaluation.mail import TRAIN_FRACTION
from textnb.evaluation.metrics import Evaluation
from textnb.evaluation.tags import TagEvaluation
from textnb.model.notebook import escaped, html_block, html_table

CUTOFFS_NOTE = (
    "With the cutoff as --min-confidence, coverage is the share of examples that get a label, "
    "precision the share of those that are right, and recall the share of all that are right."
)
_LISTED_LABELS = 50
_LISTED_MISTAKES = 15
_NOTEBOOK_MATRIX_LABELS = 12
_HEADER_LABEL = 10  # characters, with which the cutoffs fit 80 columns
_SOUGHT = {"spam", "positive", "pos", "yes", "true", "1"}


def heading(result: Evaluation | TagEvaluation) -> str:
    tested = f"Tested on {result.examples:,} example{'s' * (result.examples != 1)}"
    if "folds" in (split := result.split):
        return f"{tested}, in {split['folds']} folds (seed {split['seed']})"
    if split:
        return f"{tested}, after training on {split['training_examples']:,} (seed {split['seed']})"
    return tested


def measures(result: Evaluation) -> list[tuple[str, str, str]]:
    """Each one's name, value and meaning."""
    right, commonest = result.right, result.labels[result.support.argmax()]
    why = (
        f"below {result.min_confidence:g}, " * bool(result.min_confidence) + "no evidence or a tie"
    )
    found = [
        ("accuracy", f"{result.accuracy:.2%}", f"{right:,} of {result.examples:,} right"),
        (
            "baseline",
            f"{result.baseline_accuracy:.2%}",
            f"always guessing the commonest label, {commonest}",
        ),
        ("unsure", f"{result.unsure:,}", why + "; not counted right" * bool(result.unsure)),
    ]
    if result.unsure and (accuracy := result.answered_accuracy) is not None:
        note = f"of the {result.examples - result.unsure:,} that got a label"
        found.append(("accuracy when sure", f"{accuracy:.2%}", note))
    return [
        *found,
        ("macro F1", f"{result.macro_f1:.3f}", "the mean over labels"),
        ("log loss", f"{result.log_loss:.3f}", "0 is perfect; confident mistakes cost most"),
        ("calibration error", f"{result.calibration_error:.3f}", "gap from confidence to accuracy"),
    ]


def confusion(result: Evaluation) -> tuple[list[str], list[list[int]]]:
    """The matrix's columns and its counts. If any examples are unsure, they are the last column."""
    if not result.unsure:
        return list(result.labels), result.confusion.tolist()
    unsure = result.support - result.confusion.sum(axis=1)
    return [*result.labels, "unsure"], np.column_stack([result.confusion, unsure]).tolist()


def per_label(result: Evaluation) -> tuple[list[list[str]], str]:
    """A header and rows for the commonest labels, and a note if there are more."""
    listed = list(result.per_label.items())
    if rest := max(len(listed) - _LISTED_LABELS, 0):
        listed = sorted(listed, key=lambda item: -item[1]["examples"])[:_LISTED_LABELS]
    rows = [
        [label, *(f"{m[name]:.3f}" for name in ("precision", "recall", "f1")), f"{m['examples']:,}"]
        for label, m in listed
    ]
    header = ["label", "precision", "recall", "F1", "examples"]
    return [header, *rows], f"and {rest:,} rarer labels" * bool(rest)


def telling_labels(result: Evaluation) -> list[int]:
    """The places of the labels that have examples and counter-examples, commonest first.

    Of two, only the one that is usually sought, or else the rarer.
    """
    counts = result.support
    order = np.argsort(-counts, kind="stable").tolist()
    places = [n for n in order if 0 < counts[n] < result.examples]
    if len(places) == 2:
        return [next((n for n in places if result.labels[n].lower() in _SOUGHT), places[1])]
    return places


def cutoffs(result: Evaluation) -> list[list[str]]:
    """A header, and a row for each confidence. Of two labels, one has its own figures too."""
    places, names = telling_labels(result), ("precision", "recall")
    sought = [result.labels[place] for place in places if len(places) == 1]
    short = [x if len(x) <= _HEADER_LABEL else f"{x[: _HEADER_LABEL - 1]}…" for x in sought]
    rows = [["cutoff", "coverage", *names, *(f"{n} ({x})" for x in short for n in names)]]
    for found in result.cutoffs:
        shares = [found[name] for name in ("coverage", *names)]
        shares += [found["per_label"][label][name] for label in sought for name in names]
        if not found["coverage"]:
            shares[1::2] = [None] * (1 + len(sought))  # no answers have no precision
        cells = ("-" if share is None else f"{share:.1%}" for share in shares)
        rows.append([f"{found['min_confidence']:g}", *cells])
    return rows


def commonest_mistakes(result: Evaluation) -> list[tuple[str, str, str]]:
    """Each one's true label, prediction and count."""
    pairs = np.column_stack([result.truth, result.predicted])[result.is_mistake]
    pairs, counts = np.unique(pairs, axis=0, return_counts=True)
    return [
        (result.labels[pairs[n, 0]], result.labels[pairs[n, 1]], f"{counts[n]:,}")
        for n in np.argsort(-counts, kind="stable")[:_LISTED_MISTAKES]
    ]


def verdicts(result: Evaluation) -> list[list[str]]:
    """A header and rows; nothing unless it is of mail."""
    if not (splits := list(filter(None, [result.mail, result.by_arrival]))):
        return []
    return [
        ["verdicts", "as above", f"newest {1 - TRAIN_FRACTION:.0%} by arrival"][: 1 + len(splits)],
        ["ham marked spam", *(f"{s.ham_marked_spam:,} of {s.ham:,}" for s in splits)],
        ["spam missed", *(f"{s.spam_missed:,} of {s.spam:,}" for s in splits)],
        ["unsure", *(f"{s.unsure:,} of {s.ham + s.spam:,}" for s in splits)],
        ["1-AUC", *("-" if s.one_minus_auc is None else f"{s.one_minus_auc:.3%}" for s in splits)],
    ]


def as_html(result: Evaluation) -> str:
    """For a notebook."""
    if len(result.labels) <= _NOTEBOOK_MATRIX_LABELS:
        headers, counts = confusion(result)
        pairs = zip(result.labels, counts, strict=True)
        rows = ([label, *(f"{n:,}" for n in row)] for label, row in pairs)
        mistakes = html_table(["true \\ predicted", *headers], rows)
    else:
        mistakes = html_table(["true", "predicted", "examples"], commonest_mistakes(result), "<<>")
    labels, rest = per_label(result)
    grids = [(labels, rest), (verdicts(result), ""), (cutoffs(result), CUTOFFS_NOTE)]
    return html_block(
        f"<p><b>{escaped(heading(result))}</b></p>",
        html_table([], measures(result), "<><"),
        mistakes,
        *(html_table(grid[0], grid[1:], note=note) for grid, note in grids if grid),
    )
