"""Labelling a share, in a way that adds up to one report for all of them."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

from textnb.errors import Notify, TextnbError
from textnb.features.label_column import has_given_labels
from textnb.features.labels import Labeler
from textnb.model.records import Examples
from textnb.model.schema import Schema
from textnb.model.teaching import Course
from textnb.sources import Batch


class ShareLabeler(Labeler):
    labelled = 0  # records, with every repeat of a mail
    origin = ""  # of the latest batch

    def preview(self, batch: Batch) -> None:
        """Choose a file's label column by this batch, and count nothing."""
        if not has_given_labels(batch):
            self._find(batch)

    def add(self, later: "ShareLabeler") -> None:
        self._found |= later._found
        self._seen |= later._seen
        self._map._unused = {r: None for r in self._map.unused() if r in later._map.unused()}
        self.unlabelled += later.unlabelled
        self.dropped += later.dropped
        self.labelled += later.labelled
        self.origin = later.origin or self.origin

    def finish(self, learned: int, notify: Notify) -> None:
        """End as a `Course` does."""
        if not learned:
            raise TextnbError(
                f"{self.origin}: "
                + (
                    "--map drops every label; keep at least two"
                    if self.dropped
                    else "no record has a label; give LABEL=PATH, a folder with a subfolder for "
                    "each label, or a table with a label column"
                )
            )
        self.report(notify)
        if repeats := self.labelled - learned:
            notify(f"skipped as repeats of mail already read: {repeats:,}")


@dataclass(kw_only=True)
class ShareCourse(Course):
    """May have no labels at all, and leaves out the mail that earlier shares hold."""

    labeler: ShareLabeler
    earlier_mail: Container[int]

    def labelled(self, schema: Schema) -> Iterator[tuple[Batch, Examples]]:
        for batch, records in schema.read(self.batches):
            labels = self.labeler.labels(batch)
            if batch.messages:
                pairs = zip(labels, batch.messages, strict=True)
                labels = ["" if message.problem else label for label, message in pairs]
            self.labeler.labelled += len(labels) - labels.count("")
            self.labeler.origin = batch.origin
            if records.identities is not None:
                mail = zip(labels, records.identities.tolist(), strict=True)
                labels = ["" if digest in self.earlier_mail else label for label, digest in mail]
            yield batch, Examples(records, labels, batch.sources)
