"""Where the workflow's own files lie, in a clone and in an installed wheel."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "_root" if (PACKAGE / "_root").is_dir() else PACKAGE.parents[1]
RESOURCES = ROOT / "resources"
# The agent is the same whatever backend, floatx or image format the user's own keras.json sets.
KERAS_ENVIRONMENT = {"KERAS_HOME": str(RESOURCES / "keras"), "KERAS_BACKEND": "tensorflow"}
SNAKEFILE = ROOT / "Snakefile"


def command_place(command: str) -> str:
    """Where a command is defined: in its own module, such as `cli.replay`, or in a function, as `cli.steps:train`."""
    name = command.replace("-", "_")
    return f"cli.{name}" if (PACKAGE / "cli" / f"{name}.py").is_file() else f"cli.steps:{name}"
