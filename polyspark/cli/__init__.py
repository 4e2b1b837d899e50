"""The command line. Each command imports what it needs, so that --help is quick."""

from __future__ import annotations

import io
import json
import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperGroup

from polyspark import __version__, open_run
from polyspark.cli.quick_start import start_quickly
from polyspark.config.defaults import DEFAULT_MODEL
from polyspark.errors import PolysparkError, without_credentials
from polyspark.export.choices import Format, Table
from polyspark.fetch.catalogue import DATA_SETS, GITHUB

if TYPE_CHECKING:
    from polyspark.config.settings import Config
    from polyspark.store.records import Stage


class _Commands(TyperGroup):
    """The commands, with no credentials in a usage error, which quotes the argument at fault."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:
            error.message = without_credentials(error.message)
            raise


app = typer.Typer(cls=_Commands, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

ConfigFile = Annotated[str, typer.Argument(metavar="CONFIG", help="A YAML file of settings.")]
Overrides = Annotated[
    list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Settings that replace the file's.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what would be done.")]
AcceptLoss = Annotated[bool, typer.Option("--accept-loss", help="Go on although a corpus has lost much of its text.")]
Verify = Annotated[bool, typer.Option("--verify", help="Read every stored file first, and remake the damaged ones.")]
Rescan = Annotated[
    list[str] | None,
    typer.Option(metavar="PATH", help="Take a corpus file, folder or pattern for changed, whatever its size and time."),
]
Model = Annotated[str | None, typer.Option(help=f"By default {DEFAULT_MODEL}, or else the one with the most senses.")]
Layer = Annotated[int | None, typer.Option(help="By default the run's first.")]
RunLocation = Annotated[str, typer.Argument(metavar="RUN", help="The run's folder.")]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"polyspark {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Find the senses of verbs in corpora and group them into semantic classes."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # corpora hold letters that a terminal's encoding may lack


@app.command()
def demo(
    overrides: Overrides = None, output: Annotated[str, typer.Option(help="The run's folder.")] = "runs/demo"
) -> None:
    """Run the whole job on the small model-written corpus inside the package."""
    from polyspark.demo import demo_config

    with _errors_as_messages():
        _execute(demo_config(output, overrides or ()), "evaluate")


@app.command()
def run(
    config: ConfigFile,
    overrides: Overrides = None,
    dry_run: DryRun = False,
    accept_loss: AcceptLoss = False,
    verify: Verify = False,
    rescan: Rescan = None,
) -> None:
    """Run every stage that is out of date, and write report.html."""
    _run_until("evaluate", config, overrides, dry_run, accept_loss, verify, rescan)


@app.command()
def sample(
    config: ConfigFile,
    overrides: Overrides = None,
    dry_run: DryRun = False,
    accept_loss: AcceptLoss = False,
    verify: Verify = False,
    rescan: Rescan = None,
) -> None:
    """Count the targets and sample their contexts; for skip-gram models, also index the corpora."""
    _run_until("sample", config, overrides, dry_run, accept_loss, verify, rescan)


@app.command()
def induce(
    config: ConfigFile,
    overrides: Overrides = None,
    dry_run: DryRun = False,
    accept_loss: AcceptLoss = False,
    verify: Verify = False,
    rescan: Rescan = None,
) -> None:
    """Run up to the token vectors and senses."""
    _run_until("induce", config, overrides, dry_run, accept_loss, verify, rescan)


@app.command()
def evaluate(
    config: ConfigFile,
    overrides: Overrides = None,
    dry_run: DryRun = False,
    accept_loss: AcceptLoss = False,
    verify: Verify = False,
    rescan: Rescan = None,
) -> None:
    """Run up to the classes and their scores."""
    _run_until("evaluate", config, overrides, dry_run, accept_loss, verify, rescan)


@app.command()
def score(
    clusters: Annotated[str, typer.Argument(help="A cluster a line: its id, then its verbs.")],
    gold: Annotated[str, typer.Argument(help="The gold classes, in the same form.")],
    as_json: AsJson = False,
) -> None:
    """Score any clustering of verbs against gold classes."""
    from polyspark.evaluation.score import score_files
    from polyspark.report.terminal import print_file_scores

    with _errors_as_messages():
        result = score_files(clusters, gold)
    if as_json:
        fields = dict(vars(result))
        print(json.dumps(fields.pop("scores") | fields, indent=2))
    else:
        print_file_scores(result)


@app.command()
def status(
    location: RunLocation,
    as_json: AsJson = False,
    verify: Annotated[bool, typer.Option("--verify", help="Also read every file, and name the faulty ones.")] = False,
) -> None:
    """Show what is done, what the last command did, and how the senses last changed."""
    from polyspark.report.summary import status_of
    from polyspark.report.terminal import print_summary

    with _errors_as_messages():
        if verify:
            _verify(location, as_json)
        stored = open_run(location)
        if as_json:
            print(json.dumps(status_of(stored) | ({"faults": {}} if verify else {}), indent=2))
        else:
            print_summary(stored)
            if verify:
                print("Verified: every file is there and can be read.")


def _verify(location: str, as_json: bool) -> None:
    """If a file is missing or damaged, list all such files and fail."""
    from polyspark.store.folder import REPAIR_ADVICE, RunFolder
    from polyspark.store.repair import verify

    if faults := verify(RunFolder.at(location)):
        lines = [f"{name}: {state}" for name, state in faults.items()]
        print(json.dumps({"faults": faults}, indent=2) if as_json else "\n".join(lines))
        raise PolysparkError(f"{location}: {len(faults):,} file(s) are missing or damaged; {REPAIR_ADVICE}")


@app.command()
def tag(
    location: RunLocation,
    corpus: Annotated[str, typer.Argument(help="A file, folder or pattern, or the name of one of the run's corpora.")],
    overrides: Overrides = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", help="A folder, or a .conllu, .conllu.gz or .parquet file.")
    ] = None,
    format: Annotated[Literal["conllu", "parquet"] | None, typer.Option(help="Of the output.")] = None,
    model: Model = None,
    layer: Layer = None,
) -> None:
    """Write a corpus with a sense on every use of a target."""
    with _errors_as_messages():
        from polyspark.pipeline.tagging.stage import tag_corpus
        from polyspark.report.terminal import progress_bars

        stored = open_run(location).complete()
        with progress_bars() as progress:
            tagged = tag_corpus(
                stored,
                corpus,
                output,
                format=format,
                model=model,
                layer=layer,
                overrides=overrides or (),
                progress=progress,
            )
    for what, tally in tagged.skipped.root.items():
        print(f"Skipped {what}: {tally.count:,} (first: {tally.example!r})", file=sys.stderr)
    for name in tagged.removed:
        print(f"Removed {name}, whose source has left the corpus", file=sys.stderr)
    for name in tagged.left_behind:
        print(f"Kept {name}, which may hold your changes; it has no source here, and old senses", file=sys.stderr)
    print(
        f"Tagged {tagged.uses:,} use(s); {tagged.files:,} file(s) are up to date: {without_credentials(tagged.output)}"
    )


@app.command()
def show(
    location: RunLocation,
    word: Annotated[str, typer.Argument(metavar="VERB", help="A target's lemma.")],
    model: Model = None,
    layer: Layer = None,
    lines: Annotated[int, typer.Option(min=0, help="Concordance lines for each sense.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Show one verb's senses, with their concordance lines, word forms and nearest senses."""
    start_quickly()
    from polyspark.report.profile import Detail, profile_of

    with _errors_as_messages():
        profile = profile_of(open_run(location).complete(), word, model, layer, Detail(lines))
    if as_json:
        print(json.dumps(profile, indent=2))
    else:
        from polyspark.report.show import print_profile

        print_profile(profile)


