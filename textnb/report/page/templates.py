"""The pages' templates, in which users' text can only be text."""

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from textnb.output.escaping import printable
from textnb.output.terminal import percentage
from textnb.report.summaries import number


def template(name: str) -> Template:
    environment = Environment(
        loader=PackageLoader("textnb.report.page", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"number": number, "percentage": percentage}
    return environment.get_template(name)
