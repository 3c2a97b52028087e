"""A run's training: from its training set to the agent's file and the tracking file."""

from pathlib import Path

from mrin.agent.checkpoint import Checkpoint, sole_use
from mrin.agent.kinds import AGENTS
from mrin.data.examples import Examples
from mrin.layout import Results
from mrin.settings import Settings


def training_record(examples: Examples, settings: Settings) -> dict[str, object]:
    """What both files say of their origin. Their seed is that of training."""
    record = settings.record(*AGENTS[settings.agent].settings, "targets")
    return record | {"seed": settings.agent_seed, "simulated": examples.simulated}


def train_agent(examples: Examples, settings: Settings, made: Results, workspace: Path) -> None:
    """Train, from the checkpoint in `workspace` if there is one. That folder must be this very job's."""
    kind, record = AGENTS[settings.agent], training_record(examples, settings)
    with sole_use(workspace):
        kind.trainer("check_resources")(examples, settings.training, workspace)
        data = " (simulated)" * examples.simulated
        print(f"Training on {len(examples):,} instances{data}, which target {len(examples.outputs()):,} outputs.")
        checkpoint = Checkpoint(workspace, f"{examples.digest()} {record}", settings.checkpoint_seconds)
        agent = kind.trainer("train")(
            examples, settings.training, settings.agent_seed, checkpoint, attributes=record, progress=True
        )
        agent.save(made.agent(), **record)
        checkpoint.store.replace(made.tracking())
        checkpoint.discard()
