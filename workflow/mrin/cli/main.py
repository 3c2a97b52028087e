"""The `mrin` command. A subcommand's module is imported only when it runs, so that small jobs start at once."""

import atexit
import gc
import os
import sys
from difflib import get_close_matches
from importlib import import_module
from traceback import walk_stack
from typing import Any

import click

from mrin import __version__
from mrin.errors import InputError, user_message
from mrin.paths import KERAS_ENVIRONMENT, command_place

COMMANDS = {
    "init": "Write a commented config.yaml here, for logs or for any game's levels.",
    "run": "Run the workflow here. Arguments go to Snakemake.",
    "clean": "Delete earlier results and unused work, after asking.",
    "inspect": "Say what a log holds.",
    "explain": "Say what the agent suggests for a state, and who taught it.",
    "generate": "Build whole levels with the local agent, and measure them.",
    "serve": "Be the editor's agent, and offer a level editor in the browser.",
    "analyse": "Compare the conditions of a study's live sessions.",
    "export": "Write the trained agent as a standard .keras file.",
}
STEPS = {
    "simulate": "Write the logs of a simulated study with scripted partners.",
    "cocreate": "Write the logs of a simulated study with the agent as partner.",
    "replay": "Replay one log.",
    "tensors": "Turn a study's logs into instances and tensors.",
    "training-set": "Gather the instances to train on.",
    "train": "Train the agent, and track each instance's weight changes.",
    "fit": "Fit a method, such as influence, on the trained agent.",
    "activations": "Run the agent on a test set.",
    "explain-study": "Explain a study's test instances.",
    "evaluate": "Score the explanations.",
    "report": "Write the report and its figures.",
    "retrain": "Train an agent on part of the data.",
    "attribute": "Retrain, and score the instances by every method.",
    "measure": "Measure the methods against the retrained agents.",
    "faithfulness": "Join those measures in one table.",
    "sprite-importance": "Say which sprites in a state matter to the agent.",
    "blackbox": "Run and compare the model-agnostic methods.",
}
_FOR_RULES = (
    "explain-instance",
    "rank",
    "compare",
    "rankings",
    "excerpt",
    "conditions",
    "publish",
    "blackbox-tables",
    "blackbox-page",
    "worker",
)
# Keras and TensorFlow import these wherever they find them, for helpers that no command uses.
_OPTIONAL = {"jax", "matplotlib", "matplotlib.pyplot", "pandas", "scipy.signal", "sklearn"}


class _OptionalImportBlocker:
    """Hides those modules while Keras or TensorFlow is being imported, which saves a quarter of its time and 100 MB."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name in _OPTIONAL and any(
            frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") in ("keras", "tensorflow")
            for frame, _line in walk_stack(None)
        ):
            raise ModuleNotFoundError(name=name)


def speed_up_process() -> None:
    """Shorten the start and the exit of the `mrin` command. The library never changes a user's process."""
    sys.meta_path.insert(0, _OptionalImportBlocker())
    atexit.register(gc.freeze)  # otherwise Python runs the garbage collector over all of TensorFlow at exit


def _prepare_process(command: str) -> None:
    """Call before the command's module is imported: TensorFlow reads the environment then."""
    gc.set_threshold(100_000)  # a study is millions of tuples: collecting among them triples its reading time
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.update(KERAS_ENVIRONMENT)
    # oneDNN announces itself at any level. The workflow keeps it, since the Keras engine is far slower without.
    if command in ("explain", "generate", "serve", "export"):
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")


class _LazyGroup(click.Group):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        """As a program. A test calls `main` instead."""
        speed_up_process()
        return super().__call__(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS, *STEPS, *_FOR_RULES]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        _prepare_process(cmd_name)
        module, _, function = command_place(cmd_name).partition(":")
        return getattr(import_module(f"mrin.{module}"), function or "command")

    def resolve_command(self, ctx: click.Context, args: list[str]) -> tuple[Any, Any, list[str]]:
        """Click finds a near miss only among commands that are loaded."""
        if args[0] not in self.list_commands(ctx) and (close := get_close_matches(args[0], [*COMMANDS, *STEPS], 1)):
            ctx.fail(f"No such command {args[0]!r}. Did you mean {close[0]!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in ("Commands", COMMANDS), ("Steps of the workflow", STEPS):
            with formatter.section(title):
                formatter.write_dl(list(commands.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            raise click.ClickException(user_message(error)) from None


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="mrin")
def main() -> None:
    """Which training examples taught a model to do what it did?

    `mrin run` calls the steps for you, but each also works by hand on the run in --results. A step cannot change a
    setting that an earlier step has used. Results that do not belong with the run go to results/by-hand.
    """
