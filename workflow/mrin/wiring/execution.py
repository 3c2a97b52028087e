"""One execution of the workflow: the inputs and params that its rules ask for, and what happens around its jobs."""

import atexit
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, chdir
from datetime import UTC, datetime
from functools import cache, cached_property
from itertools import count
from pathlib import Path
from typing import Any, ClassVar

import msgspec
from snakemake.io import ancient, is_flagged, local

from mrin.config.runs import RunSettings, check_left_behind, load_runs, runs_of_module
from mrin.data.splitting import Splits
from mrin.errors import InputError
from mrin.paths import command_place
from mrin.store.digests import Code, text_digest, value_digest
from mrin.store.folders import Store, in_store
from mrin.store.jobs import JobSpec
from mrin.wiring import locks
from mrin.wiring.clusters import prepare_cluster
from mrin.wiring.keys import Keys, Step, Term
from mrin.wiring.request import Request
from mrin.wiring.runs import Run, Subject
from mrin.wiring.targets import Targets, as_it_is, plain_errors
from mrin.wiring.tidying import tidy_up
from mrin.wiring.workers import Workers

Each = Callable[[Subject], Iterable[Subject]]
Values = Callable[[Subject], dict[str, Any]]
_CONSTRAINT = re.compile(r"\{(\w+),(?:[^{}]|\{\d+(?:,\d+)?})*}")  # which a user's `wildcard_constraints` put in
_NOT_FOR_SNAKEMAKE = re.compile(r"^-|[{<]")  # it would take these paths for an option, a wildcard or a path variable