@app.command()
def gc(location: RunLocation, dry_run: DryRun = False) -> None:
    """Remove the files that polyspark wrote and no longer needs."""
    from polyspark.store.folder import RunFolder
    from polyspark.store.garbage import collect_garbage

    with _errors_as_messages():
        garbage = collect_garbage(RunFolder.at(location), dry_run=dry_run)
    parts = f" and parts of {len(garbage.shrunk):,} more" if garbage.shrunk else ""
    done = "Would remove" if dry_run else "Removed"
    print(f"{done} {len(garbage.files):,} file(s){parts}, {garbage.size / 1e6:,.1f} MB")


@app.command()
def export(
    location: RunLocation,
    output: Annotated[str | None, typer.Option(help="A folder; by default exports/RUN-MODEL-LAYER.")] = None,
    model: Model = None,
    layer: Layer = None,
    tables: Annotated[
        list[Table] | None, typer.Option("--table", help="Repeat it for several; by default all.")
    ] = None,
    formats: Annotated[list[Format] | None, typer.Option("--format", help="The same for formats.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files of the same names.")] = False,
) -> None:
    """Write the senses, classes and concordances as CSV and JSON Lines, and the senses as word2vec files."""
    from polyspark.export.folder import export_run
    from polyspark.report.terminal import progress_bars

    with _errors_as_messages(), progress_bars() as progress:
        done = export_run(
            open_run(location).complete(),
            output,
            model=model,
            layer=layer,
            tables=tables or (),
            formats=formats or (),
            overwrite=overwrite,
            progress=progress,
        )
    print(
        f"Exported {done.inventory.model}" + ("" if done.inventory.layer is None else f", layer {done.inventory.layer}")
    )
    print(*(f"{path}: {rows:,} rows" for path, rows in done.rows.items()), *done.notes, sep="\n")


