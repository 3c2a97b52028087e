"""`mrin.load`, which opens either kind of stored work."""

from pathlib import Path
from typing import Any

from mrin.errors import InputError


def load(path: Path | str = "results", **options: Any) -> Any:
    """Open a workflow's folder of results, or reopen the file that `Run.save` or `track` stored.

    For a folder, this gives a `mrin.workflow_run.WorkflowRun`, with `suggest`, `explain` and `generate`. Its options:

    - run: The name of one of its runs. By default, it is the first with a local agent.
    - network: The file and function that define a local agent's custom layers, such as "my_net.py:build". It is run.

    For a file, this gives the `Run` again. Its options, such as `x`, `model` and `damping`, are those of
    `mrin.attribution.library.api.load`.

    Args:
        path: The folder or the file.
        options: As above.
    """
    place = Path(path).expanduser()
    if not place.is_dir():
        if "run" in options or not (place.suffix or place.exists()):
            raise InputError("there is no such file, or folder of results", path)
        from mrin.attribution.library.api import load as load_attribution

        return load_attribution(path, **options)
    from mrin.workflow_run import WorkflowRun

    return WorkflowRun(place, **options)
