import keras
import numpy as np
import tensorflow as tf

from mrin.agent.local.adam import Adam


def test_it_takes_the_steps_of_keras_adam_and_keeps_constraints():
    random = np.random.default_rng(0)
    first = random.normal(size=(3, 4)).astype("f4")
    ours, theirs = ([keras.Variable(first) for _ in range(3)] for _ in range(2))
    ours[1].constraint = theirs[1].constraint = keras.constraints.NonNeg()
    fused = Adam(ours, 0.1, 20, beta_2=0.99)
    plain = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.1, 20), beta_2=0.99)
    step = tf.function(fused.apply)
    for _ in range(20):
        gradients = list(map(tf.constant, random.normal(size=(2, 3, 4)).astype("f4")))
        step([*gradients, None])  # the last is a weight that the loss does not use
        plain.apply(gradients, theirs[:2])
    np.testing.assert_allclose([each.numpy() for each in ours], [each.numpy() for each in theirs], atol=1e-5)
    assert ours[1].numpy().min() == 0 and np.abs(ours[0].numpy() - first).max() > 0.1
