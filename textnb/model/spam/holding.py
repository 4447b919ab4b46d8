"""Holding back, in `learn`, inbox mail that may be spam which nobody has moved.

A filter that counted its own misses as ham would miss more with every update. Their IDs are kept,
since in a later export a miss that the filter has come to call spam would look like a rescue.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from textnb.arrays import Keys
from textnb.batch import Batch, Message
from textnb.errors import Notify
from textnb.mail.sent import Correspondents
from textnb.model.example_index import ExampleIndex
from textnb.model.fitted import FittedModel
from textnb.model.spam.knowledge import (
    KNOWN_SENDER_ODDS,
    address_keys,
    cells,
    passes_authentication,
)

_NAMED = 5  # messages in the notice


class _Doubtful(NamedTuple):
    example: Batch  # of one record
    sender: int  # its address's key; 0 if nothing known of that address can speak for it


class Holder:
    """For one `learn`. Only a filter that keeps a record of its examples holds anything back."""

    def __init__(self, fitted: FittedModel, written_to: Correspondents) -> None:
        """`written_to` is complete once the input has been read."""
        self._fitted, self._written_to = fitted, written_to
        self._earlier = held_back(fitted)
        self._held: dict[int, _Doubtful] = {}  # by ID
        self._new: dict[int, int] = {}  # the senders of the ham that is new to the filter, by ID
        self._passed: set[int] = set()  # the IDs that were in no doubt

    def __len__(self) -> int:
        return len(self._held)

    def rest_of(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """The examples to learn. Doubtful ones wait, as later mail may clear their senders."""
        if not (self._fitted.knowledge and self._fitted.history):
            yield from batches
            return
        for examples in batches:
            if examples.ids is None:
                yield examples
                continue
            ids, doubtful = examples.ids.tolist(), self._doubtful(examples, examples.ids)
            # A copy elsewhere ends the doubt, and then the first copy's label counts, as ever.
            self._passed.update(id for row, id in enumerate(ids) if row not in doubtful)
            yield from [self._held.pop(id).example for id in self._held.keys() & self._passed]
            for row, found in doubtful.items():
                if ids[row] not in self._passed:
                    self._held.setdefault(ids[row], found)
            if kept := [row for row, id in enumerate(ids) if id in self._passed]:
                yield examples.take(np.array(kept, np.intp)) if doubtful else examples
        yield from self._vouched_for()

    def _doubtful(self, examples: Batch, ids: Keys) -> dict[int, _Doubtful]:
        """By row."""
        fitted, cutoffs = self._fitted, self._fitted.cutoffs
        assert cutoffs is not None
        is_presumed = np.array([message.is_presumed_ham for message in examples.messages], np.bool_)
        is_learned = fitted.example_index.knows(ids)
        if not len(rows := np.flatnonzero(is_presumed & ~is_learned)):
            return {}
        mail, doubtful = examples.take(rows), {}
        senders = (address_keys(cells(mail, "address")) * passes_authentication(mail)).tolist()
        middle = max((cutoffs.ham_cutoff + cutoffs.spam_cutoff) / 2, KNOWN_SENDER_ODDS + 0.01)
        scores = cutoffs.spam_odds(fitted.scores(mail)).tolist()
        for row, sender, odds in zip(rows.tolist(), senders, scores, strict=True):
            is_spam, was_held = odds > cutoffs.spam_cutoff, int(ids[row]) in self._earlier
            sender = 0 if is_spam else sender
            if not was_held:
                self._new[int(ids[row])] = sender
            if was_held or (odds > middle and not _seems_rescued(examples.messages[row], is_spam)):
                doubtful[row] = _Doubtful(examples.take(np.array([row])), sender)
        return doubtful

    def _vouched_for(self) -> Iterator[Batch]:
        """Those whose senders the user has written to, or has left a second message of."""
        messages = Counter((self._earlier | self._new).values())
        known = {sender for sender in self._new.values() if messages[sender] > 1}
        known.update(address_keys(list(self._written_to.addresses)).tolist())
        ids = [id for id, (_, sender) in self._held.items() if sender and sender in known]
        if ids:
            yield Batch.join([self._held.pop(id).example for id in ids])

    def noted_in(self, after: FittedModel, notify: Notify) -> FittedModel:
        """The updated filter, knowing what is held back now."""
        if new := [id for id in self._held if id not in self._earlier]:
            places = [self._held[id].example.sources[0] for id in new[:_NAMED]]
            notify(
                f"skipped as inbox mail that looks like spam: {len(new):,} "
                f"({', '.join(places)}{', ...' * (len(new) > _NAMED)}); move spam to Junk, and "
                "file good mail in any other folder or give it as ham=PATH"
            )
        if not (held := self._earlier | {id: self._new[id] for id in new}):
            return after
        ids = np.array(list(held), np.uint64)
        unlearned = ids[~after.example_index.knows(ids)].tolist()
        return with_held_back(after, {id: held[id] for id in unlearned})


def _seems_rescued(message: Message, is_spam: bool) -> bool:
    """The verdict spam puts mail in Junk, and an export can't show what the user has taken out."""
    from textnb.mail.exports import was_delivered_as_spam

    return was_delivered_as_spam(message.raw) or (is_spam and not message.has_known_moves)


def without_held_back(
    batches: Iterable[Batch], held: dict[int, int], index: ExampleIndex
) -> Iterator[Batch]:
    """For `forget`: held mail has no counts to take out, so it is only removed from `held`."""
    for examples in batches:
        if held and examples.ids is not None:
            is_other = np.array([held.pop(id, None) is None for id in examples.ids.tolist()])
            is_learned = index.knows(examples.ids)  # before a merge
            examples = examples.take(np.flatnonzero(is_other | is_learned))
        if len(examples):
            yield examples


def held_back(fitted: FittedModel) -> dict[int, int]:
    """The IDs of the mail that a filter has held back, each with its sender's key."""
    return dict(fitted.knowledge.held_back.tolist()) if fitted.knowledge else {}


def with_held_back(fitted: FittedModel, held: dict[int, int]) -> FittedModel:
    if not fitted.knowledge or held == held_back(fitted):
        return fitted
    pairs = np.array(sorted(held.items()), np.uint64).reshape(-1, 2)
    return replace(fitted, knowledge=replace(fitted.knowledge, held_back=pairs))
