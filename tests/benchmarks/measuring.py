"""Times, peak memory and rows of results, for the library's benchmarks."""

import resource
import time


def timed(work, *arguments, **options):
    began = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - began


def peak_mb():
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6)


def row(case, variant, seconds, note):
    return {"case": case, "variant": variant, "seconds": seconds, "peak_mb": None, "note": note}
