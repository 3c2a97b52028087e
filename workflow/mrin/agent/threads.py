"""TensorFlow's share of the cores."""

import tensorflow as tf


def limit_threads(threads: int) -> None:
    """Call before TensorFlow's first operation."""
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(1)
