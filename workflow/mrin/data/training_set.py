"""The training set: a file of its own, made from the training logs alone, so that test data is no cause to retrain."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import sparse

from mrin.data.assembly import study_of
from mrin.data.examples import Examples, joined
from mrin.data.size import TrainingSize
from mrin.data.split import Split
from mrin.data.tensors import examples_of
from mrin.errors import InputError
from mrin.files import write_json
from mrin.hdf5 import create_file, open_file, read_texts, text_array
from mrin.layout import Results
from mrin.settings import Settings

_TEXTS = "ids", "studies", "levels"
_TABLES = "states", "targets"


def training_examples(splits: Sequence[Split], given: Results, settings: Settings) -> Examples:
    """`splits` hold only the logs that are trained on."""
    return joined([_of_one_study(split, given, settings) for split in splits])


def write_training_set(examples: Examples, made: Results, settings: Settings) -> None:
    if not len(examples):
        raise InputError(
            "the training set is empty: no training log has an AI turn that added something and that the "
            "designer answered. `mrin run tensors` writes tables in results/intake that say what was left out"
        )
    with create_file(made.training_set()) as file:
        file.attrs.update(settings=settings.record(*settings.of_the_targets)["settings"], simulated=examples.simulated)
        for name in _TEXTS:
            file[name] = text_array(getattr(examples, name))
        file["starts"] = examples.starts
        for name in _TABLES:
            table, group = getattr(examples, name), file.create_group(name)
            group.update(data=table.data, indices=table.indices, indptr=table.indptr, shape=table.shape)
    write_json(made.training_size(), TrainingSize(len(examples), len(examples.outputs())))


def read_training_set(path: Path) -> Examples:
    with open_file(path) as file:
        ids, studies, levels = (np.array(read_texts(file[name]), object) for name in _TEXTS)
        states, targets = (
            sparse.csr_array((each["data"][:], each["indices"][:], each["indptr"][:]), tuple(each["shape"]))
            for each in map(file.get, _TABLES)
        )
        return Examples(ids, studies, levels, states, targets, file["starts"][:], bool(file.attrs["simulated"]))


def _of_one_study(split: Split, given: Results, settings: Settings) -> Examples:
    study = study_of(split, given, settings)
    if unknown := [level for level in split.without_levels if level not in study.levels]:
        log = unknown[0].rpartition("_")[0]
        known = ", ".join(level for level in study.levels if level.rpartition("_")[0] == log) or "none"
        raise InputError(f"exclude: study {study.name} has no level {unknown[0]}; that log has {known}")
    instances = [each for each in study.instances if each.level not in split.without_levels]
    return examples_of(study, instances, hindsight=settings.hindsight)
