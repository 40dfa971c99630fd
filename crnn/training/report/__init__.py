"""What people see of a run while it goes on. Only the first rank reports."""

from typing import Protocol

from crnn.training.task import Assessment


class Report(Protocol):
    def figures(self, step: int, figures: dict[str, float]) -> None:
        """By names such as `train/loss`."""

    def stepped(self) -> None: ...

    def validated(self, assessment: Assessment) -> None: ...

    def close(self) -> None: ...
