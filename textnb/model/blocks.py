"""Cutting records into blocks that are each about as much work."""

import numpy as np

from textnb.arrays import Indices
from textnb.model.records import Records


def sizes_of(records: Records) -> Indices:
    """Each record's characters. A number counts as one."""
    sizes = np.zeros(len(records), np.intp)
    for cells in records.columns.values():
        sizes += np.fromiter(map(len, cells), np.intp, len(cells)) if isinstance(cells, list) else 1
    return sizes


def blocks(sizes: Indices, characters: float, records: float) -> list[Indices]:
    """The places of these records, in runs of about so many characters or so many records."""
    costs = np.maximum(sizes / characters, 1 / records)
    cuts = np.diff(costs.cumsum() // 1).nonzero()[0] + 1
    return np.split(np.arange(len(sizes)), cuts) if len(sizes) else []
