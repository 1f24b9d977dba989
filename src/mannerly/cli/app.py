"""The list of commands."""

from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperOption

from mannerly.cli import (
    audit,
    bodies,
    copy,
    corpus,
    crawl,
    demo,
    export,
    fetch,
    forget,
    identity,
    init,
    inspect,
    mcp,
    recovery,
    report,
    robots,
    schema,
    serve,
    status,
    takedown,
    watch,
    why,
)
from mannerly.version import __version__

app = typer.Typer(
    help="Collect web pages politely and completely, and keep the proof.",
    epilog="Start with: mannerly demo",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

COMMANDS = (
    *(demo.demo, inspect.inspect, robots.robots, init.init, crawl.crawl, watch.watch),
    *(fetch.fetch, mcp.mcp),
    *(status.status, why.why, recovery.retry, recovery.unpause, recovery.accept, serve.serve),
    *(export.export, corpus.corpus, report.report, audit.audit),
    *(takedown.takedown, forget.forget, copy.copy, bodies.bodies, identity.identity, schema.schema),
)


class _Command(TyperCommand):
    """Shows each argument's metavar in the usage line, and leaves the list of arguments out of the help."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(str(one.metavar) for one in self.params if isinstance(one, TyperArgument))]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        options = [one.get_help_record(ctx) for one in self.get_params(ctx) if isinstance(one, TyperOption)]
        with formatter.section("Options"):
            formatter.write_dl(list(filter(None, options)))


for command in COMMANDS:
    app.command(cls=_Command)(command)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"mannerly {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass
