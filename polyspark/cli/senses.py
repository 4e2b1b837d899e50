"""`polyspark senses`: from a file to some words' senses, with no config."""

from typing import Annotated

import typer

from polyspark.cli.failures import errors_as_messages
from polyspark.cli.options import Language, Lines, PartOfSpeech, WordsAndOverrides, split_arguments
from polyspark.errors import PolysparkError, without_credentials


def senses(
    file: Annotated[str, typer.Argument(help="A concordance, a text or a tagged corpus; or a folder of them.")],
    arguments: WordsAndOverrides = None,
    language: Language = None,
    pos: PartOfSpeech = None,
    output: Annotated[str | None, typer.Option(help="The run's folder; by default runs/FILE-WORD.")] = None,
    table: Annotated[
        str | None, typer.Option(help="Write a concordance again, with its senses, as this CSV, TSV or XLSX file.")
    ] = None,
    lines: Lines = 5,
) -> None:
    """Find and print the senses of some words in a file, whose format is taken from the file itself."""
    with errors_as_messages():
        from polyspark.cli.console import print_blocks
        from polyspark.cli.progress_bars import progress_bars
        from polyspark.cli.show import print_profile
        from polyspark.corpus.formats.table import checked_format
        from polyspark.pipeline.first_look import check_is_english, first_config
        from polyspark.pipeline.rows.write_back import check_output, write_back
        from polyspark.pipeline.stages import run_pipeline
        from polyspark.report.profile import Detail, profile_of
        from polyspark.report.terminal import fact_blocks
        from polyspark.store.records import REPORT

        words, overrides = split_arguments(arguments, language, pos, output)
        if not words:
            raise PolysparkError(f"name a word to find the senses of, as in: polyspark senses {file} freeze")
        config = first_config(file, words, overrides)
        [corpus] = config.corpora
        if table:
            check_output(table)
            if not checked_format(corpus).needs_targets:
                raise PolysparkError(f"{file}: --table is for a concordance, and this is format: {corpus.format}")
        with progress_bars() as progress:
            if not any(override.startswith("language=") for override in overrides):
                check_is_english(run_pipeline(config, "sample", progress))
            run = run_pipeline(config, "evaluate", progress)

        for lemma in run.inventory().verbs:
            print_profile(profile_of(run, lemma, None, None, Detail(lines)))
            print()
        print_blocks(fact_blocks(run, ("Format", corpus.format)))
        print(f"\nReport: {without_credentials(config.output)}/{REPORT}")
        if table:
            print(f"Table: {write_back(run, corpus.name, table).path}")
