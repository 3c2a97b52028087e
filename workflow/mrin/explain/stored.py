"""Test instances' explanations, from their slices of the stored activations. Needs no TensorFlow."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from mrin.agent.suggestions import Suggestion
from mrin.attribution.methods import FITTED
from mrin.attribution.voting import Votes
from mrin.errors import InputError
from mrin.explain.explanation import InstanceExplanation, ObjectAttribution, write_explanation
from mrin.explain.teachers import Teachers
from mrin.hdf5 import open_file, read_texts
from mrin.layout import Results
from mrin.settings import Settings


def explain_instances(
    given: Results, study: str, instances: Sequence[str], settings: Settings
) -> Iterator[InstanceExplanation]:
    """By the paper's method, and by each whose scores are stored."""
    chosen, top_k = settings.mrin, settings.influence.top_k
    teachers = Teachers.read(given.tracking())
    votes = Votes.read(given.tracking(), layer=chosen.layer, unit=chosen.unit, sign=chosen.sign)
    with open_file(given.activations(study)) as file:
        rows = {instance: row for row, instance in enumerate(read_texts(file["ids"]))}
        objects = file.get("lessons")
        for instance in instances:
            if (row := rows.get(instance)) is None:
                raise InputError(f"{instance} is not among the test instances of study {study}")
            yield InstanceExplanation(
                study=study,
                instance=instance,
                simulated=teachers.simulated or bool(file.attrs["simulated"]),
                suggestions=msgspec.json.decode(file["suggestions"][row], type=list[Suggestion]),
                mrin=teachers.voted(votes.vote(file["fed"][row], file["outputs"][row]), chosen),
                scored={name: teachers.scored(file[name][row], top_k) for name in FITTED if name in file},
                seed=settings.seed,
                settings=settings.some("mrin", "influence", "suggestions"),
                lesson=msgspec.json.decode(objects[row], type=ObjectAttribution | None) if objects else None,
            )


def write_explanations(given: Results, made: Results, study: str, settings: Settings, ready: Sequence[Path]) -> None:
    """Of a whole study. Those that jobs of their own have made are `ready`, in files named for their instances."""
    files = {path.stem: path for path in ready}
    for instance, path in files.items():
        made.explanation(study, instance).parent.mkdir(parents=True, exist_ok=True)
        made.explanation(study, instance).write_bytes(path.read_bytes())
    rest = [instance for instance in given.instances_of(study) if instance not in files]
    for each in explain_instances(given, study, rest, settings):
        write_explanation(made.explanation(study, each.instance), each)
