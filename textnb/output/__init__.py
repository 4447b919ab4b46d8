"""Writers of result rows, for people, programs and spreadsheets."""

from textnb.output.destination import FORMATS, Results, open_results
from textnb.output.escaping import printable

__all__ = ["FORMATS", "Results", "open_results", "printable"]
