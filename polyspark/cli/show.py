"""`polyspark show`: one verb's senses."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from polyspark import open_run
from polyspark.cli.failures import errors_as_messages
from polyspark.cli.options import AsJson, Layer, Lines, Model, RunLocation
from polyspark.cli.quick_start import start_quickly

if TYPE_CHECKING:
    from polyspark.report.profile import Profile


def show(
    location: RunLocation,
    word: Annotated[str, typer.Argument(metavar="VERB", help="A target's lemma.")],
    model: Model = None,
    layer: Layer = None,
    lines: Lines = 5,
    as_json: AsJson = False,
    ids: Annotated[bool, typer.Option("--ids", help="Give each line's id, for `polyspark edit RUN move`.")] = False,
) -> None:
    """Show one verb's senses, with their concordance lines, word forms and nearest senses."""
    start_quickly()
    from polyspark.report.profile import Detail, profile_of

    with errors_as_messages():
        profile = profile_of(open_run(location).complete(), word, model, layer, Detail(lines, with_ids=ids))
    if as_json:
        print(json.dumps(profile, indent=2))
    else:
        print_profile(profile)


def print_profile(profile: "Profile") -> None:
    """Print a verb's senses, laid out for the terminal."""
    from polyspark.cli.console import standard_output
    from polyspark.report.show import profile_text

    console = standard_output()
    text = profile_text(profile, console.width, in_colour=console.color_system is not None)
    console.print(text, soft_wrap=True)
