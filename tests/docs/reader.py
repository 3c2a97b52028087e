"""A reader who follows a page from top to bottom, in the current folder.

A YAML block becomes config.yaml, and is run. Python blocks share their names. `mrin` and the workflow's jobs run in
this process, with the sizes of `stand_ins.tiny`. What is not run is still put to the parser that would get it.
"""

import json
import os
import re
import shlex
import subprocess
import tomllib
from pathlib import Path
from unittest import mock

import click

from mrin.cli.main import main
from mrin.config.runs import load_runs
from mrin.console.launch import snakemake_options
from mrin.faithfulness.schedule import PARTS
from mrin.paths import SNAKEFILE
from tests.docs import pages, stand_ins
from tests.workflow.inline import command, in_this_process, planned, run_inline

# A command line or a YAML block that matches is checked and planned, but not run.
NOT_RUN = {
    r"--profile": "It needs a cluster. tests/slurm.sh runs both profiles on one.",
    r"--sdm conda": "It builds a conda environment.",
    r"\bbench\b": "It takes over an hour.",
    r"\bexport\b|dense_init: normal|engine: keras": "It takes gigabytes.",
    r"^(pip install|source) ": "It changes the environment. tests/install.sh installs the wheel.",
    r"^(make (test|lint)|tests/|\.ci/|python -m (pytest|tests))": "It is a test itself.",
}
FILE_TOOLS = ("cat", "column", "cp", "cut", "git", "grep", "head", "ls", "mkdir", "mv", "sort", "tail")
SHELLS = ("sh", "bash", "console")
NOT_CODE = ("", "text", "latex", "bibtex")


