"""Keeps track of the commands that have begun to work and have not published, so that `gc` spares their work."""

from typing import get_args

from polyspark.store.contents import Contents
from polyspark.store.folder import unique_name
from polyspark.store.records import Stage, Unfinished


def begin(contents: Contents, command: Unfinished) -> str:
    """Record that a command is about to write, and return the record's name."""
    name = unique_name("unfinished", ".json")
    contents.folder.write_record(name, command)
    return name


def settle(contents: Contents, command: Unfinished, *, has_new_result: bool) -> None:
    """After a command has published, forget the interrupted ones that it has finished or superseded."""
    stages = get_args(Stage)
    for name in contents.unfinished:
        earlier = contents.read(name, Unfinished) or command
        went_as_far = stages.index(command.until) >= stages.index(earlier.until)
        if went_as_far and (has_new_result or earlier.settings == command.settings):
            contents.delete([name])
