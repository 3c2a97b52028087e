"""A command's time and peak memory."""

import contextlib
import subprocess
import threading
import time

import psutil


def watch(command, stderr=subprocess.STDOUT, **options):
    """Its output, its seconds, and the peak MB that it and its children held together, sampled ten times a second."""
    began = time.perf_counter()
    process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True, **options)
    sizes, done = [0], threading.Event()

    def sample():
        while not done.wait(0.1):
            with contextlib.suppress(psutil.Error):
                sizes.append(sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))

    threading.Thread(target=sample, daemon=True).start()
    output = process.communicate()[0]
    done.set()
    if process.returncode:
        raise RuntimeError(f"{command} failed:\n{output[-3000:]}")
    return output, time.perf_counter() - began, round(max(sizes) / 1e6) or None
