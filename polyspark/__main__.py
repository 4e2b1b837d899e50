"""Runs the command line as `python -m polyspark`."""

from polyspark.cli import app

app(prog_name="polyspark")
