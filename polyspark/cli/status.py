"""`polyspark status`: the state of a run, and whether its files are sound."""

import json
from typing import Annotated

import typer

from polyspark import open_run
from polyspark.cli.failures import errors_as_messages
from polyspark.cli.options import AsJson, RunLocation
from polyspark.errors import PolysparkError


def status(
    location: RunLocation,
    as_json: AsJson = False,
    verify: Annotated[bool, typer.Option("--verify", help="Also read every file, and name the faulty ones.")] = False,
) -> None:
    """Show what is done, what the last command did, and how the senses last changed."""
    from polyspark.cli.console import print_blocks
    from polyspark.report.summary import status_of
    from polyspark.report.terminal import summary_blocks

    with errors_as_messages():
        if verify:
            _fail_on_faults(location, as_json)
        run = open_run(location)
        if as_json:
            fields = status_of(run)
            if verify:
                fields["faults"] = {}
            print(json.dumps(fields, indent=2))
        else:
            print_blocks(summary_blocks(run))
            if verify:
                print("Verified: every file is there and can be read.")


def _fail_on_faults(location: str, as_json: bool) -> None:
    """Read every file of a run. If some are missing or damaged, list them and fail."""
    from polyspark.store.folder import REPAIR_ADVICE, RunFolder
    from polyspark.store.repair import verify

    faults = verify(RunFolder.at(location))
    if not faults:
        return
    if as_json:
        print(json.dumps({"faults": faults}, indent=2))
    else:
        for name, state in faults.items():
            print(f"{name}: {state}")
    raise PolysparkError(f"{location}: {len(faults):,} file(s) are missing or damaged; {REPAIR_ADVICE}")
