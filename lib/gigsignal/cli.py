"""The command line. Each command imports what it needs, so that the others start at once."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial, wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import gigsignal
from gigsignal.errors import GigsignalError, SettingsError

if TYPE_CHECKING:
    from gigsignal.lake.published import Published
    from gigsignal.settings.root import Settings

app = typer.Typer(
    help="Who will be hired, and how good is this contractor, today, at these skills?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_DEMO_POSTS = 30_000  # With half as many, the verdict on reputations is not clear.
_ROWS_SHOWN = 1000
_SHARED_OPTIONS = {
    "input": (str, typer.Option(metavar="DIR", help="Holds posts, bids, contractors, contracts.")),
    "as_of": (str, typer.Option(metavar="TIME", help="Replay the input as it stood then.")),
    "output": (str, typer.Option(metavar="DIR_OR_URI", help="Where the tables go.  [default: output]")),
    "schema": (str, typer.Option(metavar="[CATALOG.]SCHEMA", help="Catalog tables, in place of --output.")),
    "config": (str, typer.Option(metavar="FILE", help="Settings, as YAML.")),
    "set": (list[str], typer.Option(metavar="KEY=VALUE", help="One setting. Repeatable.")),
}


def _command(function: Callable[..., None], *, reads_input: bool = False) -> Callable[..., None]:
    """Registers a command with the options that all share. It gets them as its first argument, loaded as settings."""

    @wraps(function)
    def call(**given: Any) -> None:
        # A job parameter that was left blank arrives as an empty string.
        source, as_of, output, schema, config, overrides = (given.pop(name, None) or None for name in _SHARED_OPTIONS)
        places = {"input": source, "output": output, "output_schema": schema, "as_of": as_of}
        places["models_from"] = given.get("models_from") or None
        overrides, quick = list(filter(None, overrides or ())), given.get("quick", False)
        function(gigsignal.load_settings(config, overrides, quick_study=quick, **places), **given)

    shared = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option])
        for name, (kind, option) in _SHARED_OPTIONS.items()
        if reads_input or name not in ("input", "as_of")
    ]
    call.__signature__ = Signature([*list(signature(function).parameters.values())[1:], *shared])  # type: ignore[attr-defined]
    call.__annotations__ = {}
    return app.command()(call)


_input_command = partial(_command, reads_input=True)


@_input_command
def run(
    settings: "Settings",
    demo: Annotated[bool, typer.Option("--demo", help="Without an input, simulate a small market.")] = False,
) -> None:
    """Train the models, score everything and publish."""
    if demo and not settings.names_input:
        from gigsignal.lake.location import OutputLocation

        market = f"{OutputLocation.of(settings).files}/simulated"
        simulate(Path(market), _DEMO_POSTS, settings.seed)
        settings = settings.model_copy(update={"input": market})
    _fail_early(settings)
    gigsignal.run(settings)


@_input_command
def score(
    settings: "Settings",
    full: Annotated[bool, typer.Option("--full", help="Score everything, and not only what has changed.")] = False,
    models_from: Annotated[str | None, typer.Option(metavar="DIR_OR_URI", help="Use another output's models.")] = None,
) -> None:
    """Put new data through the published models: the nightly job."""
    gigsignal.score(_fail_early(settings), full=full)


@_input_command
def check(settings: "Settings") -> None:
    """Read and check the input, and write nothing."""
    gigsignal.check(_fail_early(settings))


@_input_command
def study(
    settings: "Settings",
    quick: Annotated[bool, typer.Option("--quick", help="Fewer seeds, starts and pools, for a laptop.")] = False,
    only: Annotated[str | None, typer.Option(metavar="hiring|reputation", help="One paper's experiments.")] = None,
) -> None:
    """Redo both papers' experiments, as tables and figures."""
    gigsignal.study(_fail_early(settings), only=only)


@_input_command
def stage(
    settings: "Settings", name: Annotated[str, typer.Argument(help="Such as clean, features, train or publish.")]
) -> None:
    """Run one stage, on the input as `clean` last found it."""
    gigsignal.run_stage(name, settings)


