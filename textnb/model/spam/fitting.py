"""The steps that training and updating a spam filter add to those of any model."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import compress
from typing import TYPE_CHECKING, cast

import numpy as np

from textnb.batch import Batch, Message
from textnb.bayes.counts import Counts
from textnb.bayes.joint import JointModel, log_odds
from textnb.bayes.weighted.calibration import CalibrationSet
from textnb.model.counting import TrainingStats
from textnb.model.cutoffs import HAM, SPAM, UNSURE, spam_place
from textnb.model.schema import Schema
from textnb.model.spam.knowledge import MailKnowledge, address_keys, cells, passes_authentication
from textnb.model.spam.senders import left_out_by_sender

if TYPE_CHECKING:
    from textnb.model.fitted import FittedModel

# The count of a label with no examples, so that it has a logarithm. Subtracting drops it.
NO_EXAMPLES = 1e-12
_GOOD_MAIL_EVIDENCE = -1.0  # the built-in knowledge gives most good mail that or less
_ENOUGH_EXAMPLES = 30  # of each label


@cache
def _built_in() -> "FittedModel":
    from textnb.model import file

    return file.load(file.BUILT_IN_FOLDER / f"{SPAM}.tnb")


def starting_knowledge(
    schema: Schema, joint: JointModel, start: "FittedModel | None"
) -> MailKnowledge | None:
    """For a new model; None unless it is a spam filter by the weighted method."""
    is_filter = spam_place(joint) is not None or joint.labels == (HAM,)
    if not (is_filter and schema.preset.is_mail and schema.method.weighs_groups):
        return None
    built_in = start or _built_in()
    assert built_in.knowledge and built_in.weights
    names = "subject", "body"
    if any(schema.vectorizers[name] != built_in.schema.vectorizers[name] for name in names):
        return built_in.knowledge
    wording, weights = built_in.joint, built_in.weights
    return replace(
        built_in.knowledge,
        wording=replace(wording, columns={name: wording.columns[name] for name in names}),
        wording_weights=replace(weights, columns={name: weights.columns[name] for name in names}),
    )


def with_spam_label(stats: TrainingStats) -> TrainingStats:
    """A filter that has learned only ham still has the label spam."""
    if not stats.joint.labels or spam_place(stats.joint) is not None:
        return stats
    joint = stats.joint.relabelled(sorted([*stats.joint.labels, SPAM]))
    examples = joint.examples.clip(NO_EXAMPLES)
    columns = {n: replace(cast(Counts, c), records=examples) for n, c in joint.columns.items()}
    return replace(stats, joint=JointModel(dict(columns), joint.labels, examples))


def without_empty_label(joint: JointModel) -> JointModel:
    return joint.relabelled(list(compress(joint.labels, joint.examples != NO_EXAMPLES)))


def scored_mail(
    schema: Schema, stats: TrainingStats, knowledge: MailKnowledge | None
) -> tuple[CalibrationSet, MailKnowledge | None]:
    """The calibration set of what was just counted, and the knowledge with its evidence added."""
    if not schema.preset.is_mail or (spam := spam_place(stats.joint)) is None:
        return stats.calibration_set(schema), knowledge
    sample, evidence = left_out_by_sender(schema, stats, knowledge)
    if knowledge is None:
        return sample, None
    mail, is_ham = stats.reservoir.records, stats.reservoir.keys.labels != spam
    failing = address_keys(cells(mail, "address"))[is_ham & ~passes_authentication(mail)]
    found = MailKnowledge(digests=sample.digests, evidence=evidence, unauthenticated=failing)
    return sample, knowledge.merge([found])


def reviewed(
    sample: CalibrationSet,
    knowledge: MailKnowledge | None,
    stats: TrainingStats,
    before: "FittedModel",
) -> tuple[CalibrationSet, MailKnowledge | None]:
    """The result of `scored_mail`, corrected by the verdicts of the model `before` the update.

    Ham that was called spam is a correction, which clears its sender until spam from it is learned.
    Ham that was called unsure stays out of the calibration set. It may be spam that nobody moved,
    which would shift even odds up to the old cutoff, and so raise the cutoff with every update.
    So does new spam if all of it was caught: without the misses, spam would seem easier than it is.
    """
    if not before.schema.preset.is_mail or (cutoffs := before.cutoffs) is None:
        return sample, knowledge
    reservoir = stats.reservoir
    is_ham = reservoir.keys.labels != spam_place(stats.joint)
    mail, digests = reservoir.records, reservoir.keys.digests
    scores = map(before.scores, mail.in_blocks())
    verdicts = np.array(
        [verdict for own in scores for verdict in cutoffs.decide(own).verdicts], str
    )
    was_spam = before.example_index.copies(digests, before.joint.labels)[:, cutoffs.spam] > 0
    is_biased = is_ham & (verdicts == UNSURE) & ~was_spam
    if _has_enough_examples(before) and (verdicts[~is_ham] == SPAM).all():
        is_biased |= ~is_ham
    sample = sample.only(~np.isin(sample.digests, digests[is_biased]))
    if knowledge is None:
        return sample, None
    senders = address_keys(cells(mail, "address"))
    knowledge = replace(knowledge, cleared=np.setdiff1d(knowledge.cleared, senders[~is_ham]))
    corrected = senders[is_ham & ((verdicts == SPAM) | was_spam)]
    return sample, knowledge.merge([MailKnowledge(cleared=corrected)])


def with_settled_cutoff(fitted: "FittedModel", before: "FittedModel | None") -> "FittedModel":
    """The filter with two adjustments to `CutoffStats.least`, the floor of its spam cutoff.

    An update may not raise the floor, since most spam that a filter learns is what it caught. And
    the floor is at least the score of a typical receipt, since a filter whose ham has no shop's
    mail takes all HTML for spam.
    """
    if not (stats := fitted.cutoff_stats) or (least := stats.least) is None:
        return fitted
    if before and before.cutoff_stats and _has_enough_examples(before):
        least = min(least, before.cutoff_stats.least or least)
    table = fitted.schema.features(fitted.schema.select(_good_mail()))
    own = fitted.joint.scores(table, fitted.weights)
    [odds] = log_odds(own, np.array([spam_place(fitted.joint)])) + _GOOD_MAIL_EVIDENCE
    return replace(fitted, cutoff_stats=replace(stats, least=max(least, round(float(odds), 3))))


def _has_enough_examples(fitted: "FittedModel") -> bool:
    return bool(fitted.joint.examples.min() >= _ENOUGH_EXAMPLES)


@cache
def _good_mail() -> Batch:
    from textnb.mail.parsing import parsed_here
    from textnb.model.file import BUILT_IN_FOLDER

    message = Message((BUILT_IN_FOLDER / "good-mail.eml").read_bytes())
    return parsed_here(Batch("mail", "", [""], messages=[message]))


def filter_notices(fitted: "FittedModel", before: "FittedModel | None" = None) -> Iterator[str]:
    """What its owner should know of a filter that was just trained, or updated from `before`."""
    if not fitted.knowledge:
        return
    if before is None and NO_EXAMPLES in fitted.joint.examples:
        yield "there is no spam to learn from, so the built-in model judges new senders' mail"
    if (slipped := _slipped(fitted)) > _slipped(before):
        yield (
            f"the good mail seems to hold spam, about {slipped:,} in all; `textnb filter` on it "
            "puts that in unsure.mbox, for you to move to Junk and learn again"
        )


def _slipped(fitted: "FittedModel | None") -> int:
    return fitted.cutoff_stats.slipped if fitted and fitted.cutoff_stats else 0
