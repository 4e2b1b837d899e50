"""`polyspark edit RUN …`: corrections of a run's senses and classes, with a subcommand for each kind."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from polyspark import edit_run
from polyspark.cli.failures import errors_as_messages
from polyspark.cli.options import AsJson, RunLocation
from polyspark.cli.quick_start import start_quickly
from polyspark.errors import PolysparkError

if TYPE_CHECKING:
    from polyspark.editing.editor import Editor
    from polyspark.run import Run

app = typer.Typer(no_args_is_help=True)

Sense = Annotated[str, typer.Argument(metavar="SENSE", help="An id, such as 'freeze#2'.")]
Lemma = Annotated[str, typer.Argument(metavar="LEMMA", help="A target.")]
Text = Annotated[str, typer.Argument(metavar="TEXT", help="An empty text takes the label away.")]
File = Annotated[str, typer.Argument(metavar="FILE")]
_ANY_TEXT = {"ignore_unknown_options": True}  # a label may start with a hyphen


@app.callback()
def edit(context: typer.Context, location: RunLocation) -> None:
    """Correct a run's senses and classes. Edits take effect at once, and last through updates."""
    context.obj = location


@app.command()
def merge(context: typer.Context, senses: Annotated[list[str], typer.Argument(metavar="A B...")]) -> None:
    """Make several senses of a word one, which keeps A's id."""
    _apply(context, lambda editor: editor.merge(*senses))


@app.command(context_settings=_ANY_TEXT)
def label(context: typer.Context, sense: Sense, text: Text) -> None:
    """Name a sense."""
    _apply(context, lambda editor: editor.label(sense, text))


@app.command()
def move(
    context: typer.Context,
    context_id: Annotated[str, typer.Argument(metavar="CONTEXT_ID", help="From `review` or `show --ids`.")],
    sense: Annotated[str, typer.Argument(metavar="SENSE", help="An id, or LEMMA#new for a new sense.")],
) -> None:
    """Give a line a sense. Lines like it follow."""
    _apply(context, lambda editor: editor.move(context_id, sense))


@app.command()
def split(context: typer.Context, sense: Sense) -> None:
    """Cut a sense in two. The larger half keeps the id."""
    _apply(context, lambda editor: editor.split(sense))


@app.command()
def senses(context: typer.Context, lemma: Lemma, number: Annotated[int, typer.Argument(metavar="N")]) -> None:
    """Give a word N senses, by splitting or merging its present ones."""
    _apply(context, lambda editor: editor.senses(lemma, number))


@app.command()
def drop(context: typer.Context, sense: Sense) -> None:
    """Declare a sense to be noise, such as tagging errors. Its uses then have no sense."""
    _apply(context, lambda editor: editor.drop(sense))


@app.command()
def seed(context: typer.Context, table: Annotated[str, typer.Argument(metavar="TABLE")]) -> None:
    """Start words' senses from a table with the columns lemma, label and example."""
    _apply(context, lambda editor: editor.seed(table), is_quick=False)


@app.command()
def afresh(
    context: typer.Context,
    lemma: Annotated[str | None, typer.Argument(metavar="[LEMMA]", help="A target.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="All targets, and at the next run the classes.")] = False,
    classes: Annotated[bool, typer.Option("--classes", help="Only the classes, at the next run.")] = False,
) -> None:
    """Induce senses as a run from scratch would, and apply the edits to them again."""

    def change(editor: Editor) -> Run:
        if (lemma is not None) + everything + classes != 1:
            raise PolysparkError("give one of a lemma, --all and --classes")
        return editor.afresh_classes() if classes else editor.afresh(lemma)

    _apply(context, change, is_quick=not everything)


@app.command(context_settings=_ANY_TEXT)
def label_class(context: typer.Context, class_id: Annotated[int, typer.Argument(metavar="CLASS")], text: Text) -> None:
    """Name a class."""
    _apply(context, lambda editor: editor.label_class(class_id, text))


@app.command()
def merge_classes(context: typer.Context, classes: Annotated[list[int], typer.Argument(metavar="A B...")]) -> None:
    """Make several classes one, which keeps A's id."""
    _apply(context, lambda editor: editor.merge_classes(*classes))


@app.command()
def undo(context: typer.Context, number: Annotated[int | None, typer.Argument(metavar="[NUMBER]")] = None) -> None:
    """Take back an edit, by default the last."""
    _apply(context, lambda editor: editor.undo(number))


@app.command()
def log(context: typer.Context, as_json: AsJson = False) -> None:
    """List the edits, and whether each has taken effect."""
    start_quickly()
    from polyspark import open_run
    from polyspark.report.edits import log_line

    with errors_as_messages():
        edits = open_run(context.obj).edits().to_pylist()
    print(json.dumps(edits, indent=2) if as_json else "\n".join(map(log_line, edits)) or "There are no edits.")


@app.command()
def review(context: typer.Context, lemma: Lemma, as_json: AsJson = False) -> None:
    """List the lines whose senses would teach the most. Answer each with `move`, also where its sense is right."""
    start_quickly()
    from polyspark.report.edits import review_line

    with errors_as_messages():
        table = edit_run(context.obj).review(lemma).select(["context_id", "sense_id", "text", "start", "end"])
    lines = [row | {"context_id": str(row["context_id"])} for row in table.to_pylist()]
    print(
        json.dumps(lines, indent=2) if as_json else "\n".join(map(review_line, lines)) or "No line is left to review."
    )


@app.command("export")
def export_edits(
    context: typer.Context,
    file: File,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a file of that name.")] = False,
) -> None:
    """Write the edits to a file, for another run."""
    with errors_as_messages():
        count = edit_run(context.obj).export_edits(file, overwrite=overwrite)
    print(f"Wrote {count:,} edit(s) to {file}")


@app.command("import")
def import_edits(context: typer.Context, file: File) -> None:
    """Apply the edits that were exported from another run."""
    _apply(context, lambda editor: editor.import_edits(file), is_quick=False)


def _apply(context: typer.Context, change: Callable[[Editor], Run], *, is_quick: bool = True) -> None:
    """Make an edit, and print the entries of the log that it has changed, with their verbs' senses."""
    if is_quick:
        start_quickly()
    from polyspark.report.edits import change_lines

    with errors_as_messages():
        editor = edit_run(context.obj)
        before = editor.log()
        print("\n".join(change_lines(before, change(editor))))
