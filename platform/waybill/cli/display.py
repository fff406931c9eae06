"""The progress display of a terminal: a row for each stage so far, and one for what is being done now."""

import sys

from rich.console import Console, RenderableType
from rich.progress import (
    BarColumn,
    Progress,
    ProgressColumn,
    SpinnerColumn,
    Task,
    TaskID,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from rich.table import Column
from rich.text import Text

from waybill.core.progress import Position


class _WhileCounted(ProgressColumn):
    """Blank, but for work that is under way and whose end is known."""

    def __init__(self, column: ProgressColumn) -> None:
        super().__init__()
        self._column = column

    def render(self, task: Task) -> RenderableType:
        return self._column.render(task) if task.total and not task.finished else ""


class _Left(TimeRemainingColumn):
    def render(self, task: Task) -> Text:
        """dbt's nodes differ too much in length for an estimate."""
        return super().render(task) + " left" if task.fields.get("is_even") and task.time_remaining else Text()


class Display:
    def __init__(self, console: Console) -> None:
        self._progress = Progress(
            SpinnerColumn(finished_text=Text("✓", "green")),
            TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, max_width=44)),
            TimeElapsedColumn(),
            _WhileCounted(BarColumn(12)),
            _WhileCounted(_Left()),
            console=console,
            transient=True,
            # Each refresh takes the interpreter from the load.
            refresh_per_second=4,
            speed_estimate_period=3600,
            # What a user's own code prints goes above the display, unless it was meant for a file.
            redirect_stdout=sys.stdout.isatty(),
        )
        self._stage: TaskID | None = None
        self._detail: TaskID | None = None
        self._doing = ""
        self._progress.start()

    def show(self, position: Position, text: str) -> None:
        if position.kind == "stage":
            self._drop_detail()
            if self._stage is not None:
                self._progress.update(self._stage, completed=1, total=1)
            self._stage = self._progress.add_task(text, total=None)
        elif position.kind == "node":
            if self._stage is not None:
                self._progress.update(self._stage, completed=position.done, total=position.total)
        elif self._detail is not None and (position.doing if position.total else "") == self._doing:
            self._progress.update(self._detail, description=self._indented(text), completed=position.done)
        else:
            self._drop_detail()
            self._doing = position.doing if position.total else ""
            self._detail = self._progress.add_task(self._indented(text), total=position.total, is_even=True)

    def close(self) -> None:
        self._progress.stop()

    def _indented(self, text: str) -> str:
        return text if self._stage is None else f"  {text}"

    def _drop_detail(self) -> None:
        if self._detail is not None:
            self._progress.remove_task(self._detail)
            self._detail = None
