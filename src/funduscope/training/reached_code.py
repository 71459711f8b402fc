"""The user's code that a class depends on, as text.

Whole files would not do: a notebook has none, and a script may set its seed beside its network. Nor would
source text, which may have been edited since it was imported. So this reads the objects that will run.
"""

import argparse
import dis
import inspect
import logging
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import nn

_Named: TypeAlias = tuple[str, Any]
_HOLDERS = SimpleNamespace, argparse.Namespace, nn.Module, cached_property
"""The libraries' objects that are opened. Others, such as a device, count by their type alone."""


def reached_code(own: type) -> list[str]:
    """A line for each of its methods, and for each function, class and value that those name, and so on."""
    packages = {_package(base.__module__) for base in own.__mro__} - {"torch", "pydantic"}
    lines, seen = set[str](), dict[int, object]()
    waiting: list[_Named] = [("", own)]
    while waiting:
        name, part = waiting.pop()
        text, inner = _opened(part, packages)
        lines.add(f"{name} = {text}")
        if id(part) not in seen:
            seen[id(part)] = part  # held, so that no other object gets its id
            waiting += [(f"{name}.{key}", value) for key, value in inner]
    return sorted(lines)


def _opened(part: Any, packages: set[str]) -> tuple[str, list[_Named]]:
    """What a part is by itself, and what it holds or names."""
    match part:
        case None | int() | float() | str() | bytes() | np.generic() | torch.dtype():
            return repr(part), []
        case logging.Logger():  # any library may swap its class
            return "logger", []
        case nn.Parameter():
            return repr(part.shape), []
        case torch.Tensor() | np.ndarray():
            return repr(part.tolist()), []
        case set() | frozenset():
            return repr(sorted(map(repr, part))), []
        case dict():
            return "dict", [(str(key), value) for key, value in part.items()]
        case list() | tuple():
            return "list", [(str(index), value) for index, value in enumerate(part)]
        case ModuleType():
            return part.__name__, _members(part) if _is_users(part.__name__, packages) else []
        case type():
            own = [base for base in part.__mro__ if _is_users(base.__module__, packages)]
            inherited = [base.__name__ for base in part.__mro__ if base not in own]
            return repr(inherited), [member for base in own for member in _members(base)]
        case FunctionType() if _is_users(part.__globals__.get("__name__"), packages):
            defaults = [("defaults", part.__defaults__), ("keywords", part.__kwdefaults__)]
            named = [*defaults, *_enclosed(part), *_globals_read(part.__code__, part.__globals__, packages)]
            return _instructions(part.__code__), named
        case partial():
            return "partial", [("function", part.func), ("arguments", part.args), ("keywords", part.keywords)]
        case property():
            return "property", [("get", part.fget)]
        case _ if isinstance(part, _HOLDERS) or _is_users(type(part).__module__, packages):
            return "object", [("class", type(part)), *_members(part)]
        case _ if inspect.isroutine(part):  # a library's function, perhaps around or bound to the user's
            held = [(key, getattr(part, key, None)) for key in ("__wrapped__", "__func__", "__self__")]
            return getattr(part, "__name__", ""), held
    return type(part).__name__, []


def _members(holder: object) -> list[_Named]:
    """Without what Python and pydantic keep there, such as the line on which a class begins."""
    members = getattr(holder, "__dict__", {}).items()
    return [(key, value) for key, value in members if inspect.isfunction(value) or not key.startswith("__")]


def _instructions(code: CodeType) -> str:
    """These hold no comments, docstrings or line numbers."""

    def argument(value: object) -> object:
        if isinstance(value, frozenset):  # its order differs between processes
            return sorted(map(repr, value))
        return _instructions(value) if inspect.iscode(value) else value

    return repr([(one.opname, argument(one.argval)) for one in dis.get_instructions(code)])


def _enclosed(function: FunctionType) -> Iterator[_Named]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it was never set
            yield name, cell.cell_contents


def _globals_read(code: CodeType, scope: Mapping[str, Any], packages: set[str]) -> Iterator[_Named]:
    """Of `CONFIG.width` only the width counts, since a seed may stand beside it."""
    instructions = list(dis.get_instructions(code))
    for place, instruction in enumerate(instructions):
        if instruction.opname == "LOAD_GLOBAL" and instruction.argval in scope:
            name, value = instruction.argval, scope[instruction.argval]
            for following in instructions[place + 1 :]:
                if not (
                    following.opname in ("LOAD_ATTR", "LOAD_METHOD")
                    and _stands_alone(value, following.argval, packages)
                ):
                    break
                name, value = f"{name}.{following.argval}", vars(value)[following.argval]
            yield name, value
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _globals_read(inner, scope, packages)


def _stands_alone(holder: object, name: str, packages: set[str]) -> bool:
    """Whether this attribute needs nothing else of its holder, as a method would."""
    members = dict(_members(holder))
    if inspect.ismodule(holder):
        return name in members and _is_users(holder.__name__, packages)
    return name in members and not hasattr(type(members[name]), "__get__")


def _is_users(module: str | None, packages: set[str]) -> bool:
    """It is in the class's own package, or in none that is installed."""
    if not module or _package(module) in ("funduscope", *sys.stdlib_module_names):
        return False
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return _package(module) in packages or {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)


def _package(module: str) -> str:
    return module.partition(".")[0]
