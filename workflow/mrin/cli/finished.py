"""For the commands that use a finished run."""

from mrin.files import read_json
from mrin.layout import Results
from mrin.settings import Settings


def run_settings(results: Results) -> Settings:
    """Those that the run was evaluated with, or else those of this folder's config.yaml."""
    if results.finished().settings.exists():
        return read_json(results.settings, Settings)
    from mrin.wiring.config import load_settings  # slow to import, and seldom needed

    return load_settings()
