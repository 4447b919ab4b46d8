"""Labelling a share, in a way that adds up to one report for all of them."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, replace

from textnb.features.labels import Labeler
from textnb.model.records import Examples
from textnb.model.schema import Schema
from textnb.model.teaching import Course
from textnb.sources import Batch


@dataclass(kw_only=True)
class ShareCourse(Course):
    """May have no labels at all, and leaves out the mail that earlier shares hold."""

    labeler: Labeler
    earlier_mail: Container[int]

    def labelled(self, schema: Schema) -> Iterator[tuple[Batch, Examples]]:
        for batch, examples in self.labelled_by(self.labeler, schema):
            if (identities := examples.records.identities) is not None:
                mail = zip(examples.labels, identities.tolist(), strict=True)
                labels = ["" if digest in self.earlier_mail else label for label, digest in mail]
                examples = replace(examples, labels=labels)
            yield batch, examples
