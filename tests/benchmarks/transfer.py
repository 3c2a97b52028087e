"""Transfer learning from ImageNet: a ResNet-18 (timm/resnet18.a1_in1k, 11 million weights) on Fashion-MNIST."""

import keras
import numpy as np
from keras import layers

import mrin
from tests.benchmarks.measuring import peak_mb, row, timed
from tests.benchmarks.recipes import BATCH, FASHION, Recipe, fashion, retrained

SIDE, EXAMPLES, QUERIES = 96, 1000, 100
LOSS = keras.losses.SparseCategoricalCrossentropy(from_logits=True)


def backbone():
    """The published weights, in Keras layers."""
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    stored = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))

    def block(hidden, convolution, normalisation, stride=1):
        kernel = stored[f"{convolution}.weight"].transpose(2, 3, 1, 0)
        first = layers.Conv2D(kernel.shape[-1], len(kernel), stride, use_bias=False)
        second = layers.BatchNormalization(epsilon=1e-5, momentum=0.9)
        hidden = second(first(layers.ZeroPadding2D(len(kernel) // 2)(hidden)))
        first.set_weights([kernel])
        second.set_weights(
            [stored[f"{normalisation}.{each}"] for each in ("weight", "bias", "running_mean", "running_var")]
        )
        return hidden

    given = keras.Input((28, 28, 1))
    hidden = layers.ReLU()(block(layers.Concatenate()([layers.Resizing(SIDE, SIDE)(given)] * 3), "conv1", "bn1", 2))
    hidden = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D()(hidden))
    for stage, step in np.ndindex(4, 2):
        name, stride = f"layer{stage + 1}.{step}", 2 if stage and not step else 1
        inner = block(
            layers.ReLU()(block(hidden, f"{name}.conv1", f"{name}.bn1", stride)), f"{name}.conv2", f"{name}.bn2"
        )
        past = block(hidden, f"{name}.downsample.0", f"{name}.downsample.1", 2) if stride == 2 else hidden
        hidden = layers.ReLU()(inner + past)
    return keras.Model(given, layers.GlobalAveragePooling2D()(hidden))


def head():
    model = keras.Sequential([keras.Input((512,)), layers.Dense(10)])
    model.compile(keras.optimizers.Adam(0.003), LOSS)
    return model


def run(tuned, examples=EXAMPLES):
    """With the backbone frozen, retraining is cheap enough for an LDS. `tuned` trains all layers as well."""
    case = f"ResNet-18, {examples:,} images of {SIDE}×{SIDE}, {'fine-tuned' if tuned else 'frozen'}"
    if not FASHION.is_dir():
        yield row(case, "skipped", None, "install Debian's dataset-fashion-mnist")
        return
    images, labels = (each[: examples + QUERIES].copy() for each in fashion("train"))
    body = backbone()
    features = body.predict(images, verbose=0)
    for layer in body.layers:  # as is usual, batch normalisation stays frozen
        layer.trainable = tuned and not isinstance(layer, layers.BatchNormalization)
    recipe = Recipe("head", lambda: (features, labels), QUERIES, head, 20)
    x, y, queries, answers = images[:examples], labels[:examples], images[examples:], labels[examples:]
    model = keras.Sequential([keras.Input((28, 28, 1)), body, recipe.trained(features[:examples], y)])
    model.compile(keras.optimizers.Adam(2e-5), LOSS)
    if tuned:
        model.fit(x, y, batch_size=BATCH // 2, epochs=1, verbose=0)
    explained, seconds = timed(mrin.attribute, model, x, y, progress=False)
    accuracy = (model.predict(queries, verbose=0).argmax(axis=1) == answers).mean()
    yield row(case, "set-up", seconds, f"{model.count_params():,} weights; accuracy {accuracy:.2f}") | {
        "peak_mb": peak_mb()
    }
    scores, seconds = timed(explained.scores, queries, answers)
    yield row(case, f"{QUERIES} queries", seconds, "" if tuned else f"LDS {retrained(recipe).lds(scores):.3f}")
