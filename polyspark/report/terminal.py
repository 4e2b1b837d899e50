"""Progress bars and the closing summary."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from polyspark.evaluation.score import FileScores
from polyspark.progress import Advance, Progress
from polyspark.report.plain import plain, standard_output
from polyspark.report.scores import METRIC_NAMES, score_tables
from polyspark.report.summary import facts, last_update
from polyspark.run import Run

_MOST_WORDS, _MOST_CHANGES = 12, 4


class _Rate(bars.ProgressColumn):
    def render(self, task: bars.Task) -> Text:
        scale, unit = (1e6, "MB") if task.fields["unit"] == "bytes" else (1, task.fields["unit"])
        done, total = task.completed / scale, (task.total or 0) / scale
        rate = done / max(task.finished_time or task.elapsed or 0, 1e-3)
        digits = int(scale > 1)
        return Text(f"{done:,.{digits}f}/{total:,.{digits}f} {unit}, {rate:,.1f}/s")


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """On stderr. In a log, where nothing can be redrawn, a line for each tenth of the work."""
    console, rate = Console(stderr=True), _Rate()
    display = bars.Progress(
        "{task.description}",
        bars.BarColumn(),
        rate,
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        console=console,
        disable=not console.is_terminal,
        speed_estimate_period=600,
    )

    def start(description: str, total: int, unit: str) -> Advance:
        if not total:
            return lambda amount: None
        number = display.add_task(description, total=total, unit=unit)
        task, logged_at = display.tasks[-1], 0.0

        def advance(amount: int) -> None:
            nonlocal logged_at
            tenths = task.percentage // 10
            display.advance(number, amount)
            elapsed = task.elapsed or 0
            if display.disable and task.percentage // 10 > tenths and (task.finished or elapsed > logged_at + 5):
                logged_at = elapsed
                console.print(Text(f"{description}: ") + rate.render(task), soft_wrap=True)

        return advance

    with display if console.is_terminal else nullcontext():
        yield start


def print_summary(run: Run) -> None:
    console = standard_output()
    for scores in score_tables(run, details=False):
        table = _table(scores.title, "model", *scores.headings)
        for model, cells in scores.rows.items():
            table.add_row(model, *(f"{cell.value} ({cell.aside})" if cell.aside else cell.value for cell in cells))
        table.caption = scores.caption
        console.print(table, "")
    counters = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in run.manifest.counters)
    done = [("Stages done", ", ".join(run.manifest.stages)), ("Last command", counters)]
    _print_lines(console, [*facts(run, _MOST_WORDS), *last_update(run, _MOST_CHANGES), *done])


def print_plan(plan: dict[str, list[str]]) -> None:
    lines = [
        ("" if n else stage, line) for stage, work in plan.items() for n, line in enumerate(work or ["up to date"])
    ]
    _print_lines(standard_output(), lines)


def print_file_scores(result: FileScores) -> None:
    console, table = Console(), _table(f"{result.verbs:,} verbs", "metric", "score", "chance")
    for metric, name in METRIC_NAMES.items():
        table.add_row(name, f"{result.scores[metric]:.3f}", f"{result.chance[metric]:.3f}")
    console.print(table)
    left_out = [("Not clustered", result.not_clustered), ("Not in the gold", result.not_in_gold)]
    _print_lines(console, [(heading, ", ".join(verbs)) for heading, verbs in left_out if verbs])


def _table(title: str, *headings: str) -> Table:
    return Table(
        *headings,
        title=plain(title),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        caption_justify="left",
        padding=0,
    )


def _print_lines(console: Console, lines: Sequence[tuple[str, str]]) -> None:
    grid = Table.grid(Column(style="bold", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for heading, line in lines:
        grid.add_row(heading, plain(line))
    console.print(grid)
