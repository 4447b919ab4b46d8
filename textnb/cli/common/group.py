"""The `textnb` command, which finds its subcommands among the modules of `textnb.cli`."""

from importlib import import_module
from pathlib import Path
from typing import Any

import click

from textnb.cli.common.options import Command
from textnb.cli.common.stopping import CLOSED_PIPE, Stopped


class _Group(Command, click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.stem for module in Path(__file__).parents[1].glob("[a-z]*.py"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        found: click.Command = import_module(f"textnb.cli.{cmd_name}").command
        return found

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        if args[0] not in names and not ctx.resilient_parsing:
            ctx.fail(f"there is no command {args[0]!r}; choose from {', '.join(names)}")
        return super().resolve_command(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_commands(ctx, formatter)
        super().format_options(ctx, formatter)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise Stopped(CLOSED_PIPE) from None


@click.group(
    cls=_Group,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="""
    textnb classify --string "Works well and was easy to set up"
    textnb train reviews.csv -o reviews.tnb
    textnb classify new.csv -m reviews.tnb -o results.csv
    textnb train --help
    """,
)
@click.version_option(package_name="textnb", message="%(prog)s %(version)s")
def textnb() -> None:
    """Fast, calibrated Naive Bayes for text, mail and tables."""
