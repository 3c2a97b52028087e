"""A whole tracked training step of the full network, beside its peers and the machine's limit."""

import statistics
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numba import njit, prange
from scipy import sparse

from mrin.agent.paper.fused import FusedEngine
from mrin.agent.paper.network import CONVOLUTIONS
from mrin.agent.paper.reference import KerasEngine
from mrin.agent.paper.training import use_threads
from mrin.attribution.loop import shuffled_order, tracked_steps
from mrin.attribution.tracking import Tracker, lay_out
from mrin.data.examples import Examples
from mrin.hdf5 import open_file
from mrin.settings import Training


def examples_for(outputs, count=4):
    """Random states, whose targets cover `outputs` outputs between them."""
    random = np.random.default_rng(0)
    states = (random.random((count, 40 * 15 * 34)) < 0.006).astype("f4")
    targets = np.zeros((count, 19_200), "f4")
    targets[np.arange(outputs) % count, random.permutation(19_200)[:outputs]] = 0.1
    names = np.array([str(number) for number in range(count)], object)
    return Examples(names, names, names, sparse.csr_array(states), sparse.csr_array(targets), np.zeros(count, int))


def timed_steps(make_engine, examples, *, skip, count):
    """The engine, and the seconds of each of `count` steps, once `skip` steps have put every row in use."""
    order = shuffled_order(len(examples), skip + count, 0)
    assert len(examples[order[:skip]].outputs()) == len(examples.outputs())
    engine = make_engine(order)
    with TemporaryDirectory() as folder, open_file(Path(folder, "store.h5"), "w") as store:
        lay_out(store, examples.ids.tolist(), engine.kernels(), order, keep_steps=False)
        tracker = Tracker(store, engine.kernels())
        steps = tracked_steps(engine, examples.example, tracker, np.zeros(len(order)), progress=False)
        began = time.perf_counter()
        for step in islice(steps, skip + count):
            if step in (skip, skip + count):
                tracker.flush()  # so the timed steps pay for their own writes
            if step > skip:
                yield engine, time.perf_counter() - began
            began = time.perf_counter()


@njit(parallel=True)
def touch(weights, momenta, velocities, one):
    for row in prange(len(weights)):
        w, m, v = weights[row], momenta[row], velocities[row]
        for i in range(len(w)):
            w[i] *= one
            m[i] *= one
            v[i] *= one


def fused(outputs, threads, instances=880):
    """Steps alternate with passes that only read and write the same three arrays, so both meet the same machine."""
    use_threads(threads, Training())
    examples = examples_for(outputs)[np.arange(instances) % 4]
    touch(*np.ones((3, 1, 1), "f4"), np.float32(1))  # compile it
    steps, passes = [], []
    for engine, seconds in timed_steps(
        lambda order: FusedEngine(examples, order, Training(), 0), examples, skip=24, count=48
    ):
        began = time.perf_counter()
        touch(*engine.dense, np.float32(1))
        passes.append(time.perf_counter() - began)
        steps.append(seconds)
    case = f"step, {outputs} outputs" + (f", {instances} instances" if instances != 880 else "")
    yield {"case": case, "variant": "fused", "seconds": statistics.fmean(steps)}
    yield {"case": case, "variant": "read and write once", "seconds": statistics.fmean(passes)}


def keras_xla(threads):
    """Its time does not depend on the targets, so it stands for both cases."""
    settings = Training(engine="keras")
    use_threads(threads, settings)
    examples = examples_for(4000)
    timed = timed_steps(lambda _: KerasEngine(examples, settings, 0, xla=True), examples, skip=4, count=16)
    seconds = statistics.fmean(each for _, each in timed)
    for outputs in 4000, 19_200:
        yield {"case": f"step, {outputs} outputs", "variant": "keras with XLA", "seconds": seconds}


def authors(threads):
    """`fit` on one instance, with `get_weights` before and after."""
    settings = Training(engine="keras")
    use_threads(threads, settings)
    examples = examples_for(4000)
    model = KerasEngine(examples, settings, 0, xla=False).model
    sums, steps = {}, []
    for step in range(7):
        began = time.perf_counter()
        state, target = examples.example(step % len(examples))
        before = model.get_weights()
        model.fit(state[None], target[None], batch_size=1, verbose=0)
        after = model.get_weights()
        for kernel in range(0, 2 * len(CONVOLUTIONS), 2):
            key = step % len(examples), kernel
            sums[key] = sums.get(key, 0) + after[kernel] - before[kernel]
        steps.append(time.perf_counter() - began)
        del before, after
    for outputs in 4000, 19_200:
        yield {
            "case": f"step, {outputs} outputs",
            "variant": "the authors' way",
            "seconds": statistics.fmean(steps[2:]),
        }
