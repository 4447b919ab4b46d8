"""Scoring the calibration set with whole senders left out (grouped cross-validation).

Leaving out one message overrates a filter, since its sender's other mail stays in. The mail that a
filter gets wrong comes from senders that it has never met.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import Floats, Indices
from textnb.batch import Batch, blocks
from textnb.bayes.distribution import Table, Targets
from textnb.bayes.joint import JointModel
from textnb.bayes.weighted.calibration import CalibrationSet, SampleKeys, left_out
from textnb.mail.domains import domain_of
from textnb.model.counting import BLOCK_COST, TrainingStats
from textnb.model.schema import Schema
from textnb.model.spam.knowledge import MailKnowledge, cells
from textnb.parallel import in_threads

FOLDS = 5


class _Block(NamedTuple):
    fold: int
    keys: SampleKeys
    records: Batch
    table: Table
    counts: JointModel


def left_out_by_sender(
    schema: Schema, stats: TrainingStats, knowledge: MailKnowledge | None
) -> tuple[CalibrationSet, Floats]:
    """The reservoir's examples, and their [example, 2] evidence from `knowledge`.

    Each is scored without the reservoir's mail from its sender. What was learned earlier stays in,
    as it would have been there when the message came.
    """
    joint, reservoir = stats.joint, stats.scored_reservoir(schema)
    n_labels, costs = len(joint.labels), reservoir.keys.costs
    folds = sender_folds(cells(reservoir.records, "address"), reservoir.keys.labels, joint.examples)

    def counted(rows: Indices) -> _Block:
        keys, records = reservoir.keys.only(rows), reservoir.records.take(rows)
        table, targets = schema.features(records), Targets(keys.labels, n_labels, records.weights)
        counts = joint.count(table, joint.labels, targets)
        return _Block(folds[rows[0]], keys, records, table, counts)

    def scored(pair: tuple[_Block, JointModel]) -> tuple[CalibrationSet, Floats]:
        block, rest = pair
        nothing = np.zeros((len(block.records), n_labels))
        sample = left_out(rest, schema.method.weighs_groups, block.table, nothing, block.keys)
        if knowledge is None:
            return sample, nothing[:, :2]
        return sample, knowledge.evidence_of(block.records, block.table)

    by_fold = [np.flatnonzero(folds == fold) for fold in range(FOLDS)]
    rows = [own[block] for own in by_fold for block in blocks(costs[own], BLOCK_COST)]
    # One stream, so that the next fold is counted while this one is subtracted and scored.
    parts = in_threads(scored, _with_other_folds(in_threads(counted, rows), joint))
    samples, evidence = zip(*parts, strict=True)
    return CalibrationSet.joined(samples), np.concatenate(evidence)


def _with_other_folds(
    counted: Iterable[_Block], joint: JointModel
) -> Iterator[tuple[_Block, JointModel]]:
    """Each block, beside the model without its fold."""
    for _, group in groupby(counted, lambda block: block.fold):
        first, *others = fold = list(group)
        own = first.counts.merge([block.counts for block in others]).columns
        # Not `joint.subtract`, which drops a label that has no examples left.
        columns = {name: column.subtract(own[name]) for name, column in joint.columns.items()}
        yield from zip(fold, repeat(replace(joint, columns=columns)))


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
