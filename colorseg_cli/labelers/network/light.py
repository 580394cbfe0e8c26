"""Show training images under other light, so that the network learns to ignore it."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from .encoding import MISSING, TOE, UNIT, Codes, Encoder, View


class Light(NamedTuple):
    """How much the light varies, as standard deviations of logarithms."""

    brightness: float
    tint: float  # of each band on its own
    contrast: float
    clips: bool  # whether a band stops at white, which changes the hue of bright things


CAMERA = Light(0.18, 0.08, 0.1, clips=True)
CALIBRATED = Light(0.03, 0.005, 0.02, clips=False)  # a satellite's bands tell classes apart by small differences
DIMMING = -0.5  # in standard deviations, since pictures are exposed to stay just below white


class Lamp:
    def __init__(self, encoder: Encoder, light: Light) -> None:
        self._light, self._whitening = light, encoder.whitening * np.float32(UNIT)
        self._coloring = np.linalg.pinv(self._whitening)
        self._white = np.float32(np.log(255 + TOE)) - encoder.center[:, None]

    def relit(self, codes: Codes, sample: Codes, random: np.random.Generator) -> View:
        """Relight a crop. Its image's mean color is taken from `sample` (components, count), in the same light."""
        strength = random.uniform(0, 2)  # most crops stay close to the true colors, and a few go far from them
        brightness = strength * self._light.brightness * random.normal(DIMMING, 1)
        gains = random.normal(brightness, strength * self._light.tint, self._white.shape)
        contrast = random.lognormal(0, strength * self._light.contrast)
        codes = np.ascontiguousarray(codes)
        crop, whole = (
            self._changed(part.reshape(len(part), -1).astype(np.float32), gains.astype(np.float32), contrast)
            for part in (codes, sample)
        )
        relit = crop.clip(MISSING + 1, -MISSING - 1).astype(np.int16).reshape(codes.shape)
        np.putmask(relit, codes == MISSING, MISSING)
        return View(relit, whole.mean(axis=1) / UNIT)

    def _changed(self, planes: Floats, gains: Floats, contrast: float) -> Floats:
        if self._light.clips:
            return self._whitening @ np.minimum(contrast * self._coloring @ planes + gains, self._white)
        return contrast * planes + self._whitening @ gains
