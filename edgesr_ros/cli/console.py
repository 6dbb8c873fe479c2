"""What the commands show in the terminal."""

from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table as Grid

if TYPE_CHECKING:
    from edgesr_ros.report.document import Table


def progress_bar() -> Progress:
    """On the error stream, and only in a terminal, so that piped output stays clean."""
    console = Console(stderr=True, markup=False)
    label = TextColumn("{task.description}", markup=False)
    columns = label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def print_table(table: "Table") -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 160
    grid = Grid("", box=box.SIMPLE_HEAD, pad_edge=False)
    for column in table.columns:
        grid.add_column(column, justify="right")
    for cells in table.cells():
        grid.add_row(*cells)
    console.print(table.title, style="bold")
    console.print(grid)
    if table.note:
        console.print(table.note, end="\n\n")
