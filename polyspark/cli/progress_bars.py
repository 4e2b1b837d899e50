"""Shows the progress of the stages on stderr."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console
from rich.text import Text

from polyspark.progress import Advance, Progress, silent

_SECONDS_BETWEEN_LINES = 5  # in a log


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Show a bar for each piece of work. A log, where nothing can be redrawn, gets a line for each tenth of it."""
    console = Console(stderr=True)
    display = bars.Progress(
        "{task.description}",
        bars.BarColumn(),
        _RateColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        console=console,
        disable=not console.is_terminal,
        speed_estimate_period=600,
    )

    def start(description: str, total: int, unit: str) -> Advance:
        if not total:
            return silent(description, total, unit)
        return _Bar(display, description, total, unit).advance

    if console.is_terminal:
        with display:
            yield start
    else:
        yield start


class _Bar:
    """The progress of one piece of work."""

    def __init__(self, display: bars.Progress, description: str, total: int, unit: str) -> None:
        self._display = display
        display.add_task(description, total=total, unit=unit)
        self._task = display.tasks[-1]
        self._logged_at = 0.0

    def advance(self, amount: int) -> None:
        """Count some more of the work as done."""
        tenths_before = self._task.percentage // 10
        self._display.advance(self._task.id, amount)
        if self._display.disable and self._task.percentage // 10 > tenths_before:
            self._log()

    def _log(self) -> None:
        """Write a line if the work is finished, or if the last line is not recent."""
        elapsed = self._task.elapsed or 0
        if self._task.finished or elapsed > self._logged_at + _SECONDS_BETWEEN_LINES:
            self._logged_at = elapsed
            self._display.console.print(Text(f"{self._task.description}: {_rate(self._task)}"), soft_wrap=True)


class _RateColumn(bars.ProgressColumn):
    def render(self, task: bars.Task) -> Text:
        return Text(_rate(task))


def _rate(task: bars.Task) -> str:
    """Return how much of the work is done and how fast, such as `12.5/80.0 MB, 41.7/s`."""
    if task.fields["unit"] == "bytes":
        unit, scale, digits = "MB", 1e6, 1
    else:
        unit, scale, digits = task.fields["unit"], 1, 0
    done = task.completed / scale
    total = (task.total or 0) / scale
    seconds = max(task.finished_time or task.elapsed or 0, 1e-3)
    return f"{done:,.{digits}f}/{total:,.{digits}f} {unit}, {done / seconds:,.1f}/s"
