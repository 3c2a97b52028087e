"""Dataclasses of arrays in HDF5."""

import dataclasses
from functools import partial
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import h5py
import msgspec
import numpy as np
from scipy import sparse

_MAPPED = 2**20  # bytes
_RENAMED = {"anatomy": "structure", "copies": "ensemble"}  # fields, as earlier releases stored them


def write_record(group: h5py.Group, name: str, value: Any) -> None:
    """Store a number, a text, an array, a struct, or any list, dict or dataclass of them."""
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
    elif isinstance(value, sparse.csc_array):
        value = {part: np.asarray(getattr(value, part)) for part in ("data", "indices", "indptr", "shape")}
    elif isinstance(value, list):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        inner = group.create_group(name)
        for key, each in value.items():
            write_record(inner, str(key), each)
    else:
        group[name] = msgspec.json.encode(value) if isinstance(value, msgspec.Struct) else value


def read_record(stored: Any, kind: Any, *, mapped: bool = False) -> Any:
    """What `write_record` stored of that type. If `mapped`, large arrays stay in the file until they are read."""
    read = partial(read_record, mapped=mapped)
    if get_origin(kind) is UnionType:  # with None, which is never stored
        return read(stored, get_args(kind)[0])
    if get_origin(kind) is list:
        return [read(stored[str(at)], get_args(kind)[0]) for at in range(len(stored))]
    if get_origin(kind) is dict:
        key, value = get_args(kind)
        return {key(name): read(each, value) for name, each in stored.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        fields = {_RENAMED.get(name, name): each for name, each in stored.items()}
        return kind(**{name: read(each, get_type_hints(kind)[name]) for name, each in fields.items()})
    if kind is sparse.csc_array:
        return kind(tuple(stored[part][()] for part in ("data", "indices", "indptr")), shape=tuple(stored["shape"]))
    if issubclass(kind, msgspec.Struct):
        return msgspec.json.decode(stored[()], type=kind)
    if kind is str:
        return stored.asstr()[()]
    if mapped and kind is np.ndarray and stored.nbytes >= _MAPPED and stored.id.get_offset() is not None:
        return np.asarray(np.memmap(stored.file.filename, stored.dtype, "r", stored.id.get_offset(), stored.shape))
    return stored[()] if kind is np.ndarray else kind(stored[()])
