"""From config files to checked settings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import yaml

from mrin.errors import InputError
from mrin.paths import ROOT
from mrin.settings import Settings, StudySettings
from mrin.text import fold, read_lines
from mrin.wiring.typed_yaml import Schema, read_typed

MAX_CONFIG_BYTES = 2**18


def load_settings(files: Sequence[Path] = (), assignments: Sequence[str] = ()) -> Settings:
    """The defaults under this folder's config.yaml, then more files, then Snakemake's `--config key=value`.

    As in Snakemake, mappings merge and lists replace.
    """
    schema = _schema("config.schema.yaml")
    config: dict[str, Any] = {}
    for path in [*filter(Path.exists, [Path("config.yaml")]), *files]:
        text = "\n".join(read_lines(path, max_bytes=MAX_CONFIG_BYTES))
        config = _merged(config, read_typed(text, schema, path))
    for assignment in assignments:
        config = _merged(config, read_typed(assignment.replace("=", ": ", 1), schema, "--config"))
    for study in config.get("studies", []):
        if study.get("simulate", {}).get("partner") == "agent":
            study.setdefault("test", 1.0)
    settings = msgspec.convert(config, Settings)
    _check(settings)
    return settings


def _schema(name: str) -> Schema:
    schema = yaml.safe_load((ROOT / "workflow" / "schemas" / name).read_text(encoding="utf-8"))
    for key, section in schema["properties"].items():
        if "$ref" in section:
            schema["properties"][key] = _schema(section["$ref"])
    return schema


def _merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    return under | {
        key: _merged(under.get(key, {}), value) if isinstance(value, dict) else value for key, value in over.items()
    }


def _check(settings: Settings) -> None:
    """What a schema cannot say."""
    names = [fold(study.name) for study in settings.studies]
    for study in settings.studies:
        if names.count(fold(study.name)) > 1:
            raise InputError(f"two studies have the name {study.name}")
        if problem := _problem(study):
            raise InputError(f"study {study.name} {problem}")
    if settings.evaluation.responsible_levels > min(settings.mrin.top_k, settings.influence.top_k):
        raise InputError("evaluation.responsible_levels must not be above mrin.top_k or influence.top_k")


def _problem(study: StudySettings) -> str | None:
    if (study.logs is None) == (study.simulate is None):
        return "must have either logs or simulate, and not both"
    if study.needs_agent and study.test != 1:
        return "has the agent as partner, so it comes after training and its test must be 1"
    return None
