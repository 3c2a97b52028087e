"""How much memory there is."""

from pathlib import Path

import psutil


def free_memory() -> float:
    """What this process may grow to: the machine's free memory, within any limit on its container or job."""
    limits = [psutil.virtual_memory().available + psutil.Process().memory_info().rss]
    if Path("/proc/self/cgroup").exists():
        group = Path("/sys/fs/cgroup" + Path("/proc/self/cgroup").read_text().strip().rpartition(":")[2])
        files = [folder / "memory.max" for folder in (group, *group.parents)]
        limits += [int(text) for file in files if file.exists() and (text := file.read_text().strip()).isdigit()]
    return min(limits)
