import json
import re
import shlex
import sys
from pathlib import Path

# In a clone, use the clone's package even if another is installed.
sys.path.insert(0, str(Path(workflow.basedir, "workflow")))

from snakemake.settings.types import DeploymentMethod

from mrin.errors import InputError
from mrin.faithfulness import schedule
from mrin.layout import Results
from mrin.wiring import closing, locks, tidy, trials
from mrin.wiring.config import load_settings
from mrin.wiring.fingerprints import code_digest, files_digest
from mrin.wiring.plan import Plan, shell_prefix
from mrin.wiring.resources import Needs, reading_memory, reading_time

RESULTS = Results()
try:
    SETTINGS = load_settings(workflow.config_settings.configfiles, workflow.config_settings.config_args)
    PLAN = Plan(SETTINGS, RESULTS)
except InputError as error:
    sys.exit(f"Error: {error}")
NEEDS = Needs(RESULTS.checked, SETTINGS.training)
ENVIRONMENT = str(Path(workflow.basedir, "envs", "mrin.yaml"))
TRAINING_TENSORS = [RESULTS.tensors(study) for study in PLAN.training]
USES_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
PREFIX = shell_prefix(SETTINGS, conda=USES_CONDA)
shell.prefix("{PREFIX}")
locks.announce_life()


def any_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


def input_memory(wildcards, input):
    return reading_memory(input.size_mb)


def input_time(wildcards, input):
    return reading_time(input.size_mb)


def explanations(wildcards):
    """Every test instance's file. Which there are is known once `activations` has run."""
    for study in PLAN.test:
        checkpoints.activations.get(study=study)
    return [path for study in PLAN.test for path in RESULTS.explanations(study)]


def faithfulness_tables(wildcards):
    return trials.tables_to_report(PLAN, workflow.dag_settings.targets)


def own_tables_digest(wildcards):
    """A missing table changes it too, and the job then says which."""
    paths = [Path(own["path"]) for own in SETTINGS.blackbox.get("datasets", [])]
    return files_digest(filter(Path.is_file, paths))


def captioned(path, category):
    """An output that `snakemake --report` shows, with the caption of the same name."""
    return report(str(path), caption=f"captions/{path.stem}.rst", category=category, labels={"name": path.stem})


wildcard_constraints:
    study=any_of(PLAN.rosters),
    log=r"[^/.]+",
    instance=r"[^/.]+",


onsuccess:
    tidy.remove_stale(PLAN)
    closing.say_results(RESULTS, SETTINGS)


onerror:
    closing.say_errors(RESULTS)
