"""Workers count their shares and merge them as a tree. The client only keeps order."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from textnb.cluster.connection import Connection, Future
from textnb.cluster.labels import ShareCourse
from textnb.cluster.shares import Plan, Reading, Share
from textnb.errors import Notify, OptionError
from textnb.features.columns import ColumnOptions
from textnb.features.labels import Labeler, LabelMap
from textnb.model.lesson import Lesson, count
from textnb.model.records import Examples
from textnb.model.schema import Schema
from textnb.model.settings import Settings
from textnb.model.teaching import Course, report_repeats
from textnb.sources import Batch, read
from textnb.sources.pieces import Account

# Larger shares leave less to merge and send, but more to count again when a worker dies.
_LARGEST_SHARE = 64 << 20
_AHEAD = 4  # shares a thread; their counts wait on the workers until it is their turn to merge
_CELL_BYTES = 16


@dataclass(frozen=True)
class _Job:
    schema: Schema
    label: str | None
    label_map: LabelMap

    def labeler(self) -> Labeler:
        return Labeler(self.schema.layout, self.label_map, self.label)


@dataclass
class _Summary:
    """All that the client hears of a share."""

    labeler: Labeler
    accounts: list[Account] = field(default_factory=list)
    records: Counter[str] = field(default_factory=Counter)
    digests: list[int] = field(default_factory=list)  # of the mail that was counted

    def reading(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            self.records[batch.kind] += len(batch)
            yield batch

    def counting(self, batches: Iterable[Examples]) -> Iterator[Examples]:
        for examples in batches:
            if examples.records.identities is not None:
                self.digests += examples.records.identities.tolist()
            yield examples


@dataclass(frozen=True)
class _Counted:
    lesson: Lesson | None
    summary: _Summary | None = None

    def __sizeof__(self) -> int:
        """Dask goes by this in choosing what to move between workers, or to spill to disk."""
        return _CELL_BYTES * self.lesson.engine.load if self.lesson else 0


def count_on(
    connection: Connection,
    source: Reading,
    settings: Settings,
    columns: ColumnOptions,
    label_map: LabelMap,
) -> tuple[Schema, Lesson]:
    if settings.method == "nbsvm":
        raise OptionError(
            "--method nbsvm is fitted to all its examples in one place, so a cluster can't help; "
            "leave out --scheduler, or use the default method"
        )
    schema, notify = _schema(source, settings, columns, label_map)
    job = _Job(schema, columns.label, label_map)
    plan, labeler = Plan(connection, replace(source, notify=notify), _LARGEST_SHARE), job.labeler()

    def start(share: Share, earlier_mail: frozenset[int] = frozenset()) -> Future:
        return connection.submit(partial(_count, job, share, earlier_mail))

    def counts() -> Iterator[Future]:
        seen: set[int] = set()
        for share, counted in connection.ahead(start, plan.shares, _AHEAD):
            summary: _Summary = connection.result(connection.submit(_summary, counted))
            plan.settle(summary.accounts)
            labeler.add(summary.labeler)
            source.records.update(summary.records)
            # Few shares repeat another's mail, so counting those again beats reading all twice.
            repeated = frozenset(seen.intersection(summary.digests))
            seen.update(summary.digests)
            yield start(share, repeated) if repeated else counted

    lesson: Lesson | None = connection.result(_merged(connection, schema, counts())).lesson
    labeler.require_labels()
    labeler.report(source.notify)
    assert lesson is not None  # some record has a label
    report_repeats(labeler.labelled - lesson.records, source.notify)
    return schema, lesson


def _schema(
    source: Reading, settings: Settings, columns: ColumnOptions, label_map: LabelMap
) -> tuple[Schema, Notify]:
    """From the first batch, read here; and a `notify` that won't repeat that reading's notices."""
    said: Counter[str] = Counter()

    def say(notice: str) -> None:
        said[notice] += 1
        source.notify(notice)

    def say_if_new(notice: str) -> None:
        said[notice] -= 1
        if said[notice] < 0:
            source.notify(notice)

    course = Course(read(source.inputs, source.options, say), columns, label_map, source.notify)
    return course.schema(settings), say_if_new


def _merged(connection: Connection, schema: Schema, counts: Iterable[Future]) -> Future:
    """Neighbours of equal height merge as they come, like the carries of a binary counter."""
    merge = partial(connection.submit, partial(_merge, schema))
    subtrees: list[Future] = []
    for number, future in enumerate(counts, 1):
        for _ in range((number & -number).bit_length() - 1):
            future = merge(subtrees.pop(), future)
        subtrees.append(future)
    return merge(*subtrees)


def _count(job: _Job, share: Share, earlier_mail: frozenset[int]) -> _Counted:
    summary = _Summary(job.labeler())

    def preview(batch: Batch) -> None:
        job.schema.records(batch)
        summary.labeler.preview(batch)

    batches = summary.reading(share.read(summary.accounts, preview))
    course = ShareCourse(batches, labeler=summary.labeler, earlier_mail=earlier_mail)
    return _Counted(count(job.schema, summary.counting(course.examples(job.schema))), summary)


def _summary(counted: _Counted) -> _Summary | None:
    return counted.summary


def _merge(schema: Schema, *parts: _Counted) -> _Counted:
    lessons = [part.lesson for part in parts if part.lesson]
    return _Counted(lessons[0].plus(lessons[1:], schema) if lessons else None)
