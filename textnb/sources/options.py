"""What a user can say about how to read input."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """None means: find out from the content."""

    lines: bool = False  # each line of a text file is a record
    encoding: str | None = None
    separator: str | None = None  # one character, or "tab"; makes any text file a table
    header: bool | None = None  # whether a table's first row names its columns
    sheet: str | None = None  # a workbook's sheet, by name or by number from 1
    label_map: tuple[str, ...] = ()  # the --map rules, which mail applies to its folders' names
