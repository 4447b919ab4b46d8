"""What a user can say about how to read input."""

from dataclasses import dataclass, field

from textnb.imap.known import KnownMail
from textnb.inputs.labels import LabelMap
from textnb.limits import DEFAULT_LIMITS, Limits
from textnb.tables.columns import ColumnOptions

_NO_COLUMNS = ColumnOptions()


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """None means: find out from the content."""

    lines: bool = False  # each line of a text file is a record
    encoding: str | None = None
    separator: str | None = None  # one character, or "tab"; makes any text file a table
    header: bool | None = None  # whether a table's first row names its columns
    sheet: str | None = None  # a workbook's sheet, by name or by number from 1
    columns: ColumnOptions = field(default_factory=ColumnOptions)
    label_map: LabelMap = field(default_factory=LabelMap)
    uses_labels: bool = True  # if not, there is no point in listing what each mail folder became
    whole_messages: bool = False  # if not, a large mail is cut to its start once it is parsed
    limits: Limits = DEFAULT_LIMITS
    password_command: str | None = field(default=None, repr=False)  # for an IMAP account
    token_command: str | None = field(default=None, repr=False)
    known_mail: KnownMail | None = None  # what an account needn't send, as the model has it

    @property
    def keep_tables(self) -> bool:
        """Whether the user named columns, so that a pipe or Outlook's CSV is a table."""
        return self.columns != _NO_COLUMNS
