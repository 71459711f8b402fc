"""How a caller follows long work. The library itself never prints."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


class Progress:
    """Shows nothing. The command line's subclass shows messages and progress bars."""

    bars = False

    def say(self, message: str) -> None:
        """Take note of something that has happened."""

    def track(self, items: Iterable[Item], total: int | None, label: str) -> Iterator[Item]:
        """Pass `items` through, counting them."""
        yield from items


SILENT = Progress()
