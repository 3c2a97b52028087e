"""A researcher's random week, after which the results must equal a fresh run's and no foreign file be touched.

A long one, through Snakemake itself: python -m tests.workflow.wandering SEED STEPS
"""

import contextlib
import shutil
import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import yaml

from mrin.errors import InputError
from mrin.paths import SNAKEFILE
from tests.running import mrin
from tests.scripts import write_log
from tests.workflow.inline import command, run_inline, snapshot
from tests.workflow.studies import CONFIG, session, write_study

SETTINGS = {
    "training.epochs": [1, 2],
    "training_seed": [0, 1],
    "mrin.layer": ["conv1", "conv2"],
    "evaluation.random_levels": [1, 20],
    "exclude": [[], ["Zoë_B-2"]],
    "keep_earlier": [None, 0, 2],
    "runs": [[], [{"name": "a", "mrin.top_k": 1}], [{"name": "a", "sweep": {"influence.top_k": [1, 2]}}]],
}
LOGS = ("logs/p7-1.txt", "logs/p8-1.txt", "logs/0215-2.txt", "more logs/y-1.txt")
TARGETS = ("all", "all", "tensors", "train", "explain", "evaluate", "results/training/influence.h5")
OWN_RESULTS = {"results/mine-scores.tsv": "evaluation/summary.tsv", "mine-agent.h5": "training/agent.h5"}
OWN_RULES = f'include: "{SNAKEFILE}"\n' + "".join(
    f'rule:\n    input: "results/{source}"\n    output: "{target}"\n    shell: "cp {{input}} {{output}}"\n'
    for target, source in OWN_RESULTS.items()
)


def through_snakemake(folder, *targets, config=(), failing=None):
    """There, a run is cut off by leaving out a rule and all after it."""
    flags = ["--keep-incomplete", "--config", *config] if config else []
    flags += ["--omit-from", "score" if failing == "evaluate" else failing] if failing else []
    done = mrin(folder, "run", *targets, *flags, check=False)
    if done.returncode:
        raise InputError(done.stdout[-2000:])


class Week:
    def __init__(self, folder, seed, run):
        self.folder, self.random, self.run = folder, Random(seed), run
        self.settings, self.foreign, self.sessions = {"runs": []}, {}, iter(range(10, 80))

    def change_a_setting(self):
        key = self.random.choice(list(SETTINGS))
        self.settings[key] = self.random.choice(SETTINGS[key])
        (self.folder / "config.yaml").write_text(CONFIG.replace("runs: []", "") + yaml.safe_dump(self.settings))

    def change_a_log(self):
        path = self.folder / self.random.choice(LOGS)
        if path.exists() and self.random.random() < 0.3:
            path.unlink()
        else:
            write_log(path, session(next(self.sessions)))

    def delete_a_result(self):
        paths = [path for path in sorted(self.folder.glob("results/**/*")) if path.is_file()]
        hidden = self.random.random() < 0.3
        paths = [path for path in paths if path not in self.foreign and (".store" in path.parts) == hidden]
        names = sorted({path.name for path in paths if path.suffix != ".log"})
        if names:  # by name, so that each kind of file has its turn
            name = self.random.choice(names)
            self.random.choice([path for path in paths if path.name == name]).unlink()

    def drop_hidden_state(self):
        shutil.rmtree(self.folder / self.random.choice([".snakemake", "results/.store"]), ignore_errors=True)

    def run_one_target(self):
        self.run(self.folder, self.random.choice(TARGETS))

    def run_an_own_rule(self):
        """It must get the very file that a fresh run would."""
        (self.folder / "own.smk").write_text(OWN_RULES)
        target, source = self.random.choice(list(OWN_RESULTS.items()))
        self.run(self.folder, target, "--snakefile", "own.smk")
        self.run(self.folder, "evaluate")
        assert (self.folder / target).read_bytes() == (self.folder / "results" / source).read_bytes()

    def clean(self):
        before = snapshot(self.folder)
        if (self.folder / "results").is_dir():
            command(self.folder, "clean", "--yes")
        assert snapshot(self.folder) == before

    def fail_a_job(self):
        def main_run():  # a named run that does not need the failed job is published all the same
            return {name: data for name, data in snapshot(self.folder).items() if not name.startswith("runs/")}

        failures = [{"config": ["training.learning_rate=1e30"]}, {"failing": "evaluate"}, {"failing": "publish"}]
        before = main_run()
        with contextlib.suppress(InputError):
            self.run(self.folder, **self.random.choice(failures))
        assert main_run() == before

    def add_a_foreign_file(self):
        folders = [path for path in sorted(self.folder.glob("results/**/")) if ".store" not in path.parts]
        name = f"mine-{len(self.foreign)}{self.random.choice(['.tsv', '.json', '.svg', '.h5', '.log'])}"
        path = self.random.choice(folders or [self.folder / "results"]) / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(name)
        self.foreign[path] = name

    def ask(self):
        """Whatever has happened, the answer is of one run, or there is a plain refusal."""
        with contextlib.suppress(AssertionError):
            command(self.folder, "explain", "0215-1_t01", "--out", self.folder / "picture.svg")


def wander(root, seed, steps, run=run_inline):
    week = Week(write_study(root / "week"), seed, run)
    kinds = [week.change_a_setting, week.change_a_log, week.run_one_target] * 2
    kinds += [week.delete_a_result, week.drop_hidden_state, week.fail_a_job, week.add_a_foreign_file, week.ask]
    kinds += [week.run_an_own_rule, week.clean]
    run(week.folder)
    for step in (week.random.choice(kinds) for _ in range(steps)):
        print(step.__name__, flush=True)
        step()
    run(week.folder)

    ignored = shutil.ignore_patterns("results", ".snakemake")
    run(fresh := shutil.copytree(week.folder, root / "fresh", ignore=ignored))
    assert {path: path.read_text() for path in week.foreign} == week.foreign
    ours, expected = snapshot(week.folder), snapshot(fresh)
    assert [name for name in ours | expected if "mine-" not in name and ours.get(name) != expected.get(name)] == []


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        wander(Path(scratch), int(sys.argv[1]), int(sys.argv[2]), through_snakemake)
    print("The results equal a fresh run's, and no foreign file was touched.")
