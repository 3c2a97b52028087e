"""What Snakemake's cluster executors need and do not check."""

import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

from mrin.errors import InputError

_UNDER_WAY = ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING", "SUSPENDED", "REQUEUE", "RESIZING", "STAGE_OUT")


def prepare_cluster(executor: str, settings: Any) -> None:
    """Before the first submission. `settings` are the executor's, and may be completed."""
    if shlex.quote(sys.executable) != sys.executable:
        raise InputError(
            "Snakemake cannot start a cluster's jobs if Python's path has a space or another special character. "
            "Install mrin in an environment with a plain path",
            sys.executable,
        )
    if executor != "cluster-generic":
        return
    program, *options = settings.submit_cmd.split()
    if Path(program).name == "sbatch" and "--parsable" in options:
        settings.status_cmd = settings.status_cmd or f"{sys.executable} -m mrin.wiring.clusters"
        settings.cancel_cmd = settings.cancel_cmd or "scancel"
    if not settings.status_cmd:
        print(
            "This scheduler needs --cluster-generic-status-cmd, a command that prints running, success or failed for a "
            "job's id. Without it, a job that the scheduler kills is waited for until you press Ctrl-C.",
            file=sys.stderr,
        )
    if not settings.cancel_cmd:
        print(
            "This scheduler needs --cluster-generic-cancel-cmd, such as qdel. Without it, Ctrl-C cancels no job.",
            file=sys.stderr,
        )


def slurm_status(job: str) -> str:
    """`running`, `success` or `failed`. A job that Slurm has forgotten has ended, and its outputs will tell how."""
    number = job.partition(";")[0]  # --parsable may add the cluster's name
    command = ["squeue", "--noheader", "--states=all", "--format=%T", f"--jobs={number}"]
    asked = subprocess.run(command, capture_output=True, text=True, check=False)
    if asked.returncode:
        return "success" if "Invalid job id" in asked.stderr else "running"  # else the controller is busy
    state = asked.stdout.strip()
    return "running" if state.startswith(_UNDER_WAY) else "success" if state in ("COMPLETED", "") else "failed"


if __name__ == "__main__":
    print(slurm_status(sys.argv[1]))
