# What the rules are written with.
#
# A job writes in results/.store/{step}/{key}. Its key is a run's name and a digest of its rule's inputs and params, so
# runs share what they have in common, and going back to earlier settings computes nothing.
#
# - output_of(rule, *names, each=...) is another rule's output for the same run, perhaps once for each study or log.
# - user_files(...) are files of the user's, which count by their contents.
# - settings(...) are the settings that a job gets, and details(...) whatever else it is told, such as the split.
#   A game other than Mario is always among the settings, but its jump only where they name "game", and never its art.
# - code(...) is a digest of the code that it runs, without comments, docstrings or formatting.
#
# The functions that these take are in mrin/wiring/subjects.py. Each gets a job's run and wildcards.
import logging
import shlex
import sys
from pathlib import Path

# In a clone, use the clone's package even if another is installed.
if (Path(str(workflow.current_basedir)).parent / "mrin" / "__init__.py").is_file():
    sys.path.insert(0, str(Path(str(workflow.current_basedir)).parent))

from snakemake.logging import logger as snakemake_logger
from snakemake.settings.types import DeploymentMethod

from mrin.console import summary
from mrin.faithfulness.schedule import PARTS
from mrin.layout import MAIN, Results
from mrin.paths import ROOT, command_place
from mrin.settings import OF_A_RUN
from mrin.store.digests import Code
from mrin.wiring.execution import Execution
from mrin.wiring.resources import instance_resources, resources_of, shared_threads
from mrin.wiring.subjects import *
from mrin.wiring.targets import is_worth_logging
from mrin.wiring.workers import shell_prefix

STORE = Path("results/.store")
LOGS = Path("results/logs")
ENVIRONMENT = str(ROOT / "envs" / "mrin.yaml").replace("{", "{{").replace("}", "}}")  # it has no wildcards
MRIN = Execution.of(workflow, rules, config)
TARGETS = MRIN.targets
output_of, user_files = MRIN.output_of, MRIN.user_files
settings, details, code = MRIN.settings, MRIN.details, MRIN.code

logging.raiseExceptions = False  # else a full disk gives a traceback for each line that Snakemake logs
snakemake_logger.addFilter(is_worth_logging)
PREFIX = shell_prefix(conda=DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method)
shell.prefix("{PREFIX}")


# A page shows whatever is finished or has been asked for.
def compared_run(job):
    return map(Subject, MRIN.request.compared())


def other_run(job):
    return [each for each in compared_run(job) if each.run is not job.run] if if_main(job) else []


def ranked_run(job):
    return [each for each in compared_run(job) if each.run.is_ranked]


def descriptions_of_the_runs(job):
    return {"runs": [each.run.config.description(job.run.config) for each in compared_run(job)]}


def names_of_the_ranked_runs(job):
    return {"runs": [each.run.name for each in ranked_run(job)]}


def if_any_is_ranked(job):
    return if_main(job) if if_main(job) and ranked_run(job) else []


def available_part(job):
    return [each for each in part(job) if MRIN.request.has("measure", each)]


def if_the_agent_is_shown(job):
    """The page for a user's own tables is no reason to train the agent."""
    return [job] if not job.settings.blackbox.datasets or MRIN.request.has("train", job) else []


def explained_instances(wildcards):
    """Which there are is known once the agent has run on the study."""
    spec = MRIN.spec(wildcards.key)
    if spec.run != MAIN:
        return []
    activations = spec.job.inputs[0]
    if workflow.is_main_process and not MRIN.keys.finished(activations):
        checkpoints.activations.get(key=activations.partition("/")[2], study=wildcards.study)
    instances = Results(MRIN.store.files(activations)).instances_of(wildcards.study)
    pattern = rules.explain_instance.output.explanation
    return list(map(MRIN.stored, expand(pattern, instance=instances, **wildcards)))


# These take `input` so that Snakemake asks again once the training set's size is known.
def memory(wildcards, input):
    return resources_of(MRIN.spec(wildcards.key), MRIN.store).mem_mb


def minutes(wildcards, input):
    return resources_of(MRIN.spec(wildcards.key), MRIN.store).runtime


def cores(wildcards, input):
    return resources_of(MRIN.spec(wildcards.key), MRIN.store).threads


def training_cores(wildcards, input):
    if not (workflow.is_main_process and MRIN.own_cores):
        return cores(wildcards, input)
    wide, narrow = MRIN.request.trainings()
    if MRIN.keys.ids[wildcards.key] not in narrow:
        return shared_threads(MRIN.own_cores, len(wide), memory(wildcards, input), len(narrow))
    return cores(wildcards, input) if len(narrow) == 1 and not wide else 1


def captioned(name, category):
    """A file of the report's job that `snakemake --report` shows, with the caption of the same name."""
    path = STORE / "report/{key}" / name
    return report(str(path), caption=f"captions/{path.stem}.rst", category=category, labels={"name": path.stem})


onsuccess:
    summary.after_plain_snakemake(MRIN)


onerror:
    summary.after_a_plain_failure(MRIN)