class Reader:
    def __init__(self, page, *, really):
        """Unless `really`, everything is only parsed."""
        self.blocks = [block for block in pages.blocks(page) if block.language not in NOT_CODE]
        self.code = "".join(block.text for block in self.blocks)
        self.really, self.names = really, {}
        rules = "".join(path.read_text() for path in (SNAKEFILE, *pages.ROOT.glob("workflow/rules/*.smk")))
        self.targets = {*re.findall(r"^rule (\w+):", rules + self.code, re.MULTILINE), *PARTS}

    def follow(self):
        for block in self.blocks:
            for text in pages.commands(block) if block.language in SHELLS else [block.text]:
                try:
                    self.take(block.language, text)
                except (Exception, SystemExit) as error:
                    raise AssertionError(
                        f"{block.place}: {text.strip()}\n\n{type(error).__name__}: {error}\n\n"
                        "Mend the page. If it is right, give it what it lacks in tests/docs/stand_ins.py, "
                        "or say under NOT_RUN in tests/docs/reader.py why it cannot run."
                    ) from error

    def take(self, language, text):
        ways = {
            "yaml": self.configure,
            "python": self.python,
            "json": self.json,
            "snakemake": self.snakefile,
        } | dict.fromkeys(SHELLS, self.shell)
        assert language in ways, f"the language is none of {', '.join(ways)}, text"
        without_comments = re.sub(r" #.*", "", text)
        excused = language != "python" and any(re.search(each, without_comments) for each in NOT_RUN)
        ways[language](text, runs=self.really and not excused)

    def json(self, text, runs):
        json.loads(text)

    def snakefile(self, text, runs):
        Path("Snakefile").write_text(text, encoding="utf-8")

    def python(self, text, runs):
        code = compile(text, "the block", "exec")
        if runs:
            if "model" in code.co_names and "model" not in self.names and not re.search(r"^model =", text, re.M):
                self.names |= stand_ins.python_names()
            exec(code, self.names)

    def configure(self, text, runs):
        Path("config.yaml").write_text(text, encoding="utf-8")
        for file, function in re.findall(r"(\w+\.py):(\w+)", text):
            [source] = [block.text for block in self.blocks if f"def {function}(" in block.text]
            Path(file).write_text(source, encoding="utf-8")
        self.mrin(["run", "blackbox"] if text.startswith("blackbox:") else ["run"], runs)

    def shell(self, line, runs):
        program, *words = shlex.split(line, comments=True)
        if program in ("mrin", "snakemake", "make", "pip"):
            getattr(self, program)(words, runs)
        elif program == "cd":
            if runs:
                os.chdir(*words)
        elif program in FILE_TOOLS:
            subprocess.run(["bash", "-e", "-o", "pipefail", *["-n"] * (not runs), "-c", line], check=True)
        elif program.startswith(("tests/", ".ci/")):
            assert os.access(pages.ROOT / program, os.X_OK), "there is no such script"
        else:
            assert any(re.search(each, line) for each in NOT_RUN), f"{program} is not among FILE_TOOLS"

    def pip(self, words, runs):
        extras = tomllib.loads((pages.ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
        named = {each for listed in re.findall(r"\[(.*?)]", " ".join(words)) for each in listed.split(",")}
        assert named <= set(extras), f"there is no extra {named - set(extras)}"

    def make(self, words, runs):
        """The rule's own recipe, without its installation."""
        target = next((word for word in words if "=" not in word), "run")
        arguments = dict(word.split("=", 1) for word in words if "=" in word).get("ARGS", "")
        rule = re.search(rf"^(?:\w+ )*{target}(?: \w+)*:.*\n((?:\t.*\n)+)", (pages.ROOT / "Makefile").read_text(), re.M)
        assert rule, "the Makefile has no such target"
        for recipe in re.findall(r"\$\(BIN\)/(mrin .*)", rule[1]):
            self.shell(recipe.replace("$@", target).replace("$(ARGS)", arguments), runs)

    def mrin(self, words, runs):
        if words[0].startswith("-") or "--help" in words:
            command(".", *words)
            return
        with in_this_process():
            found = main.get_command(click.Context(main), words[0])
            assert found, "mrin has no such command"
            with mock.patch.object(click.Path, "convert", lambda _, value, *__: Path(value)):  # it need not exist
                found.make_context(words[0], words[1:])
        if words[0] == "run":
            self.snakemake(words[1:], runs)
        elif runs and words[0] == "serve":
            with mock.patch("mrin.cli.serve._until_stopped", _start_and_stop):
                command(".", *words, "--host", "127.0.0.1", "--port", 0, "--editor-port", 0)
        elif runs:
            command(".", *_with_a_suggestion(words), typed="y")

    def snakemake(self, words, runs):
        on_a_cluster = "--profile" in words  # whose plugin may not be installed
        with in_this_process():
            given = snakemake_options(words[: words.index("--profile")] if on_a_cluster else words)[1]
        assert all(each in self.targets or each.startswith("results/") for each in given.targets), "no such target"
        named = load_runs(list(map(Path, given.configfile or ())), given.config or ())
        if not self.really or any("bench" in Path(each).parts for each in given.targets) or given.unlock:
            return
        if not re.search(r"runs\b|--run\b", self.code):  # the page has no use for the default list of runs
            named = named[:1]
        participants = max(3, *map(int, re.findall(r"scripted_(\d+)", self.code + " scripted_0")))
        named = [each._replace(settings=stand_ins.tiny(each.settings, participants)) for each in named]
        for each in named:
            stand_ins.write_inputs(each.settings)
        arguments = given.targets if on_a_cluster or not runs else words
        (run_inline if runs else planned)(".", *arguments, runs=named)


async def _start_and_stop(server):
    async with server:
        pass


def _with_a_suggestion(words):
    """Only what the agent suggests can be prevented, and the tiny agent has suggestions of its own."""
    for at, word in enumerate(words):
        if word in ("--prevent", "--why-not"):
            first = re.search(r"^  (.+?) +Q = ", command(".", *words[:at], *words[at + 2 :]), re.M)[1]
            return [*words[: at + 1], first, *words[at + 2 :]]
    return words
