"""The benchmark suites. Each adds its tables and pictures to a report; see docs/results.md."""

from dataclasses import dataclass, field, replace
from typing import Any

from edgesr_ros.report.charts import accuracy_against_time
from edgesr_ros.report.document import Report, Table
from edgesr_ros.settings import AlgorithmSettings, Settings
from edgesr_ros.upsampler import Upsampler


@dataclass(frozen=True)
class Run:
    """What the user asked of a suite."""

    settings: Settings
    methods: tuple[str, ...]
    report: Report
    with_pictures: bool = False
    topics: dict[str, Any] = field(default_factory=dict)
    chosen: tuple[str, ...] = ()  # the settings that the user gave

    def upsampler(self, **changes: Any) -> Upsampler:
        upsampler = Upsampler(**replace(self.settings, **changes).part(AlgorithmSettings))
        upsampler.warm_up()
        return upsampler

    def add_comparison(self, table: Table, error: str, time: str) -> None:
        """Adds a table of methods, and ahead of the other pictures its chart."""
        self.report.tables.append(table)
        if self.with_pictures:
            self.report.add_picture(table.title, accuracy_against_time(table, error, time))
            self.report.pictures.insert(0, self.report.pictures.pop())
