"""Where a run keeps each result."""

from pathlib import Path

from mrin.errors import InputError

ROOT_FOLDER = Path("results")
MAIN = "main"  # the name of the run in that folder itself


class Results:
    """The paths of one run's results. Subclasses find them in other places than one folder, or check them."""

    def __init__(self, root: Path = ROOT_FOLDER) -> None:
        self.root = root

    def path(self, name: str) -> Path:
        return self.root / name

    def has(self, name: Path) -> bool:
        """Whether the run has the result that `NAMES` calls so."""
        return (self.root / name).is_file()

    def simulated(self, study: str) -> Path:
        return self.path(f"simulated/{study}")

    def replay(self, study: str, log: str) -> Path:
        return self.path(f"replays/{study}/{log}.json")

    def study(self, study: str) -> Path:
        return self.path(f"studies/{study}.json")

    def intake(self, study: str) -> Path:
        return self.path(f"intake/{study}.tsv")

    def tensors(self, study: str) -> Path:
        return self.path(f"tensors/{study}.h5")

    def training_set(self) -> Path:
        return self.path("training/instances.h5")

    def training_size(self) -> Path:
        return self.path("training/size.json")

    def agent(self) -> Path:
        return self.path("training/agent.h5")

    def keras(self) -> Path:
        return self.path("training/agent.keras")

    def tracking(self) -> Path:
        return self.path("training/mrin.h5")

    def method(self, name: str) -> Path:
        return self.path(f"training/{name}.h5")

    def ranking(self) -> Path:
        return self.path("training/ranking.tsv")

    def rankings(self) -> Path:
        return self.path("rankings.tsv")

    def activations(self, study: str) -> Path:
        return self.path(f"activations/{study}.h5")

    def test_ids(self, study: str) -> Path:
        return self.path(f"activations/{study}.txt")

    def explanation(self, study: str, instance: str) -> Path:
        return self.path(f"explanations/{study}/{instance}.json")

    def evaluation(self, table: str) -> Path:
        return self.path(f"evaluation/{table}.tsv")

    def conditions(self, name: str = "conditions.tsv") -> Path:
        """A file of the analysis of live sessions."""
        return self.path(f"evaluation/{name}")

    def settings(self) -> Path:
        return self.path("evaluation/settings.json")

    def comparison(self) -> Path:
        return self.path("comparison.tsv")

    def excerpt(self, run: str) -> Path:
        """What the main run's report shows of a named run."""
        return self.path(f"excerpts/{run}.json")

    def trial(self, name: str) -> Path:
        return self.path(f"faithfulness/trials/{name}.h5")

    def faithfulness(self, table: str) -> Path:
        return self.path(f"faithfulness/{table}.tsv")

    def blackbox(self, name: str) -> Path:
        return self.path(f"blackbox/{name}")

    def report(self) -> Path:
        return self.path("report.html")

    def figure(self, name: str) -> Path:
        return self.path(f"figures/{name}")

    def instances_of(self, study: str) -> list[str]:
        """The ids of a study's test instances, once the agent has run on them."""
        return self.test_ids(study).read_text("utf-8").splitlines()


NAMES = Results(Path())  # each result's path within its run
PICTURES = "pictures"  # the folder of `mrin explain`
BY_HAND = "by-hand"  # the step of results that no rule asked for, and their folder if they do not belong with the run
NEXT = "next"  # the folder of results that do not belong with the finished run, until their own is finished
STORE = ".store"  # the folder of the jobs' own outputs
EARLIER = f"{STORE}/earlier"  # a folder for each time that results were replaced, laid out like the results


def run_folder(root: Path, name: str) -> Path:
    return root if name == MAIN else root / "runs" / name


def existing_run_folder(root: Path, name: str) -> Path:
    """As `run_folder`, for a name that a user gave."""
    names = sorted(folder.name for folder in root.glob("runs/*/"))
    if name != MAIN and name not in names:
        raise InputError(f"there is no run {name} in {root}, only {', '.join([MAIN, *names])}")
    return run_folder(root, name)


def run_folders(root: Path) -> list[Path]:
    """Every folder in `root` where a run may be published, whether or not one is."""
    return [run / name for run in (root, *sorted(root.glob("runs/*/"))) for name in ("", NEXT)]


def earlier_results(root: Path) -> list[Path]:
    """The results that `root` held before, latest first. Each opens like `root` itself."""
    return sorted(root.glob(f"{EARLIER}/*/"), reverse=True)
