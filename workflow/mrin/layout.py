"""Where a run keeps each result. The rules and the commands both ask here."""

from pathlib import Path

from mrin.errors import InputError


class Results:
    def __init__(self, root: Path = Path("results")) -> None:
        self.root = root
        self.logs = root / "logs"  # of the jobs
        self.checked = root / "checked.json"
        self.causes = root / "training" / "causes.txt"
        self.store = root / "training" / "mrin.h5"
        self.agent = root / "training" / "agent.h5"
        self.keras = root / "training" / "agent.keras"
        self.influence = root / "training" / "influence.h5"
        self.checkpoint = root / "training" / ".checkpoint"
        self.evaluation = root / "evaluation"
        self.settings = root / "evaluation" / "settings.json"
        self.faithfulness = root / "faithfulness"
        self.blackbox = root / "blackbox"
        self.figures = root / "figures"
        self.report = root / "report.html"

    def simulated(self, study: str) -> Path:
        return self.root / "simulated" / study

    def replay(self, study: str, log: str) -> Path:
        return self.root / "replays" / study / f"{log}.json"

    def study(self, study: str) -> Path:
        return self.root / "studies" / f"{study}.json"

    def intake(self, study: str) -> Path:
        return self.root / "intake" / f"{study}.tsv"

    def tensors(self, study: str) -> Path:
        return self.root / "tensors" / f"{study}.h5"

    def activations(self, study: str) -> Path:
        return self.root / "activations" / f"{study}.h5"

    def test_ids(self, study: str) -> Path:
        return self.root / "activations" / f"{study}.txt"

    def explanation(self, study: str, instance: str) -> Path:
        return self.root / "explanations" / study / f"{instance}.json"

    def explanations(self, study: str) -> list[Path]:
        """One for each of a study's test instances, once the agent has run on them."""
        return [self.explanation(study, each) for each in self.test_ids(study).read_text("utf-8").splitlines()]

    def trial(self, name: str) -> Path:
        return self.faithfulness / "trials" / f"{name}.h5"

    def faithfulness_table(self, part: str) -> Path:
        return self.faithfulness / f"{part}.tsv"

    def of_the_agent(self) -> list[Path]:
        """The files that are true of one trained agent only, and that commands or people read."""
        folders = self.evaluation, self.figures, *self.explanation("_", "_").parents[1].glob("*/")
        listed = [path for folder in folders for path in folder.glob("*") if path.suffix in (".tsv", ".json", ".svg")]
        return [self.store, self.agent, self.keras, self.influence, self.report, *listed]

    def finished(self) -> "Results":
        """Itself, if an agent has been trained here."""
        for path in self.agent, self.store, self.influence:
            if not path.is_file():
                raise InputError(f"there is no finished run: {path} is missing. Run `mrin run` (or `make`) first")
        return self
