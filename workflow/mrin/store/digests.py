"""Digests of data, settings and code. They, and never a date, decide whether a result is current."""

import ast
import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from mrin.errors import InputError
from mrin.files import atomic
from mrin.paths import PACKAGE, RESOURCES
from mrin.text import MAX_FILE_BYTES

_LENGTH = 20  # hexadecimal digits
# These move, name or decode values, and compute none. Settings, splits and listed methods reach a digest as values.
_PLUMBING = {"errors", "files", "hdf5", "layout", "memory", "paths", "settings", "sheets", "tables", "text"}
_PLUMBING |= {"upgrade", "config", "store", "wiring", "console", "attribution.methods", "blackbox.settings"}
_PLUMBING |= {"cli.options", "cli.jobs"}


def value_digest(value: object) -> str:
    """Of anything that JSON can hold."""
    return hashlib.sha256(msgspec.json.encode(value, order="deterministic")).hexdigest()[:_LENGTH]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_LENGTH]


def source_digest(path: Path) -> str:
    """Of a file of the user's."""
    if not path.is_file():
        raise InputError("there is no such file", path)
    return "too large" if path.stat().st_size > MAX_FILE_BYTES else syntax_digest(path)  # its reader refuses that


def text_digest(files: Iterable[str]) -> str:
    """Of the very bytes of some of `Code.files`. It is quick, and shows whether any has been edited."""
    return value_digest(list(map(_bytes_digest, files)))


class _Parsed(NamedTuple):
    digest: str
    needs: list[str]  # files, from the package's folder. Not all of them exist.


class Code:
    """Digests of what some modules do, without their comments, docstrings and formatting.

    A name such as `cli.steps:train` stands for that one function, and for what it imports in its own body.
    Parsing the package takes half a second, so what was found is kept in the file `cached`, if one is given.
    """

    def __init__(self, cached: Path | None = None) -> None:
        self._cached, self._known = cached, dict[str, _Parsed]()
        self.files, self.digest, self._parsed = cache(self._files), cache(self._digest), cache(self._parse)
        with suppress(OSError, msgspec.MsgspecError):
            self._known = msgspec.json.decode(cached.read_bytes(), type=dict[str, _Parsed]) if cached else {}
        self._saved = len(self._known)

    def _files(self, *modules: str) -> list[str]:
        """The modules, all of mrin that they import but its plumbing, and the files that those read."""
        return sorted({name.partition(":")[0] for name in self._sources(modules)})

    def _sources(self, modules: Iterable[str]) -> set[str]:
        """As `files`, but a file of which only one function counts is named as `file:function`."""
        found: set[str] = set()
        places = (module.replace(".", "/").partition(":") for module in modules)
        waiting = [f"{file}.py{colon}{function}" for file, colon, function in places]
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                waiting += self._parsed(name).needs
        return found

    def _digest(self, *modules: str) -> str:
        digest = value_digest(sorted(self._parsed(name).digest for name in self._sources(modules)))
        if self._cached and len(self._known) > self._saved:
            with atomic(self._cached) as scratch:
                scratch.write_bytes(msgspec.json.encode(self._known))
            self._saved = len(self._known)
        return digest

    def _parse(self, source: str) -> _Parsed:
        name, _, function = source.partition(":")
        path = PACKAGE / name
        if path.suffix != ".py":
            return _Parsed(_bytes_digest(name), [])
        # What this very file makes of a module may change with it.
        if (text := _bytes_digest(name) + _bytes_digest(__file__) + function) not in self._known:
            module = ast.parse(path.read_bytes())
            tree = next(each for each in module.body if getattr(each, "name", "") == function) if function else module
            self._known[text] = _Parsed(value_digest(list(_tokens(tree))), list(_named_files(tree)))
        digest, needs = self._known[text]
        beside = (file for folder in ("static", "templates") for file in (path.parent / folder).glob("[!.]*.*[!~]"))
        return _Parsed(digest, [*(each for each in needs if (PACKAGE / each).is_file()), *map(_in_package, beside)])


def syntax_digest(path: Path) -> str:
    """Of a Python file's syntax tree without its docstrings, or of any other file's bytes."""
    if path.suffix == ".py":
        with suppress(SyntaxError, ValueError, RecursionError):  # whatever runs it says what is wrong
            return value_digest(list(_tokens(ast.parse(path.read_bytes()))))
    return file_digest(path)


def _tokens(node: object) -> Iterator[str]:
    """Unlike `ast.dump`, this leaves out empty fields, which newer Pythons add."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):  # a docstring
        return
    if isinstance(node, list):
        for each in node:
            yield from _tokens(each)
    elif isinstance(node, ast.AST):
        yield f"{type(node).__name__}("
        for name, value in ast.iter_fields(node):
            if value is not None and (inner := list(_tokens(value))):
                yield from (f"{name}=", *inner)
        yield ")"
    else:
        yield ascii(node)


def _named_files(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.ImportFrom(module=str(module), names=names) if module.startswith("mrin."):
                if _PLUMBING.isdisjoint([module := module.removeprefix("mrin."), module.partition(".")[0]]):
                    base = module.replace(".", "/")
                    yield from (f"{base}.py", *(f"{base}/{each.name}.py" for each in names))
            case ast.BinOp(left=ast.Name(id="RESOURCES"), right=ast.Constant(value=str(name))):
                yield _in_package(RESOURCES / name)


def _in_package(path: Path) -> str:
    return os.path.relpath(path, PACKAGE)


@cache
def _bytes_digest(name: str) -> str:
    return file_digest(PACKAGE / name)
