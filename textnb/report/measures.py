"""An evaluation's figures in words, for the terminal and the page alike."""

import numpy as np

from textnb.evaluation import Evaluation
from textnb.evaluation.mail import LEARNED_SHARE
from textnb.report.summaries import counted

_LISTED_MISTAKES = 15


def heading(result: Evaluation) -> str:
    tested, split = f"Tested on {counted(result.examples, 'example')}", result.split
    if "folds" in split:
        return f"{tested}, in {split['folds']} folds (seed {split['seed']})"
    if split:
        return f"{tested}, after training on {split['training_examples']:,} (seed {split['seed']})"
    return tested


def measures(result: Evaluation) -> list[tuple[str, str, str]]:
    """Each one's name, value and meaning."""
    right = int(result.confusion.trace())
    return [
        ("accuracy", f"{result.accuracy:.2%}", f"{right:,} of {result.examples:,} right"),
        ("macro F1", f"{result.macro_f1:.3f}", "the mean over labels"),
        ("log loss", f"{result.log_loss:.3f}", "0 is perfect; confident mistakes cost most"),
        ("calibration error", f"{result.calibration_error:.3f}", "gap from confidence to accuracy"),
    ]


def commonest_mistakes(result: Evaluation) -> list[tuple[str, str, str]]:
    """Each one's true label, prediction and count."""
    wrong = result.confusion * (1 - np.eye(len(result.labels), dtype=np.intp))
    cells = np.argwhere(wrong)[np.argsort(-wrong[wrong > 0], kind="stable")[:_LISTED_MISTAKES]]
    return [(result.labels[a], result.labels[b], f"{wrong[a, b]:,}") for a, b in cells]


def verdicts(result: Evaluation) -> list[list[str]]:
    """A header and rows; nothing unless it is of mail."""
    if not (splits := list(filter(None, [result.mail, result.by_arrival]))):
        return []
    return [
        ["verdicts", "as above", f"newest {1 - LEARNED_SHARE:.0%} by arrival"][: 1 + len(splits)],
        ["ham marked spam", *(f"{s.ham_marked_spam:,} of {s.ham:,}" for s in splits)],
        ["spam missed", *(f"{s.spam_missed:,} of {s.spam:,}" for s in splits)],
        ["unsure", *(f"{s.unsure:,} of {s.ham + s.spam:,}" for s in splits)],
        ["1-AUC", *("-" if s.one_minus_auc is None else f"{s.one_minus_auc:.3%}" for s in splits)],
    ]
