"""How the library reports problems: errors stop the work, notices don't."""

from collections.abc import Callable

Notify = Callable[[str], None]


class TextnbError(ValueError):
    """A problem with the data or the model. The message is one line: place, cause and fix."""


class OptionError(TextnbError):
    """Options that are out of range or don't go together."""


def missing_extra(subject: str, extra: str) -> TextnbError:
    """For an ImportError of a package that only the named extra installs."""
    return TextnbError(f'{subject} needs an extra; in your clone, run pip install ".[{extra}]"')


def ignore(notice: str) -> None:
    """Drop a notice; the default for callers that pass no `notify`."""
