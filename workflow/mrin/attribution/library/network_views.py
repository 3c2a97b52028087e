"""The features that a network's training labels are checked with. They are made only when a check is asked for."""

import numpy as np

from mrin.attribution.library.data import Data
from mrin.attribution.library.encoded_inputs import encoded, encoder_of
from mrin.attribution.library.fitting import MIN_CORRELATION, NARROW, WIDTH
from mrin.attribution.library.influence import Influence
from mrin.attribution.library.members import Member, tolerated_noise
from mrin.attribution.library.passes import predict, sample_of, sketch
from mrin.attribution.library.workspace import Workspace
from mrin.attribution.threads import blas_threads
from mrin.attribution.wrong_labels import Views

_VIEWS = 5  # of the ensemble's members
_PERTURBATION = 4  # times the noise, for further members that have forgotten single examples
_SAMPLE = 64  # examples that their sketches are fitted to


def views_of(influence: Influence, data: Data | None) -> Views:
    """Without the training `data`, there are only the features that the run holds."""
    fitted, settings = influence.fitted, influence.settings
    own = [each.features for each in fitted.refits[:_VIEWS]] or [fitted.exact[0].view()]
    if data is None:
        return Views(own)
    workspace, classifies = Workspace(progress=settings.workspace.progress), fitted.head.kind != "linear"
    encoder = encoder_of(influence.network.adapter, data, classifies * (NARROW if settings.quick else WIDTH))
    perturbed = _perturbed(influence, data, workspace) if classifies and len(fitted.ensemble) > 3 else []
    return Views(own, perturbed, encoded(data, encoder, workspace), encoder.is_table and not settings.quick)


def _perturbed(influence: Influence, data: Data, workspace: Workspace) -> list[np.ndarray]:
    network, ensemble, random = influence.network, influence.fitted.ensemble, np.random.default_rng(1)
    if influence.fitted.on_top:
        network, data = network.top, Data(network.top.adapter, predict(network, data, workspace, on_top=True).inputs)
    sample = sample_of(network, data, _SAMPLE)
    noise = _PERTURBATION * tolerated_noise(network, sample, MIN_CORRELATION, random)
    width, count = ensemble[0].width, (len(ensemble) - 1) // 3
    with blas_threads(1):
        drawn = [Member.draw(network, {}, noise, width, sample, random) for _ in range(count)]
    return sketch(network, data, drawn, workspace)
