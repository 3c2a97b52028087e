"""The functions that the rules are written with. Each takes what a job is about: its run and its wildcards."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from mrin.agent.local.fingerprint import network_fingerprint
from mrin.attribution.methods import FITTED, METHODS
from mrin.data.split import Split
from mrin.data.splitting import session_files
from mrin.errors import InputError
from mrin.faithfulness import schedule
from mrin.layout import MAIN
from mrin.wiring.runs import Subject, model_levels

Values = dict[str, Any]

# For `each` of an `output_of`: the jobs whose outputs are read.


def study(job: Subject) -> list[Subject]:
    return [job._replace(study=name) for name in job.run.splits]


def study_without_the_agent(job: Subject) -> list[Subject]:
    return [job._replace(study=name) for name in job.run.before_training]


def test_set(job: Subject) -> list[Subject]:
    return [job._replace(study=name) for name in job.run.test_sets]


def log_of_the_study(job: Subject) -> list[Subject]:
    return _logs_in([job.run.splits[job.study]], job)


def training_log(job: Subject) -> list[Subject]:
    return _logs_in(job.run.training, job)


def fitted_method(job: Subject) -> list[Subject]:
    return [job._replace(method=name) for name in FITTED]


def part(job: Subject) -> list[Subject]:
    return [job._replace(part=name) for name in schedule.PARTS]


def explained_trial(job: Subject) -> list[Subject]:
    return [each for each in _trials_of_the_part(job) if schedule.is_explained(each.trial)]


def plain_trial(job: Subject) -> list[Subject]:
    return [each for each in _trials_of_the_part(job) if not schedule.is_explained(each.trial)]


def its_reference(job: Subject) -> list[Subject]:
    return [job._replace(trial=name) for name in schedule.needs(job.trial)]


def if_scripted(job: Subject) -> list[Subject]:
    return [job] if job.study_settings.simulate and not job.study_settings.needs_agent else []


def if_with_the_agent(job: Subject) -> list[Subject]:
    return [job] if job.study_settings.needs_agent else []


def if_recorded(job: Subject) -> list[Subject]:
    return [job] if job.run.recorded else []


def if_ranked(job: Subject) -> list[Subject]:
    return [job] if job.run.is_ranked else []


def if_main(job: Subject) -> list[Subject]:
    return [job] if job.run.name == MAIN else []


# For `user_files`.


def the_log(job: Subject) -> list[Path]:
    return [] if job.study_settings.simulate else [Path(job.log_file.path)]


def levels_to_build_toward(job: Subject) -> list[Path]:
    return model_levels(job.study_settings)


def files_of_the_study(job: Subject) -> list[Path]:
    return _files_in([job.run.splits[job.study]])


def training_levels(job: Subject) -> list[Path]:
    return _files_in(job.run.training)


def logs_and_records(job: Subject) -> list[Path]:
    return session_files(log for name in job.run.recorded for log in job.run.splits[name].logs)[0]


def the_network(job: Subject) -> list[Path]:
    return job.run.network_files()


def own_tables(job: Subject) -> list[Path]:
    return job.run.tables()


# For `settings`.


def the_simulation(job: Subject) -> Values:
    """Without its split."""
    return job.settings.some(studies=[{"name": job.study, "simulate": job.study_settings.simulate}])


def its_studies(job: Subject) -> Values:
    """Those that do not need the agent."""
    return job.settings.some(studies=list(map(job.settings.study, job.run.before_training)))


def agent_and_its_targets(job: Subject) -> Values:
    """`agent`, and for the paper's also `targets`."""
    return job.settings.some(*job.settings.of_the_targets)


def its_training(job: Subject) -> Values:
    """`training` for the paper's agent, and `local` for a local one."""
    return job.settings.some(job.run.agent.section)


def its_network(job: Subject) -> Values:
    """If it is the user's own, since that may define layers."""
    return {"local": {"network": job.settings.local.network}} if the_network(job) else {}


def the_tracked_layer(job: Subject) -> Values:
    return {"mrin": {"layer": job.settings.mrin.layer}}


def sizes_of_the_trial(job: Subject) -> Values:
    return {"faithfulness": schedule.sizes_of(job.trial, job.settings.faithfulness)}


# For `details`.


def the_simulated_log(job: Subject) -> Values:
    return {"log": job.log_file.path} if job.study_settings.simulate else {}


def split_of_the_study(job: Subject) -> Values:
    # Stored jobs have the key "rosters", and would not be reused under another.
    return {"rosters": [job.run.splits[job.study].without_paths()]}


def training_split(job: Subject) -> Values:
    return {"rosters": [split.without_paths() for split in job.run.training]}


def owners_of_the_logs(job: Subject) -> Values:
    if not job.settings.hindsight:
        raise InputError(f"run {job.run.name} has the paper's agent, and only a local agent's data is ranked")
    logged = (split for split in job.run.training if not split.of_levels)
    return {"owners": {each.study: {log.id: log.participant for log in each.logs} for each in logged}}


def recorded_sessions(job: Subject) -> Values:
    splits = [job.run.splits[name] for name in job.run.recorded]
    present = session_files(log for split in splits for log in split.logs)[1]
    return {"studies": [(split.study, split.without_paths().logs) for split in splits], "recorded": present}


def the_built_network(job: Subject) -> Values:
    """A user's file can build another network without changing, if it reads some other file."""
    return {"network": network_fingerprint(job.settings.local)} if the_network(job) else {}


def the_games_art(job: Subject) -> Values:
    return job.settings.some("game")


def name_of_the_run(job: Subject) -> Values:
    return {"run": job.run.name}


def lines_of(methods: Callable[[Subject], Iterable[str]]) -> Callable[[Subject], Values]:
    """Some methods' lines in the table of methods."""
    return lambda job: {name: job.run.agent.method(name)._asdict() for name in methods(job)}


def the_method(job: Subject) -> list[str]:
    return [job.method]


def fitted_methods(job: Subject) -> Iterable[str]:
    return FITTED


def all_methods(job: Subject) -> Iterable[str]:
    return METHODS


# For `code`.


def the_agent(job: Subject) -> list[str]:
    return [job.run.agent.model]


def its_trainer(job: Subject) -> list[str]:
    return [job.run.agent.training]


def modules_of(methods: Callable[[Subject], Iterable[str]]) -> Callable[[Subject], list[str]]:
    return lambda job: sorted({job.run.agent.method(name).module for name in methods(job)})


def _logs_in(splits: Sequence[Split], job: Subject) -> list[Subject]:
    return [job._replace(study=each.study, log=log.id) for each in splits if not each.of_levels for log in each.logs]


def _files_in(splits: Sequence[Split]) -> list[Path]:
    """The finished levels, and then the test logs with an undo and their records. Other logs come as replays."""
    levels = [Path(log.path) for split in splits if split.of_levels for log in split.logs]
    return levels + session_files(log for split in splits for log in split.logs if log.id in split.undoing)[0]


def _trials_of_the_part(job: Subject) -> list[Subject]:
    return [
        job._replace(trial=name) for name in schedule.trials_of(job.part, job.settings.faithfulness, job.settings.seed)
    ]
