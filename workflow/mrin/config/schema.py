"""The config's JSON schema, made from the types in settings.py."""

from functools import cache
from typing import Any

import msgspec

from mrin.settings import Name, Place, Settings

Schema = dict[str, Any]
MAX_RUNS = 1000
_OF_THE_FOLDER = ("game", "keep_earlier", "blackbox")  # so no named run has its own


@cache
def config_schema() -> Schema:
    """One run's settings, and `runs`: each a name, changes to those settings, and lists of values to sweep."""
    settings = schema_of(Settings)
    settings["properties"]["game"] = msgspec.json.schema(Place)
    changes = {key: each for key, each in settings["properties"].items() if key not in _OF_THE_FOLDER}
    sweep = _swept(settings | {"properties": changes})
    entry = {"name": msgspec.json.schema(Name), "sweep": sweep, **changes}
    run = settings | {"properties": entry, "required": ["name"]}
    runs = {"type": "array", "items": run, "maxItems": MAX_RUNS}
    return settings | {"properties": settings["properties"] | {"runs": runs}}


def schema_of(kind: type) -> Schema:
    generated = msgspec.json.schema(kind)
    return _plain(generated, generated["$defs"])


def _plain(schema: Schema, definitions: Schema) -> Schema:
    """Without references and alternatives, and with a `type` throughout. The reader leaves out what is null."""
    plain = {key: value for key, value in schema.items() if key not in ("$ref", "$defs", "anyOf", "default")}
    if "$ref" in schema:
        defined = definitions[schema["$ref"].rpartition("/")[2]]
        return {key: value for key, value in _plain(defined, definitions).items() if key != "description"}
    if "anyOf" in schema:
        options = [_plain(each, definitions) for each in schema["anyOf"] if each != {"type": "null"}]
        joined = {key: value for option in options for key, value in option.items()}
        return joined | plain | {"type": [option["type"] for option in options]}
    if "properties" in schema:
        plain["properties"] = {key: _plain(each, definitions) for key, each in schema["properties"].items()}
    if "items" in schema:
        plain["items"] = _plain(schema["items"], definitions)
    return {"type": "string"} | plain if "enum" in schema else plain


def _swept(schema: Schema) -> Schema:
    """The same keys, with a list of values for each."""
    if schema["type"] == "object":
        return schema | {"properties": {key: _swept(each) for key, each in schema["properties"].items()}}
    return {"type": "array", "items": schema, "minItems": 1, "uniqueItems": True}