@app.command()
def fetch(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[SET]...", help=f"Of {', '.join(DATA_SETS)}; by default all.")
    ] = None,
    output: Annotated[str, typer.Option(help="The data folder.")] = "data",
    source: Annotated[str, typer.Option(metavar="URL", help="A mirror that serves OWNER/REPO/COMMIT/PATH.")] = GITHUB,
    dry_run: DryRun = False,
) -> None:
    """Download the open gold sets and treebanks from their makers, and print their licences."""
    from polyspark.fetch.download import fetch_data

    with _errors_as_messages():
        for line in fetch_data(names or (), output, source=source, dry_run=dry_run):
            print(line, flush=True)


def _run_until(
    stage: Stage,
    config_file: str,
    overrides: list[str] | None,
    dry_run: bool,
    accept_loss: bool,
    verify: bool,
    rescan: list[str] | None,
) -> None:
    with _errors_as_messages():
        from polyspark.config.file import load_config

        config = load_config(config_file, overrides or ())
        if dry_run and (verify or rescan):
            raise PolysparkError("--verify and --rescan change the run, so they do not go with --dry-run")
        if rescan:
            from polyspark.pipeline.stages import mark_for_rescan

            mark_for_rescan(config, rescan)
        if dry_run:
            from polyspark.pipeline.dry_run import plan_pipeline
            from polyspark.report.terminal import print_plan

            print_plan(plan_pipeline(config, stage))
        else:
            _execute(config, stage, accept_loss=accept_loss, verify=verify)


def _execute(config: Config, until: Stage, *, accept_loss: bool = False, verify: bool = False) -> None:
    from polyspark.pipeline.stages import run_pipeline
    from polyspark.report.terminal import print_summary, progress_bars
    from polyspark.store.records import REPORT

    with progress_bars() as progress:
        result = run_pipeline(config, until, progress, accept_loss=accept_loss, verify=verify)
    print_summary(result)
    if until == "evaluate":
        print(f"\nReport: {without_credentials(config.output)}/{REPORT}")


class _Notices(logging.Handler):
    """Prints each distinct message of the package's log once, on stderr."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = without_credentials(record.getMessage())
        if message not in self._seen:
            self._seen.add(message)
            print(f"polyspark: {message}", file=sys.stderr)


@contextmanager
def _errors_as_messages() -> Iterator[None]:
    # A scheduler's SIGTERM gets the same orderly end as Ctrl-C.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    log, notices = logging.getLogger("polyspark"), _Notices()
    log.setLevel(logging.INFO)
    log.addHandler(notices)
    try:
        yield
    except PolysparkError as error:
        print(f"polyspark: error: {error}", file=sys.stderr)
        raise typer.Exit(1) from error
    except KeyboardInterrupt as interruption:
        print("polyspark: interrupted; the same command takes up the finished work", file=sys.stderr)
        raise typer.Exit(130) from interruption
    finally:
        log.removeHandler(notices)
        signal.signal(signal.SIGTERM, before)