class Execution:
    """`workflow`, `rules` and `config` are Snakemake's, as the Snakefile has them."""

    current: ClassVar[list["Execution"]] = []  # a Snakefile may use the rules as several modules

    def __init__(self, workflow: Any, rules: Any, config: dict[str, Any]) -> None:
        self.workflow, self.rules = workflow, rules
        self.date = datetime.now(UTC).strftime("%Y-%m-%dT%H-%M-%S.%f")[:-3]
        self.targets = Targets(self)
        self._module_config = config if workflow.modifier.skip_configfile else None
        self._numbers, self._placed, self._at_the_end = count(), set[str](), ExitStack()
        self._written_spec = cache(self._read_spec)
        atexit.register(self.close)

    @classmethod
    def of(cls, workflow: Any, rules: Any, config: dict[str, Any]) -> "Execution":
        """Snakemake reads a module's Snakefile again for each `use rule`, and all of those are one execution."""
        for each in cls.current:
            if each.rules is rules:
                each._numbers = count()
                return each
        cls.current.append(cls(workflow, rules, config))
        return cls.current[-1]

    def close(self) -> None:
        if self in Execution.current:
            Execution.current.remove(self)
            with plain_errors():
                self._at_the_end.close()

    # What a rule's inputs and params can be.

    def output_of(self, rule: str, *names: str, each: Each = lambda job: [job], read: bool = True) -> Callable:
        """The outputs of another rule that have these `names`, or else all, for `each` of some subjects.

        If they are not `read`, the job only waits for them, and they are no part of its key.
        """

        def fill(spec: JobSpec, subject: Subject) -> list[str]:
            jobs = [self.keys.job(self.step_of(rule), one) for one in each(subject)]
            (spec.job.inputs if read else spec.after).extend(jobs)
            return [path for job in jobs for path in self.keys.outputs(job, names)]

        return self._term(fill, lambda paths: list(map(self.stored, paths)))

    def user_files(self, paths_of: Callable[[Subject], Sequence[Path]]) -> Callable:
        """Files of the user's. Their contents are part of the key, and their names and dates are not."""

        def fill(spec: JobSpec, subject: Subject) -> list[str]:
            paths = paths_of(subject)
            spec.paths += map(str, paths)
            spec.job.sources += map(self.keys.checksum, paths)
            return [str(path) for path in paths if not _NOT_FOR_SNAKEMAKE.search(str(path))]

        return self._term(fill, lambda paths: list(map(as_it_is, paths)))

    def settings(self, *chosen: str | Values, besides: Sequence[str] = ()) -> Callable:
        """The settings that a job gets, as JSON. Those `besides` have no effect on its results, or on its key."""

        def fill(spec: JobSpec, subject: Subject) -> str:
            for each in chosen:
                spec.job.settings |= subject.settings.some(each) if isinstance(each, str) else each(subject)
            if game := subject.settings.game:
                spec.job.settings |= subject.settings.some(game=game.without_art(jump="game" in chosen))
            return msgspec.json.encode(spec.job.settings | subject.settings.some(*besides)).decode()

        return self._term(fill)

    def details(self, values_of: Values) -> Callable:
        """What else a job is told. It can be long, so the job reads it from its spec, and Snakemake gets a digest."""

        def fill(spec: JobSpec, subject: Subject) -> str:
            spec.job.details |= msgspec.json.decode(msgspec.json.encode(values_of(subject)))
            return value_digest(spec.job.details)

        return self._term(fill)

    def code(self, *more: Callable[[Subject], Iterable[str]]) -> Callable:
        """The digest of the job's command and all that it imports, and of `more` modules that it chooses as it runs."""

        def fill(spec: JobSpec, subject: Subject) -> str:
            spec.job.modules = [command_place(spec.job.step), *(m for of in more for m in of(subject))]
            spec.job.code = self.keys.code.digest(*spec.job.modules)
            spec.code_files = self.keys.code.files(*spec.job.modules)
            spec.text = text_digest(spec.code_files)
            return spec.job.code

        return self._term(fill)

    def spec(self, key: str) -> JobSpec:
        """The spec of a job in Snakemake's graph.

        Only the main process works out keys. It writes the spec to the job's folder, where a cluster's node reads it,
        so that later changes to the config do not affect the job.
        """
        self._workers  # noqa: B018
        if not (job := self.job_with(key)):
            return self._written_spec(key)
        if self.is_real and job not in self._placed:
            self._placed.add(job)
            self.store.write_spec(job, self.keys.specs[job])
        return self.keys.specs[job]

    def job_with(self, key: str) -> str | None:
        """The id of a job whose key this process has worked out."""
        return self.keys.ids.get(key) if "keys" in vars(self) else None

    def placed(self) -> list[JobSpec]:
        """Those of the jobs that are to run."""
        return [self.keys.specs[job] for job in list(self._placed)]

    def asked_runs(self) -> list[Run]:
        return list(self.request.asked) if "request" in vars(self) else []

    def stored(self, path: str) -> Any:
        """A job's output as an input. Snakemake is not shown the job if it is finished, so nothing makes it rerun."""
        if not self.workflow.is_main_process:
            return as_it_is(path)
        if not self.keys.finished(in_store(path)[1]):
            return local(path)
        return as_it_is(path) if self.is_executing else ancient(local(path))

    # What they are worked out from.

    @property
    def is_executing(self) -> bool:
        """Also in a dry run, but not for --dag, --summary and the like, which show finished jobs too."""
        return self.workflow.executor_plugin is not None

    @property
    def is_real(self) -> bool:
        return self.is_executing and not self.workflow.dryrun

    @property
    def own_cores(self) -> int | None:
        """None unless the jobs run on this machine."""
        return self.workflow.resource_settings.cores if self.workflow.local_exec else None

    @cached_property
    def configs(self) -> list[RunSettings]:
        if self._module_config is not None:
            return runs_of_module(self._module_config)
        given = self.workflow.config_settings
        files = [
            *(Path(each) for each in self.workflow.configfiles if Path(each) not in given.configfiles),
            *given.configfiles,
        ]
        check_left_behind(Path(self.workflow.workdir_init), files)
        return load_runs(files, given.config_args)

    @cached_property
    def runs(self) -> list[Run]:
        splits = Splits()
        return [Run(each, splits) for each in self.configs]

    @cached_property
    def store(self) -> Store:
        """Under a module's `prefix`, it is where the rules' outputs are."""
        return Store(in_store(self.rules.train_agent.output.agent)[0])

    @cached_property
    def keys(self) -> Keys:
        """Snakemake knows what kind of execution this is only once it has read the rules."""
        is_alone = not locks.rival()
        if self.is_real:
            self._begin()
        code = Code(locks.OWN_FOLDER / "code.json")
        return Keys(self.steps, self.store, code, self.date, forces=self._forces, tidies=is_alone)

    @cached_property
    def request(self) -> Request:
        return Request(self.runs, self.keys, self.date)

    @cached_property
    def steps(self) -> dict[str, Step]:
        """By name. Each rule that has a `code` param is a step."""
        steps = {}
        for rule in self.workflow.rules:
            if getattr(rule.params.get("code"), "execution", None) is self:
                patterns = [_CONSTRAINT.sub(r"{\1}", each) for each in rule.output]
                names = dict(zip(rule.output, patterns, strict=True))
                step = Step(
                    name=_step_of(rule),
                    outputs={name: names[each] for name, each in rule.output.items()},
                    folders=[names[each] for each in rule.output if is_flagged(each, "directory")],
                    terms=[each.term for each in (*rule.input, *rule.params) if hasattr(each, "term")],
                )
                steps[step.name] = step
        return steps

    def step_of(self, rule: str) -> str:
        return _step_of(getattr(self.rules, rule))

    @property
    def is_forced(self) -> bool:
        given = self.workflow.dag_settings
        return bool(given.forceall or given.forcerun)

    def _forces(self, job: str) -> bool:
        given, outputs = self.workflow.dag_settings, f"{self.store.files(job)}/"
        rules = [self.workflow.get_rule(name) for name in given.forcerun if self.workflow.is_rule(name)]
        patterns = [each.replace("{key}", job.partition("/")[2]) for rule in rules for each in rule.output]
        return given.forceall or any(each.startswith(outputs) for each in (*patterns, *given.forcerun))

    def _term(
        self, fill: Callable[[JobSpec, Subject], Any], shown: Callable[[Any], Any] = lambda value: value
    ) -> Callable:
        """A function for a rule. `shown` turns the term's value into what Snakemake gets."""
        term = Term(next(self._numbers), fill)

        def value(wildcards: Any) -> Any:
            with plain_errors():
                return shown(self.spec(wildcards.key).values[term.number])

        vars(value).update(term=term, execution=self)
        return value

    def _begin(self) -> None:
        if self.workflow.touch:
            raise InputError(
                "--touch has no effect, because mrin checks results by their digests and not by their dates"
            )
        if not self.workflow.local_exec:
            prepare_cluster(self.workflow.executor_plugin.name, self.workflow.executor_settings)
        locks.claim()
        self._at_the_end.callback(locks.release)
        self._at_the_end.callback(self._tidy_up, Path.cwd())

    def _tidy_up(self, folder: Path) -> None:
        with chdir(folder):
            if words := tidy_up(self.store, self.date, self.configs[0].settings.keep_earlier):
                print(f"\n{words}", flush=True)

    @cached_property
    def _workers(self) -> None:
        """Small jobs share processes, unless each is to be put in an environment."""
        if self.is_real and not self.workflow.deployment_settings.deployment_method:
            self._at_the_end.callback(Workers(self.workflow.resource_settings.cores or 1).close)

    def _read_spec(self, key: str) -> JobSpec:
        return self.store.spec(next(iter(self.store.jobs(f"*/{key}")), key))


def _step_of(rule: Any) -> str:
    return in_store(rule.output[0])[1].partition("/")[0]
