"""Dividing examples between training and testing."""

from math import ceil

import numpy as np

from textnb.arrays import Indices
from textnb.errors import TextnbError


def fold_numbers(labels: Indices, groups: Indices, folds: int, seed: int) -> Indices:
    """Each example's fold. Groups, numbered from 0, stay whole and are dealt out label by label."""
    _, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
    shuffled = np.random.RandomState(seed).permutation(len(firsts))
    # Large groups go first, or two of them might fall into one fold while another gets none.
    order = shuffled[np.lexsort((-sizes[shuffled], labels[firsts][shuffled]))]
    fold_of_group = np.empty(len(order), np.intp)
    fold_of_group[order] = np.arange(len(order)) % folds
    return fold_of_group[groups]


def holdout(examples: int, test_size: float, seed: int) -> tuple[Indices, Indices]:
    """The training and test rows of scikit-learn's `train_test_split`, each in input order."""
    tested = ceil(test_size * examples)
    if tested >= examples:
        raise TextnbError(
            f"--test-size {test_size} leaves none of {examples:,} examples to train on; lower it"
        )
    shuffled = np.random.RandomState(seed).permutation(examples)
    return np.sort(shuffled[tested:]), np.sort(shuffled[:tested])
