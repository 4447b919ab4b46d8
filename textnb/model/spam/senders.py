"""Scoring the calibration set with whole senders left out (grouped cross-validation).

Leaving out one message overrates a filter, since its sender's other mail stays in. The mail that a
filter gets wrong comes from senders that it has never met.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Floats, Indices
from textnb.batch import blocks
from textnb.bayes.distribution import Distribution, Targets
from textnb.bayes.joint import JointModel
from textnb.bayes.weighted.calibration import CalibrationSet, left_out
from textnb.bayes.weighted.text import WeightedText
from textnb.mail.domains import domain_of
from textnb.model.counting import BLOCK_COST, Reservoir, TrainingStats
from textnb.model.schema import Schema
from textnb.model.spam.knowledge import MailKnowledge, cells
from textnb.parallel import in_threads

FOLDS = 5


def left_out_by_sender(
    schema: Schema, stats: TrainingStats, knowledge: MailKnowledge | None
) -> tuple[CalibrationSet, Floats]:
    """The reservoir's examples, and their [example, 2] evidence from `knowledge`.

    Each is scored without the reservoir's mail from its sender. What was learned earlier stays in,
    as it would have been there when the message came.
    """
    joint, reservoir = stats.joint, stats.scored_reservoir(schema)
    folds = sender_folds(cells(reservoir.records, "address"), reservoir.keys.labels, joint.examples)
    by_fold = (reservoir.take(np.flatnonzero(folds == fold)) for fold in np.unique(folds))
    scored = in_threads(partial(_scored_fold, schema, joint, knowledge), by_fold)
    samples, evidence = zip(*chain.from_iterable(scored), strict=True)
    return CalibrationSet.joined(samples), np.concatenate(evidence)


def _scored_fold(
    schema: Schema, joint: JointModel, knowledge: MailKnowledge | None, fold: Reservoir
) -> list[tuple[CalibrationSet, Floats]]:
    """`left_out_by_sender` for each block of one fold."""
    n_labels = len(joint.labels)
    parts = [fold.take(rows) for rows in blocks(fold.keys.costs, BLOCK_COST)]
    tables = [schema.features(part.records) for part in parts]
    first, *others = (
        joint.count(table, joint.labels, Targets(part.keys.labels, n_labels, part.records.weights))
        for part, table in zip(parts, tables, strict=True)
    )
    own = first.merge(others).columns
    # Not `joint.subtract`, which drops a label that has no examples left.
    rest = replace(joint, columns={n: _without(c, own[n]) for n, c in joint.columns.items()})
    scored = []
    for part in parts:
        table = tables.pop(0)  # scoring leaves a large matrix in it
        nothing = np.zeros((len(part.records), n_labels))
        sample = left_out(rest, schema.method.weighs_groups, table, nothing, part.keys)
        evidence = knowledge.evidence_of(part.records, table) if knowledge else nothing[:, :2]
        scored.append((sample, evidence))
    return scored


def _without(column: Distribution[Any], own: Distribution[Any]) -> Distribution[Any]:
    """`column.subtract(own)`, good only for scoring the mail that `own` counted.

    The weighted method needs just that mail's features and the totals, so this copies no more.
    """
    if not (isinstance(column, WeightedText) and isinstance(own, WeightedText)):
        return column.subtract(own)
    whole = column.count_table
    places, _ = whole.find(own.count_table.by_feature()[0])
    part = whole.holding(whole.cells[places], whole.counts[places])
    rest = part.subtract(own.count_table)
    rest = replace(rest, totals=whole.totals - part.totals + rest.totals)
    return replace(column, count_table=rest, records=column.records - own.records)


def sender_folds(addresses: Sequence[str], labels: Indices, examples: Floats) -> Indices:
    """Each message's fold, the same for all from one domain.

    A domain with over half of a label's `examples`, such as an employer's, would leave too little
    to score it by. It is split by address, and such an address by message.
    """
    hosts = [address.rpartition("@")[2] for address in addresses]
    domains = np.array([domain_of(host).registered for host in hosts], object)
    groups = np.where(domains == "", _each(len(labels)), domains)
    for finer in np.array(addresses, object), _each(len(labels)):
        numbers, sizes = _group_sizes(groups, labels, len(examples))
        groups = np.where((sizes[numbers] > examples / 2).any(axis=1), finer, groups)
    numbers, sizes = _group_sizes(groups, labels, len(examples))
    # Largest first, each goes to the fold that has least of its labels.
    shares, loads = sizes / sizes.sum(axis=0).clip(1), np.zeros((FOLDS, len(examples)))
    folds = np.zeros(len(shares), np.intp)
    for group in np.argsort(-shares.max(axis=1), kind="stable").tolist():
        folds[group] = (loads @ shares[group]).argmin()
        loads[folds[group]] += shares[group]
    return folds[numbers]


def _each(count: int) -> NDArray[np.object_]:
    return np.array([f" {number:09}" for number in range(count)], object)


def _group_sizes(
    groups: NDArray[np.object_], labels: Indices, n_labels: int
) -> tuple[Indices, Floats]:
    """Each message's group as a number, and the [group, label] numbers of messages."""
    names, numbers = np.unique(groups, return_inverse=True)
    sizes = np.zeros((len(names), n_labels))
    np.add.at(sizes, (numbers, labels), 1)
    return numbers, sizes
