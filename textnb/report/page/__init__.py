"""An evaluation as one self-contained HTML page."""

from textnb.report.page.rendering import render

__all__ = ["render"]
