"""The command line. Each command imports what it needs, so that the others start at once."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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

Input = Annotated[str | None, typer.Option("--input", metavar="DIR", help="Holds posts, bids, contractors, contracts.")]
Output = Annotated[str | None, typer.Option(metavar="DIR_OR_URI", help="Where the tables go.  [default: output]")]
Schema = Annotated[str | None, typer.Option(metavar="[CATALOG.]SCHEMA", help="Catalog tables, in place of --output.")]
Config = Annotated[str | None, typer.Option(metavar="FILE", help="Settings, as YAML.")]
Overrides = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="One setting. Repeatable.")]

STAGES = ("clean", "features", "train", "fit", "score", "publish", "report")
_DEMO_POSTS = 10_000
_ROWS_SHOWN = 1000


@app.command()
def run(
    source: Input = None,
    output: Output = None,
    schema: Schema = None,
    config: Config = None,
    overrides: Overrides = None,
    demo: Annotated[bool, typer.Option("--demo", help="Without an input, simulate a small market.")] = False,
) -> None:
    """Train both models, score everything and publish."""
    settings = _settings(source, output, schema, config, overrides)
    if demo and not settings.names_input:
        from gigsignal.lake.location import OutputLocation

        market = f"{OutputLocation.of(settings).files}/simulated"
        simulate(Path(market), _DEMO_POSTS, settings.seed)
        settings = settings.model_copy(update={"input": market})
    _fail_early(settings)
    gigsignal.run(settings)


@app.command()
def score(
    source: Input = None,
    output: Output = None,
    schema: Schema = None,
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """Put new data through the published models: the nightly job."""
    gigsignal.score(_fail_early(_settings(source, output, schema, config, overrides)))


@app.command()
def check(
    source: Input = None,
    output: Output = None,
    schema: Schema = None,
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """Read and check the input, and write nothing."""
    gigsignal.check(_fail_early(_settings(source, output, schema, config, overrides)))


@app.command()
def study(
    source: Input = None,
    output: Output = None,
    schema: Schema = None,
    config: Config = None,
    overrides: Overrides = None,
    quick: Annotated[bool, typer.Option("--quick", help="Fewer seeds, starts and pools, for a laptop.")] = False,
    only: Annotated[str | None, typer.Option(metavar="hiring|reputation", help="One paper's experiments.")] = None,
) -> None:
    """Redo both papers' experiments, as tables and figures."""
    gigsignal.study(_fail_early(_settings(source, output, schema, config, overrides, quick_study=quick)), only=only)


@app.command()
def stage(
    name: Annotated[str, typer.Argument(help=f"One of: {', '.join(STAGES)}.")],
    source: Input = None,
    output: Output = None,
    schema: Schema = None,
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """Run one stage, on the input as `clean` last found it."""
    gigsignal.run_stage(name, _settings(source, output, schema, config, overrides))


@app.command()
def sql(
    query: str,
    output: Output = None,
    schema: Schema = None,
    config: Config = None,
    overrides: Overrides = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every row, as JSON Lines.")] = False,
) -> None:
    """Query the output. Its tables, expertise() and shortlist() are defined."""
    from gigsignal.spark.errors import explained
    from gigsignal.spark.session import spark_session

    settings = _settings(None, output, schema, config, overrides)
    with spark_session(settings.spark_options(), catalog=settings.uses_catalog) as spark, explained("The query failed"):
        gigsignal.register(settings, spark, re.findall(r"\w+", query.lower()))
        answer = spark.sql(query)
        if as_json:
            for row in answer.selectExpr("to_json(struct(*), map('ignoreNullFields', 'false'))").toLocalIterator():
                print(row[0])
        else:
            answer.show(_ROWS_SHOWN, truncate=False)


@app.command()
def explain(
    post: Annotated[str | None, typer.Option(metavar="ID", help="Why each bid has its probability.")] = None,
    contractor: Annotated[str | None, typer.Option(metavar="ID", help="Why a contractor has this reputation.")] = None,
    output: Output = None,
    schema: Schema = None,
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """Why this probability, or why this reputation."""
    if post is None and contractor is None:
        raise SettingsError("Give --post ID or --contractor ID.")
    with _published(_settings(None, output, schema, config, overrides)) as published:
        if post is not None:
            print(gigsignal.explain_post(published, post).render())
        if contractor is not None:
            print(gigsignal.explain_contractor(published, contractor).render())


@app.command()
def advise(
    post: Annotated[str, typer.Option(metavar="ID")],
    contractor: Annotated[str, typer.Option(metavar="ID")],
    price: Annotated[list[float] | None, typer.Option(help="A price to try. Repeatable.")] = None,
    output: Output = None,
    schema: Schema = None,
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """The chance of a hire, and the revenue to expect, at each price."""
    with _published(_settings(None, output, schema, config, overrides)) as published:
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


@app.command()
def rollback(
    to: Annotated[str | None, typer.Option(metavar="RUN_ID", help="By default, the run before this one.")] = None,
    output: Output = None,
    schema: Schema = None,
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """Restore an earlier run's tables and models."""
    gigsignal.rollback(_settings(None, output, schema, config, overrides), to=to)


@app.command()
def forget(
    contractor: Annotated[str, typer.Option(metavar="ID")],
    output: Output = None,
    schema: Schema = None,
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """Erase a contractor from the output and from later runs."""
    gigsignal.forget(_settings(None, output, schema, config, overrides), contractor=contractor)


def main(arguments: Sequence[str] | None = None) -> None:
    """Returns on success and raises on failure, because Databricks ignores a return code and fails on any exit."""
    try:
        app(arguments, prog_name="gigsignal")
    except (GigsignalError, OSError) as error:
        sys.exit(f"Error: {error}")
    except SystemExit as ending:
        if ending.code:
            raise


def _settings(
    source: str | None,
    output: str | None,
    schema: str | None,
    config: str | None,
    overrides: list[str] | None,
    *,
    quick_study: bool = False,
) -> "Settings":
    # A job parameter that was left blank arrives as an empty string.
    places = {"input": source or None, "output": output or None, "output_schema": schema or None}
    return gigsignal.load_settings(
        config or None, [item for item in overrides or () if item], quick_study=quick_study, **places
    )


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
            from gigsignal.spark.session import spark_session

            spark = stack.enter_context(spark_session(settings.spark_options(), catalog=True))
        yield gigsignal.open_published(settings, spark)
