"""What a person can do while labelling. Each change is on disk when its method returns."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from textnb.arrays import Flags
from textnb.errors import TextnbError
from textnb.labelling.accuracy import Estimate, curve
from textnb.labelling.choosing import Choice, Chooser
from textnb.labelling.learner import Guess, Guesses, Learner, Supervision
from textnb.labelling.store import Answer, Labels, Progress, Store, check_tag
from textnb.labelling.texts import Texts, fingerprint
from textnb.model import Model
from textnb.model.cutoffs import UNSURE
from textnb.output.escaping import without_formulas

CHECK_EVERY = 5  # one text in so many is drawn at random, to measure accuracy
_LONGEST_NAME = 100


class Shown(NamedTuple):
    """A text that is put before the person."""

    row: int
    reason: str  # as in `Choice`; or "check", "search", "skipped", or "opened" by the person
    guess: Guess | None
    answer: Labels | None


class _Step(NamedTuple):
    """An answer or a skip, to undo."""

    row: int
    before: Labels | None
    after: Labels | None  # None for a skip


class Session:
    """One run on one labels file. A `tab` is any name for one of the places that it is shown in.

    The model changes only when `guesses` is set to `learner.fit(supervision())`, which is slow,
    and safe to run on another thread.
    """

    def __init__(
        self, texts: Texts, store: Store, start: Model | None = None, seed: int = 0
    ) -> None:
        self.texts, self.store = texts, store
        self.learner = Learner(texts, start, store.progress.multi_label)
        self.guesses: Guesses | None = None
        self._chooser = Chooser(seed)
        self._showing: dict[str, Shown] = {}  # by tab
        self._passed: set[int] = set()  # skipped again while going through the skipped
        self.answered: dict[int, Labels] = {}  # by row, oldest first
        self.skipped: set[int] = set()
        self._earlier: list[_Step] = []  # of earlier runs
        self._steps: defaultdict[str, list[_Step]] = defaultdict(list)  # of this run, by tab
        self._locate()

    @property
    def labels(self) -> list[str]:
        return self.store.progress.labels

    def supervision(self) -> Supervision:
        """A copy of the labels, answers and keywords so far."""
        progress = self.store.progress
        return Supervision(
            frozenset(self.labels),
            tuple(self.store.answers.values()),
            {label: tuple(words) for label, words in sorted(progress.keywords.items()) if words},
        )

    def accuracy(self) -> list[Estimate]:
        guessed = self.store.progress.checks
        answers = enumerate(self.store.answers.items(), 1)
        return curve([(n, {*guessed[k]} == {*a.labels}) for n, (k, a) in answers if k in guessed])

    def next(self, tab: str = "", order: str = "useful", query: str = "") -> Shown | None:
        """The text to label now, which no other tab is showing unless it is the last.

        Args:
            tab: Where it will be shown.
            order: "useful", "random", "skipped" or "likely:LABEL".
            query: What the text must contain, if anything.
        """
        self._showing.pop(tab, None)
        if not (is_open := self._candidates(order, query)).any():
            return None
        is_free = is_open.copy()
        is_free[[shown.row for shown in self._showing.values()]] = False
        is_open = is_free if is_free.any() else is_open
        is_due = self.guesses and len(self.store.answers) % CHECK_EVERY == CHECK_EVERY - 1
        if query.strip():
            choice = Choice(int(is_open.argmax()), "search")
        elif order == "skipped":
            choice = Choice(int(is_open.argmax()), "skipped")
        elif order == "random" or (order == "useful" and is_due):
            choice = Choice(self._chooser.at_random(is_open), "check" if is_due else "random")
        else:
            wanted = order.removeprefix("likely:") if order.startswith("likely:") else None
            basis = self.guesses or self.learner.sample
            choice = self._chooser.choose(is_open, self.answered, self.counts(), basis, wanted)
        return self.show(tab, *choice)

    def show(self, tab: str, row: int, reason: str = "opened") -> Shown:
        guess = self.guesses.of(self.texts.texts[row]) if self.guesses else None
        if guess:  # tags in the order of their keys, as answers have them
            guess = guess._replace(labels=tuple(n for n in self.labels if n in guess.labels))
        self._showing[tab] = Shown(row, reason, guess, self.answered.get(row))
        return self._showing[tab]

    def show_again(self, tab: str, row: int) -> Shown:
        """With the latest guess, and still for the reason that it was chosen."""
        shown = self._showing.get(tab)
        return self.show(tab, row, shown.reason if shown and shown.row == row else "opened")

    def counts(self) -> dict[str, int]:
        """How many answers have each label."""
        counts = dict.fromkeys(self.labels, 0)
        for answer in self.store.answers.values():
            for label in answer.labels:
                counts[label] += 1
        return counts

    def answer(self, tab: str, row: int, labels: Sequence[str]) -> None:
        """Give a text its label, or with multi-label any number of tags."""
        self._require(*labels)
        if len(labels) != 1 and not self.store.progress.multi_label:
            raise TextnbError("a text takes exactly one label; for several, use --multi-label")
        before, shown = self.answered.get(row), self._showing.get(tab)
        is_drawn = shown and shown.row == row and shown.reason in ("check", "random")
        if is_drawn and shown and shown.guess and before is None:
            with self._progress() as progress:
                progress.checks.setdefault(self._key(row), list(shown.guess.labels))
        after = tuple(label for label in self.labels if label in labels)
        self._set(row, after)
        self._steps[tab].append(_Step(row, before, after))

    def skip(self, tab: str, row: int) -> None:
        """Don't offer the text again, except among the skipped. Any answer to it stays."""
        if row in self.skipped:
            self._passed.add(row)
        elif row not in self.answered:
            self._set_skipped(row, True)
            self._steps[tab].append(_Step(row, None, None))

    def can_undo(self, tab: str) -> bool:
        return bool(self._steps[tab] or self._earlier)

    def undo(self, tab: str) -> int:
        """Take back the tab's last answer or skip, or else one of an earlier run. Gives its row."""
        if not (steps := self._steps[tab] or self._earlier):
            raise TextnbError("there is nothing to undo")
        row, before, after = steps[-1]
        if self.answered.get(row) != after:
            steps.pop()
            raise TextnbError("that answer has been changed since, so it was not undone")
        if after is None:
            self._set_skipped(row, False)
        else:
            self._set(row, before)
        return steps.pop().row

    def add_labels(self, names: Iterable[str]) -> None:
        with self._progress() as progress:
            progress.labels = list(dict.fromkeys([*progress.labels, *map(self._checked, names)]))

    def remove_label(self, label: str) -> None:
        self._require(label)
        if self.counts()[label]:
            raise TextnbError(f"{label!r} has answers; rename it to another label to merge them")
        with self._progress() as progress:
            progress.labels.remove(label)
            progress.keywords.pop(label, None)

    def rename_label(self, old: str, new: str) -> None:
        """If there is a label `new` already, the two become one."""
        self._require(old)
        if (new := self._checked(new)) == old:
            return

        def renamed(labels: Iterable[str]) -> Labels:
            return tuple(dict.fromkeys(new if label == old else label for label in labels))

        def renamed_step(step: _Step) -> _Step:
            return _Step(step.row, *(labels and renamed(labels) for labels in step[1:]))

        answers = self.store.answers.items()
        self.store.write({key: Answer(text, renamed(labels)) for key, (text, labels) in answers})
        self.answered = {row: renamed(labels) for row, labels in self.answered.items()}
        for steps in (self._earlier, *self._steps.values()):
            steps[:] = map(renamed_step, steps)
        self.guesses = None
        self._showing = {tab: shown._replace(guess=None) for tab, shown in self._showing.items()}
        with self._progress() as progress:
            progress.labels = list(renamed(progress.labels))
            progress.checks = {key: list(renamed(guess)) for key, guess in progress.checks.items()}
            words = [*progress.keywords.get(new, ()), *progress.keywords.pop(old, ())]
            progress.keywords[new] = list(dict.fromkeys(words))

    def give_words(self, label: str, words: Iterable[str]) -> list[str]:
        """Add keywords to a label. Returns those that were left out, since no text has them."""
        self._require(label)
        if self.store.progress.multi_label:
            raise TextnbError("a model of tags takes no keywords; search for the word instead")
        words = [" ".join(word.lower().split()) for word in words if word.strip()]
        absent = [word for word in words if not self.texts.has_phrase(word)]
        with self._progress() as progress:
            known = progress.keywords.get(label, [])
            progress.keywords[label] = [w for w in dict.fromkeys(known + words) if w not in absent]
        return absent

    def take_word(self, label: str, word: str) -> None:
        self._require(label)
        with self._progress() as progress:
            progress.keywords[label] = [w for w in progress.keywords.get(label, ()) if w != word]

    def refresh(self) -> None:
        """Take in any changes that another program has made to the labels file."""
        if self.store.refresh():
            self._locate()

    def _locate(self) -> None:
        """Find the rows of what is stored. Answers to texts that the input lacks have none."""
        found = ((self.texts.row_of(a.text), a.labels) for a in self.store.answers.values())
        self.answered = {row: labels for row, labels in found if row is not None}
        keys = set(self.store.progress.skipped)
        self.skipped = {r for r in range(len(self.texts) if keys else 0) if self._key(r) in keys}
        self._earlier = [_Step(row, None, labels) for row, labels in self.answered.items()]
        self._steps.clear()

    def _candidates(self, order: str, query: str) -> Flags:
        is_open = np.zeros(len(self.texts), np.bool_)
        if query.strip():
            is_open[self.texts.search(query)] = True
            is_open[list(self.skipped)] = False
        elif order == "skipped":
            if not self.skipped - self._passed - self.answered.keys():
                self._passed.clear()
            is_open[list(self.skipped - self._passed)] = True
        else:
            is_open[:] = True
            is_open[list(self.skipped)] = False
        is_open[list(self.answered)] = False
        return is_open

    def _set(self, row: int, labels: Labels | None) -> None:
        answers, key = dict(self.store.answers), self._key(row)
        if labels is None:
            del answers[key]
            self.store.write(answers)
            del self.answered[row]
        else:
            self.store.write(answers | {key: Answer(self.texts.texts[row], labels)})
            self.answered[row] = labels

    def _set_skipped(self, row: int, is_skipped: bool) -> None:
        with self._progress() as progress:
            key = self._key(row)
            progress.skipped = [k for k in progress.skipped if k != key] + [key] * is_skipped
        (self.skipped.add if is_skipped else self.skipped.discard)(row)

    @contextmanager
    def _progress(self) -> Iterator[Progress]:
        """A copy to change, which counts only once it is on disk."""
        progress = deepcopy(self.store.progress)
        yield progress
        self.store.write_progress(progress)

    def _key(self, row: int) -> str:
        return fingerprint(self.texts.texts[row])

    def _require(self, *labels: str) -> None:
        if unknown := [label for label in labels if label not in self.labels]:
            raise TextnbError(f"there is no label {unknown[0]!r} now; choose another")

    def _checked(self, name: str) -> str:
        name = " ".join(name.split())
        if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()):
            raise TextnbError(f"a label's name needs 1 to {_LONGEST_NAME} printable characters")
        if name == UNSURE:
            raise TextnbError(
                f"{UNSURE!r} is what a model says when it can't tell; use another name"
            )
        if without_formulas([name])[0] != name:
            raise TextnbError(
                f"a spreadsheet would take {name!r} for a formula; start it otherwise"
            )
        if self.store.progress.multi_label:
            check_tag(name)
        return name
