"""Progress bars."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(shown: bool, title: str, unit: str, steps: Any = None, total: int | None = None) -> Any:
    """It appears only once the work takes a while. On standard output, as TensorFlow fills standard error."""
    return tqdm(steps, title, total, file=sys.stdout, disable=not shown, unit=f" {unit}", delay=2, mininterval=1)
