import json
import os
from pathlib import Path

import click

from mrin.config.runs import find_config
from mrin.errors import InputError
from mrin.paths import ROOT

_STEPS = 9000  # of the local agent's training, which take about a minute
_EPOCHS = 10, 40  # the fewest and the most
_FEWEST_TO_TEST = 5  # levels


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--levels",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Finished levels of any tile game, as text or CSV. Also write a game.yaml with their tiles.",
)
@click.option("--own-game", is_flag=True, help="Write a game.yaml even if the levels read as Mario's.")
def command(folder: Path, levels: Path | None, own_game: bool) -> None:
    """Write a commented config.yaml in FOLDER, by default this one."""
    if folder.is_dir() and (found := find_config(folder)):
        raise InputError("the file is there already, and was left as it is", found)
    config = (ROOT / "config.yaml").read_text(encoding="utf-8")
    files, advice = (
        _for_levels(config, levels, folder, own_game)
        if levels
        else ({"config.yaml": config}, "Point its studies at your logs, then start with `mrin run`.")
    )
    for name in files:
        if os.path.lexists(folder / name):
            raise InputError("the file is there already, and was left as it is", folder / name)
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    click.echo(f"Wrote {' and '.join(str(folder / name) for name in files)}. {advice}")


def _for_levels(config: str, levels: Path, folder: Path, own_game: bool) -> tuple[dict[str, str], str]:
    """The files by their names, and what to say. Each level is read now, so that a fault shows at once."""
    from mrin.config.game_file import problem_with  # these bring NumPy
    from mrin.game.definition import using_game
    from mrin.game.discovery import discover_game, game_yaml
    from mrin.levels.files import is_of_mario, level_files, read_level
    from mrin.levels.stretches import stretches

    paths = level_files(levels, of_any_game=True)
    game = None if not own_game and is_of_mario(paths) else discover_game(paths, levels)
    if game and (problem := problem_with(game)):
        raise InputError(problem, levels)
    with using_game(game) as used:
        cuts = sum(len(stretches(level.width, level.height)) for level in map(read_level, level_files(levels)))
    test = 0.1 if len(paths) >= _FEWEST_TO_TEST else 0
    place = levels.resolve() if levels.is_absolute() else os.path.relpath(levels, folder)
    studies = (
        "# One agent is trained on every study. A study can also be `logs: sessions`, which `mrin serve` records.\n"
        f"studies:\n  - name: levels\n    levels: {json.dumps(str(place), ensure_ascii=False)}\n"
        f"    test: {test}  # levels held out: a share (0 = none), or ids\n\n"
    )
    config = config[: config.index("# One agent is trained")] + studies + config[config.index("exclude: []") :]
    epochs = min(max(round(_STEPS / (cuts * (1 - test))), _EPOCHS[0]), _EPOCHS[1])
    config = config.replace(
        "local agent\n  epochs: 10\n", f"local agent\n  epochs: {epochs}  # a few levels need more than many\n"
    )
    # A level's cuts overlap, so each epoch meets it several times. At the usual rate, chance would decide too much.
    config = config.replace("learning_rate: 0.001  # at first", "learning_rate: 0.0005  # at first")
    found = f"Found {len(paths):,} level{'s' * (len(paths) > 1)} of {used.name}, "
    then = "start with `mrin run --run local`, and go on with `mrin generate` or `mrin serve --run local`."
    if not game:
        found += "which is the built-in game. If they are another game's, use --own-game."
        return {"config.yaml": config}, f"{found} Now {then}"
    files = {"game.yaml": game_yaml(game), "config.yaml": config.replace("\ngame:  #", "\ngame: game.yaml  #")}
    solid = ", ".join(repr(tile.character) for tile in game.tiles if tile.solid)
    guess = f"It takes {game.empty!r} for the empty tile, and {solid} for solid"
    return files, f"{found}with {len(game.tiles)} tiles. {guess}. Check that in game.yaml, {then}"
