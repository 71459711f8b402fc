"""The user's code that a class depends on, as text."""

import dis
import inspect
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, TypeAlias

_Named: TypeAlias = tuple[str, Any]


def reached_code(own: type) -> list[str]:
    """The source of its methods, and of the user's functions, classes and constants that those name.

    Whole files would not do: a notebook has none, and a script may set its seed beside its network.
    """
    packages = {_package(base.__module__) for base in own.__mro__} - {"torch", "pydantic"}
    texts, seen = set[str](), set[int]()
    waiting: list[_Named] = [("", own)]
    while waiting:
        name, part = waiting.pop()
        if isinstance(part, int | float | str):
            texts.add(f"{name} = {part!r}")
        elif id(part) not in seen:
            seen.add(id(part))
            if isinstance(part, FunctionType) and _is_users(part.__module__, packages):
                with suppress(OSError):  # it was typed at a prompt
                    texts.add(inspect.getsource(part))
            waiting += _named_by(name, part, packages)
    return sorted(texts)


def _named_by(name: str, part: Any, packages: set[str]) -> Iterable[_Named]:
    if isinstance(part, dict):
        return [(f"{name}[{key}]", value) for key, value in part.items()]
    if isinstance(part, list | tuple):
        return [(f"{name}[{index}]", value) for index, value in enumerate(part)]
    if isinstance(part, type):
        bases = [base for base in part.__mro__ if _is_users(base.__module__, packages)]
        members = [member for base in bases for member in vars(base).items()]
        return [(key, value) for key, value in members if callable(value) or not key.startswith("__")]
    if isinstance(part, property):
        return [(name, part.fget)]
    if hasattr(part, "__wrapped__"):  # by a decorator
        return [(name, part.__wrapped__)]
    if isinstance(part, FunctionType) and _is_users(part.__module__, packages):
        enclosed = inspect.getclosurevars(part).nonlocals
        return [*enclosed.items(), *_globals_read(part.__code__, part.__globals__, packages)]
    return []


def _globals_read(code: CodeType, scope: Mapping[str, Any], packages: set[str]) -> Iterator[_Named]:
    """`blocks.Attention` counts too. `recipe.seed` is not taken for a global `seed`, as `co_names` would."""
    value = None
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            value = scope.get(instruction.argval)
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") and inspect.ismodule(value):
            value = vars(value).get(instruction.argval) if _is_users(value.__name__, packages) else None
        else:
            value = None
        if value is not None:
            yield instruction.argval, value
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _globals_read(inner, scope, packages)


def _is_users(module: str | None, packages: set[str]) -> bool:
    """It is in the class's own package, or in none that is installed."""
    if not module or _package(module) in ("funduscope", *sys.stdlib_module_names):
        return False
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return _package(module) in packages or {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)


def _package(module: str) -> str:
    return module.partition(".")[0]
