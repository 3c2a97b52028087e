"""A finished run: its settings, studies, agent and methods, each read when it is first asked for."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from mrin.agent.kinds import AGENTS
from mrin.attribution.method import Method
from mrin.errors import InputError
from mrin.explain.teachers import Teachers
from mrin.hdf5 import open_file
from mrin.layout import MAIN, NAMES, Results, existing_run_folder, run_folder
from mrin.logs.study import Study, read_study
from mrin.settings import Settings
from mrin.store.format_1 import FORMAT_1
from mrin.store.manifest import Published, published_settings, read_manifest

if TYPE_CHECKING:  # these bring SciPy
    from mrin.agent.interface import Agent
    from mrin.data.examples import Examples


class FinishedRun:
    """`results` hands out only files that belong together: a published run's, or a job's inputs.

    An agent with custom layers needs the `network` that defines them, such as my_net.py:build. That file is run, so it
    is never taken from `settings`, which may come from someone else's folder.
    """

    def __init__(
        self,
        results: Results,
        settings: Settings,
        *,
        name: str = MAIN,
        threads: int | None = None,
        network: str | None = None,
    ) -> None:
        self.results, self.settings, self.name, self.network = results, settings, name, network
        self._threads = threads
        self._methods: dict[str, Method] = {}

    @classmethod
    def open(cls, root: Path, name: str = MAIN, *, network: str | None = None) -> "FinishedRun":
        """The run called `name` in the folder of results `root`. It must have a trained agent."""
        if not (any(root.glob("runs/*/")) or read_manifest(root).records):
            raise InputError(
                f"there is no finished run in {root.resolve()}. Run `mrin run` (or `make`) to its end first. "
                "If you did so in another folder, go there, or name its results with --results"
            )
        results = Published(existing_run_folder(root, name))
        if name == MAIN and not results.has(NAMES.agent()) and (other := building_run(root)) != MAIN:
            raise InputError(f"the main run in {root} has no agent. Choose another, as in: --run {other}")
        results.agent()
        run = cls(results, published_settings(results), name=results.manifest.run, network=network)
        if any(record.job.step == FORMAT_1 for record in results.used.values()):
            run._check_unrecorded()
        return run

    @cached_property
    def studies(self) -> dict[str, Study]:
        """With every instance, even if it was excluded from training."""
        names = (each.name for each in self.settings.studies if self.results.has(NAMES.study(each.name)))
        return {name: read_study(self.results.study(name)) for name in names}

    @cached_property
    def used_studies(self) -> dict[str, Study]:
        """With only the instances that are trained or tested on."""
        trained = set(zip(self.teachers.studies, self.teachers.ids, strict=True))
        return {
            name: replace(
                study, instances=[each for each in study.instances if each.test or (name, each.id) in trained]
            )
            for name, study in self.studies.items()
        }

    @cached_property
    def teachers(self) -> Teachers:
        """The training instances, in the order of every method's scores."""
        recorded = self.results.has(NAMES.training_set())
        return Teachers.read(self.results.training_set() if recorded else self.results.tracking())

    @cached_property
    def training(self) -> "Examples":
        from mrin.data.training_set import read_training_set

        if self.results.has(NAMES.training_set()):
            return read_training_set(self.results.training_set())
        return self.examples(test=False)

    def examples(self, tensors: Sequence[Path] = (), *, test: bool) -> "Examples":
        """The training or the test instances of some tensor files, or else of all the run's."""
        from mrin.data.tensors import read_examples

        names = [each.name for each in self.settings.studies if self.results.has(NAMES.tensors(each.name))]
        return read_examples(tensors or list(map(self.results.tensors, names)), test=test)

    @cached_property
    def agent(self) -> "Agent":
        return AGENTS[self.settings.agent].load(self.results.agent(), self._threads, network=self.network)

    def method(self, name: str) -> Method:
        """One of `FITTED`, from its file."""
        if name not in self._methods:
            with open_file(self.results.method(name)) as file:
                self._methods[name] = AGENTS[self.settings.agent].method(name).kind().load(file)
        return self._methods[name]

    def fit(self, name: str) -> Method:
        """One of `METHODS`, anew."""
        subject = self.agent.subject(lambda: self.training, self.results.tracking())
        del self.agent  # at scale, there is no room for all of it beside a method's arrays
        return AGENTS[self.settings.agent].method(name).fit(subject._replace(seed=self.settings.agent_seed))

    def _check_unrecorded(self) -> None:
        """Format 1 does not say what its results were made from, so look for signs that they do not agree."""
        known = {(name, each.id) for name, study in self.studies.items() for each in study.instances}
        for study, instance in zip(self.teachers.studies, self.teachers.ids, strict=True):
            if (study, instance) not in known:
                problem = f"its studies lack {study}/{instance}, on which the agent was trained. Run `mrin run` again"
                raise InputError(problem, self.results.root)


def building_run(root: Path) -> str:
    """The name of the first run in a folder of results that has a local agent, or else that of the main run."""
    names = [MAIN, *sorted((each.name for each in root.glob("runs/*/")), key=lambda name: (name != "local", name))]
    return next(
        (name for name in names if read_manifest(run_folder(root, name)).settings.get("agent") == "local"), MAIN
    )
