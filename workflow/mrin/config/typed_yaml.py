"""Reads YAML with the types that a JSON schema gives its values.

PyYAML parses and jsonschema validates. Only the conversion is ours, since PyYAML would read `0215` as 141,
`no` as false and `1e-4` as text.
"""

import math
import re
import sys
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator

from mrin.config.schema import Schema
from mrin.errors import InputError
from mrin.settings import merged
from mrin.text import parse_number

_KINDS = {"object": "a mapping", "array": "a list", "string": "text", "number": "a number"}
_KINDS |= {"integer": "a whole number", "boolean": "true or false"}
_NULL = "tag:yaml.org,2002:null"
MAX_VALUES = 10_000  # an alias counts as all the values that it expands to


def read_typed(text: str, schema: Schema, source: Path | str) -> dict[str, Any]:
    """A checked mapping. Keys and choices may be in any letter case. A key without a value is left out.

    `training.epochs: 2` is short for `training: {epochs: 2}`.
    """
    try:
        root = yaml.compose(text, yaml.SafeLoader)
        return {} if root is None else _Reader(source).read(root, schema, "")
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        advice = "; a title or a note must begin with #" if error.problem and "mapping values" in error.problem else ""
        raise InputError(
            f"this is not valid YAML: {error.problem}{advice}", source, mark.line + 1 if mark else None
        ) from None
    except InputError:
        raise
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):  # the last two: an escape past Unicode
        raise InputError("this is not valid YAML, or it is nested too deeply", source) from None


class _Reader:
    def __init__(self, source: Path | str) -> None:
        self.source = source
        self.values = 0

    def read(self, node: yaml.Node, schema: Schema, name: str) -> Any:
        self.values += 1
        if self.values > MAX_VALUES:
            raise self._error(node, f"the config is over the limit of {MAX_VALUES:,} values")
        kinds = _kinds(schema)
        value: Any
        if "object" in kinds and (isinstance(node, yaml.MappingNode) or node.tag == _NULL):
            value = self._mapping(node, schema, name) if isinstance(node, yaml.MappingNode) else {}
        elif "array" in kinds and isinstance(node, yaml.SequenceNode):
            if len(node.value) > schema.get("maxItems", sys.maxsize):
                raise self._error(node, f"{name} is over the limit of {schema['maxItems']} items")
            value = [self.read(item, schema["items"], f"{name}[{at}]") for at, item in enumerate(node.value)]
        else:
            try:
                value = _scalar(node, schema)
            except RecursionError:
                raise
            except RuntimeError:
                raise self._error(node, f"{name}: there is no home folder for {node.value[:60]!r}") from None
            except (ValueError, KeyError):
                wanted = schema.get("description") or " or ".join(_KINDS[kind] for kind in kinds if kind in _KINDS)
                found = f", not {node.value[:60]!r}" if isinstance(node, yaml.ScalarNode) else ""
                raise self._error(node, f"{name or 'the config'} must be {wanted}{found}") from None
        for error in Draft202012Validator(schema).iter_errors(value):
            hint = f"; it must be {schema['description']}" if "description" in schema and "object" not in kinds else ""
            raise self._error(node, f"{name or 'the config'}: {error.message}{hint}")
        return value

    def _mapping(self, node: yaml.MappingNode, schema: Schema, name: str) -> dict[str, Any]:
        known = schema["properties"]
        mapping: dict[str, Any] = {}
        seen: set[str] = set()
        for key_node, value_node in node.value:
            key = str(key_node.value).strip().lower() if isinstance(key_node, yaml.ScalarNode) else "?"
            full = f"{name}.{key}" if name else key
            if key in seen:
                raise self._error(key_node, f"{full} is set twice")
            seen.add(key)
            key, dot, inner = key.partition(".")
            if dot and "properties" in known.get(key, {}):
                full, inner_node = full.removesuffix(dot + inner), yaml.ScalarNode("", inner, key_node.start_mark)
                value_node = yaml.MappingNode("", [(inner_node, value_node)], key_node.start_mark)
            elif dot:
                key += dot + inner
            if key == "<<":  # YAML's merge key
                mapping = self.read(value_node, schema | {"required": []}, name) | mapping
            elif key not in known:
                inside = [f"{section}.{key}" for section in known if key in known[section].get("properties", {})]
                close = inside or get_close_matches(key, known, 1)
                advice = f"did you mean {' or '.join(close)}?" if close else f"the keys here are {', '.join(known)}"
                raise self._error(key_node, f"unknown key {full}; {advice}")
            elif value_node.tag != _NULL or "object" in _kinds(known[key]):
                mapping = merged(mapping, {key: self.read(value_node, known[key], full)})
        return mapping

    def _error(self, node: yaml.Node, message: str) -> InputError:
        return InputError(message, self.source, node.start_mark.line + 1 if isinstance(self.source, Path) else None)


def _kinds(schema: Schema) -> list[str]:
    return [schema["type"]] if isinstance(schema["type"], str) else schema["type"]


def _scalar(node: yaml.Node, schema: Schema) -> object:
    """Raises ValueError or KeyError, and RuntimeError for a `~user` who does not exist."""
    kinds = _kinds(schema)
    if not isinstance(node, yaml.ScalarNode) or re.search(r"[\0\ud800-\udfff]", node.value):
        raise ValueError
    text = node.value.strip()
    if text and "string" in kinds and schema.get("format") == "path":
        return str(Path(text).expanduser())
    if "string" in kinds:
        return text.lower() if "enum" in schema else text
    if "boolean" in kinds:
        return yaml.SafeLoader.bool_values[text.lower()]
    if "array" in kinds and re.fullmatch(r"0\d+", text):  # an id, where a number might stand
        raise ValueError
    number = parse_number(text[:-1]) / 100 if text.endswith("%") else parse_number(text)
    if "number" in kinds and math.isfinite(number):
        return number
    if "integer" in kinds and number.is_integer() and not re.search(r"[.,]\d{3}$", text):  # 1,000 or 1?
        return int(number)
    raise ValueError
