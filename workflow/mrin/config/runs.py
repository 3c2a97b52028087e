"""Finding and layering config files, and the runs that they name."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import yaml

from mrin.config.game_file import read_game
from mrin.config.schema import MAX_RUNS, config_schema
from mrin.config.typed_yaml import read_typed
from mrin.errors import InputError
from mrin.layout import MAIN
from mrin.settings import OF_A_RUN, Settings, checked_settings, flattened, merged
from mrin.text import fold, read_lines

MAX_CONFIG_BYTES = 2**18
_SEEDS = ("seed", "training_seed")
DEFAULT_RUNS = [{"name": "local", "agent": "local"}]
_CONFIG_NAMES = ("config.yaml", "config.yml", "config.yaml.txt", "config.yml.txt")  # Notepad adds the .txt


class RunSettings(NamedTuple):
    name: str
    settings: Settings
    group: str  # its entry's name in the config, which a sweep's runs share
    swept: tuple[str, ...] = ()  # the keys, such as training.epochs

    def description(self, main: "RunSettings") -> dict[str, Any]:
        """Its first columns in the comparison."""
        own, usual = (flattened(each.settings.some(*OF_A_RUN, "faithfulness")) for each in (self, main))
        return {
            "run": self.name,
            "group": self.group,
            "variant": ", ".join(_assignment(key, own[key]) for key in self.swept if key in own and key not in _SEEDS),
            "changes": ", ".join(_assignment(key, value) for key, value in own.items() if value != usual[key]),
            **{key: own[key] for key in _SEEDS},
        }


def load_runs(files: Sequence[Path] = (), assignments: Sequence[str] = ()) -> list[RunSettings]:
    """The main run, then the named ones.

    Over the defaults go this folder's config.yaml, then the `files`, then `assignments` such as `training.epochs=2`.
    """
    config: dict[str, Any] = {}
    for path in [*filter(None, [find_config(Path())]), *files]:
        config = merged(config, read_config(path))
    for assignment in assignments:
        config = merged(config, read_typed(assignment.replace("=", ": ", 1), config_schema(), "--config"))
    return _runs_in(config)


def runs_of_module(config: Mapping[str, Any]) -> list[RunSettings]:
    """As `load_runs`, from the `config` that a Snakemake module was given, which alone goes over the defaults."""
    text = yaml.safe_dump(json.loads(json.dumps(config, default=str)))  # it may hold paths, or any kind of mapping
    return _runs_in(read_typed(text, config_schema(), "the module's config"))


def _runs_in(config: dict[str, Any]) -> list[RunSettings]:
    entries = config.pop("runs", DEFAULT_RUNS)
    if "game" in config:
        config["game"] = read_game(Path(config["game"]))
    if sum(prod(map(len, flattened(each.get("sweep", {})).values())) for each in entries) > MAX_RUNS:
        raise InputError(f"the config is over the limit of {MAX_RUNS:,} runs")
    runs = [RunSettings(MAIN, checked_settings(config), MAIN)]
    runs += [run for entry in entries for run in _named_runs(config, entry)]
    if (game := runs[0].settings.game) and (
        made := [s.name for run in runs for s in run.settings.studies if s.simulate]
    ):
        raise InputError(
            f"study {made[0]} is simulated, and only Mario has a simulator. For {game.name}, list studies of finished "
            "levels or of logs under `studies`"
        )
    for names in [run.name for run in runs], [MAIN, *(entry["name"] for entry in entries)]:
        if twice := _repeated(names):
            hint = ", which is the main run's" if fold(twice) == MAIN else ""
            raise InputError(f"two runs have the name {twice}{hint}")
    return runs


def find_config(folder: Path) -> Path | None:
    """A folder's config.yaml, in any letter case, or the same as config.yml."""
    found = sorted(path for path in folder.iterdir() if path.name.lower() in _CONFIG_NAMES)
    if len(found) > 1:
        raise InputError(f"there are both {found[0]} and {found[1]}; keep one, or rename the other")
    return found[0] if found else None


def read_config(path: Path) -> dict[str, Any]:
    return read_typed("\n".join(read_lines(path, max_bytes=MAX_CONFIG_BYTES)), config_schema(), path)


def check_left_behind(started_in: Path, files: Sequence[Path]) -> None:
    """Under `--directory`, the config of the folder that the user stands in is not the run's.

    Refuse where it changes something, and the run would get nothing but the defaults.
    """
    left = None if files or find_config(Path()) else find_config(started_in)
    config = read_config(left) if left else {}
    if left and (
        config.pop("runs", DEFAULT_RUNS) != DEFAULT_RUNS or "game" in config or checked_settings(config) != Settings()
    ):
        raise InputError(f"{Path.cwd()} has no config.yaml. To use {left} there, add: --configfile {left.name}")


def _named_runs(config: dict[str, Any], entry: dict[str, Any]) -> Iterator[RunSettings]:
    """A run for each combination of the swept values. The last key changes fastest."""
    base = merged(config, {key: value for key, value in entry.items() if key not in ("name", "sweep")})
    sweep = flattened(entry.get("sweep", {}))
    for number, values in enumerate(product(*sweep.values()), 1):
        name, layered = f"{entry['name']}-{number}" if sweep else entry["name"], base
        for key, value in zip(sweep, values, strict=True):
            for part in reversed(key.split(".")):
                value = {part: value}
            layered = merged(layered, value)
        try:
            yield RunSettings(name, checked_settings(layered), entry["name"], tuple(sweep))
        except InputError as error:
            raise InputError(f"run {name}: {error}") from None


def _assignment(key: str, value: Any) -> str:
    if key == "studies":  # in full, they would fill the page; the digest tells apart those with the same names
        return f"studies=[{' '.join(each['name'] for each in value)}] ({crc32(repr(value).encode()) % 2**16:04x})"
    return f"{key}=[{' '.join(value)}]" if isinstance(value, list) else f"{key}={value}"


def _repeated(names: Sequence[str]) -> str | None:
    folded = list(map(fold, names))
    return next((name for name, each in zip(names, folded, strict=True) if folded.count(each) > 1), None)
