"""Looking up networks, losses and preprocessing steps: Funduscope's, a package's, or the user's own."""

import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

from funduscope.errors import ModelError, RecipeError

Item = TypeVar("Item")
TRUSTED = "FUNDUSCOPE_TRUST"
"""An environment variable: names such as `my_module:my_step`, between commas, that files may use."""


class Registry(Generic[Item]):
    """The things of one kind, by name.

    A name of the form `module:attribute` is imported only at the user's own word, which is `admit`.
    A name that a model file gives goes to `find`, and cannot make Funduscope run new code.

    Args:
        kind: What one of them is called in messages.
        group: The group of entry points in which installed packages offer more.
        built_in: Funduscope's own, each with its `module:attribute`.
        fits: Whether an object is of this kind.
    """

    def __init__(
        self, kind: str, group: str, built_in: Mapping[str, str], fits: Callable[[Any], bool]
    ) -> None:
        self.kind, self.group, self.built_in, self.fits = kind, group, built_in, fits
        self._admitted: dict[str, Item] = {}

    def names(self) -> list[str]:
        """Those that are built in or installed."""
        return sorted({*self.built_in, *self._installed()})

    def admit(self, given: Any) -> str:
        """Take a name, a `module:attribute` or the object itself from the user, and return its name."""
        if not isinstance(given, str):
            name = f"{getattr(given, '__module__', '')}:{getattr(given, '__qualname__', given)}"
            self._admitted[name] = self._checked(given, name)
            return name
        if ":" in given and given not in self._admitted:
            if str(Path.cwd()) not in sys.path:
                sys.path.append(str(Path.cwd()))
            self._admitted[given] = self._imported(given)
        return given

    def find(self, name: str) -> Item:
        """What a name stands for, if it is built in, installed, admitted or trusted."""
        if name in self.built_in:
            return self._imported(self.built_in[name])
        if name in map(str.strip, os.environ.get(TRUSTED, "").split(",")):
            self.admit(name)
        if name in self._admitted:
            return self._admitted[name]
        if ":" in name:
            raise ModelError(
                f"The model needs the {self.kind} {name}, which is a user's own code, and a model file "
                f"never runs code. If you have that module and trust it, set {TRUSTED}={name}"
            )
        if name not in (installed := self._installed()):
            raise RecipeError(
                f"There is no {self.kind} {name!r}. Install the package that has it, or name one of "
                f"{', '.join(self.names())}, or your own as module:name."
            )
        return self._imported(installed[name])

    def _installed(self) -> dict[str, str]:
        from importlib.metadata import entry_points  # slow to import, and grading seldom needs it

        return {point.name: point.value for point in entry_points(group=self.group)}

    def _imported(self, path: str) -> Item:
        try:
            found = resolve_name(path)
        except (ImportError, AttributeError, ValueError) as error:
            if path in self.built_in.values():  # an extra is missing, which the command line explains
                raise
            raise RecipeError(f"The {self.kind} {path} cannot be imported: {error}.") from error
        return self._checked(found, path)

    def _checked(self, found: Any, name: str) -> Item:
        if not self.fits(found):
            raise RecipeError(f"{name} is no {self.kind}; docs/own-method.md shows what one looks like.")
        return found
