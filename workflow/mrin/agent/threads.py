"""TensorFlow's share of the cores."""

import tensorflow as tf


def limit_threads(threads: int, at_once: int = 1) -> None:
    """Call before TensorFlow's first operation. Each operation gets `threads`, and some may run `at_once`."""
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(at_once)
