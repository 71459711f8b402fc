"""What the user should hear once, however many networks and workers find it out."""

import threading

_said: list[str] = []
_saying = threading.Lock()


def say_once(*notices: str) -> None:
    """Warn through the logger `funduscope`, which writes to standard error unless it is set up otherwise."""
    for notice in notices:
        import logging  # slow to import, and there is seldom anything to say

        with _saying:
            if notice not in _said:
                _said.append(notice)
                logging.getLogger("funduscope").warning(notice)


def said() -> list[str]:
    """For a worker to hand to its parent, since nobody hears a worker."""
    return list(_said)
