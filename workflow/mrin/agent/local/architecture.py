"""A network's architecture as JSON, and which parts of it are more than data."""

import json
import re
from typing import Any

# Keras's safe mode refuses lambdas and other packages, but lets a config call almost any public function of Keras,
# such as one that downloads a data set. So only the modules that networks are made of are accepted.
_MODULES = re.compile(
    r"keras(\.(layers|activations|initializers|regularizers|constraints|dtype_policies|ops)"
    r"|\.src\.(ops\.\w+|models\.functional))?"
)
_VALUES = {f"__{name}__" for name in ("keras_tensor", "tensor", "numpy", "tuple", "slice", "ellipsis")}
# These layers read a file that their config names, or unpickle a part of it.
_LOADERS = {"TFSMLayer", "TorchModuleWrapper", "StringLookup", "IntegerLookup", "TextVectorization"}


def normalised(config: str | bytes) -> str:
    """A model's JSON without bytecode, memory addresses or an optimizer, so that it is the same in every process."""

    def strip(entry: dict[str, Any]) -> dict[str, Any]:
        if entry.get("class_name") == "__lambda__":
            entry["config"] = {}
        return {key: value for key, value in entry.items() if key not in ("shared_object_id", "compile_config")}

    return json.dumps(json.loads(config, object_hook=strip))


def custom_parts(architecture: str) -> list[str]:
    """The names of the classes and functions that Keras may not be asked to make from a stranger's file."""
    found = set()

    def note(entry: dict[str, Any]) -> dict[str, Any]:
        kind = str(entry.get("class_name"))
        name = str(entry.get("config")) if kind == "function" else kind
        standard = _MODULES.fullmatch(str(entry.get("module"))) and name.isidentifier() and name not in _LOADERS
        if kind == "__lambda__":
            found.add("a lambda")
        elif "class_name" in entry and kind not in _VALUES and not standard:
            found.add(name)
        return entry

    json.loads(architecture, object_hook=note)
    return sorted(found)