@_command
def sql(
    settings: "Settings",
    query: str,
    as_json: Annotated[bool, typer.Option("--json", help="Print every row, as JSON Lines.")] = False,
) -> None:
    """Query the output. Its tables, expertise(), shortlist(), invite() and openings() are defined."""
    from gigsignal.lake.session import output_session
    from gigsignal.spark.errors import explained

    with output_session(settings) as spark, explained("The query failed"):
        gigsignal.register(settings, spark, re.findall(r"\w+", query.lower()))
        answer = spark.sql(query)
        if as_json:
            for row in answer.selectExpr("to_json(struct(*), map('ignoreNullFields', 'false'))").toLocalIterator():
                print(row[0])
        else:
            answer.show(_ROWS_SHOWN, truncate=False)


@_command
def explain(
    settings: "Settings",
    post: Annotated[str | None, typer.Option(metavar="ID", help="Why each bid has its probability.")] = None,
    contractor: Annotated[str | None, typer.Option(metavar="ID", help="Why a contractor has this reputation.")] = None,
) -> None:
    """Why this probability, or why this reputation."""
    if post is None and contractor is None:
        raise SettingsError("Give --post ID or --contractor ID.")
    with _published(settings) as published:
        if post is not None:
            print(gigsignal.explain_post(published, post).render())
        if contractor is not None:
            print(gigsignal.explain_contractor(published, contractor).render())


@_command
def advise(
    settings: "Settings",
    post: Annotated[str, typer.Option(metavar="ID")],
    contractor: Annotated[str, typer.Option(metavar="ID")],
    price: Annotated[list[float] | None, typer.Option(help="A price to try. Repeatable.")] = None,
) -> None:
    """The chance of a hire, and the revenue to expect, at each price."""
    with _published(settings) as published:
        print(gigsignal.advise(published, post, contractor, price or None).render())


@app.command()
def simulate(
    output: Annotated[Path, typer.Option(metavar="DIR")],
    posts: int = 20_000,
    seed: int = 0,
    csv: Annotated[bool, typer.Option("--csv", help="Write CSV, not Parquet.")] = False,
) -> None:
    """Write a market with known truth, in the input layout."""
    from gigsignal.simulate import market

    rows = market.simulate(output, posts, seed, "csv" if csv else "parquet")
    print(f"Simulated {', '.join(f'{count:,} {table}' for table, count in rows.items())} in {output}")


@_command
def rollback(
    settings: "Settings",
    to: Annotated[str | None, typer.Option(metavar="RUN_ID", help="By default, the run before this one.")] = None,
) -> None:
    """Restore an earlier run's tables and models."""
    gigsignal.rollback(settings, to=to)


@_command
def forget(
    settings: "Settings",
    contractor: Annotated[list[str] | None, typer.Option(metavar="ID", help="A contractor. Repeatable.")] = None,
    employer: Annotated[list[str] | None, typer.Option(metavar="ID", help="An employer. Repeatable.")] = None,
) -> None:
    """Erase people from the output and from later runs."""
    gigsignal.forget(settings, contractor=contractor or (), employer=employer or ())


def main(arguments: Sequence[str] | None = None) -> None:
    """Returns on success and raises on failure, because Databricks ignores a return code and fails on any exit."""
    try:
        app(arguments, prog_name="gigsignal")
    except (GigsignalError, OSError) as error:
        sys.exit(f"Error: {error}")
    except SystemExit as ending:
        if ending.code:
            raise


def _fail_early(settings: "Settings") -> "Settings":
    """Looks at the files before the seconds that it takes to import the pipeline and start Spark."""
    from gigsignal.inputs.plan import plan_inputs

    plan_inputs(settings)
    return settings


@contextmanager
def _published(settings: "Settings") -> Iterator["Published"]:
    with ExitStack() as stack:
        spark = None
        if settings.output_schema:
            from gigsignal.lake.session import output_session

            spark = stack.enter_context(output_session(settings))
        yield gigsignal.open_published(settings, spark)
