"""Every constant of the regions stage. Lengths are in pixels at the working size.

`scripts/tune_regions.py` searches for the values of `Cues` and `Costs` on BSDS500's training images.
"""

from typing import NamedTuple

WORKING_PIXELS = 481 * 321  # larger images are merged at this size, and their boundaries then refined
SHRINK_ABOVE = 1.25 * WORKING_PIXELS
MAX_AREA_GAIN = 4  # beyond this, specks of a tiny image would count as objects
SPECK_PIXELS, SPECK_SHARE = 64, 0.01  # a region under both is a sharp corner or noise, unless a count is given
PROTOTYPES = 32  # of color, and of texture
PROTOTYPE_SAMPLE = 3000  # pixels
PROTOTYPE_BINS = 512
PROTOTYPE_ITERATIONS = 6
FINE_CELL, COARSE_CELL = 4, 8  # of the grids that local histograms live on
FILL_BLUR = 3.0  # how far colors spread into areas without data, so that their edge is not taken for an object's
REFINE_COLOR = 12.0  # the distance in sRGB at which a working pixel's vote on a full-size one has halved
STRENGTH_FLOOR = 1e-3
SAME_COLOR = 1e-3  # neighbors whose means differ by less are parts of one flat area


class Cues(NamedTuple):
    """How an image is described."""

    chroma_gain: float = 2.4  # of a and b against L
    lightness_blur: float = 1.15
    chroma_blur: float = 2.0
    superpixel_size: float = 40.0  # least area
    prototype_radius: float = 36.0  # the estimator's cut-off
    color_softness: float = 46.0  # squared distance over which color bins share their counts
    texture_blur: float = 0.95  # in blocks of 2×2
    texture_floor: float = 0.6  # added before the logarithm
    texture_contrast: float = 0.3  # share of the mean response that is taken out
    texture_gain: float = 18.0  # brings log responses to the scale of colors
    fine_blur: float = 0.58  # in cells, as are the other blurs below
    fine_reach: float = 3.6  # from a boundary to where its sides are compared
    coarse_blur: float = 0.9
    coarse_reach: float = 11.0
    flank_blur: float = 0.67
    flank_reach: float = 16.0
    surround_blur: float = 2.3


class Costs(NamedTuple):
    """What it costs to merge two regions; see `merging`."""

    gradient_share: float = 0.0695  # these three add to the fine color contrast
    texture_share: float = 0.974
    coarse_share: float = 0.336
    flank_power: float = 0.474  # these two scale that sum
    flank_floor: float = 0.181
    surround_power: float = 0.204
    surround_floor: float = 0.149
    boundary: float = 8.25  # weights of logarithms
    size: float = 1.0
    contact: float = 0.479
    histograms: float = 1.58
    texton_share: float = 1.2  # in the distance between histograms, beside color
    histogram_floor: float = 0.00666
    stop: float = 1.75  # merging ends at this cost, plus the coarseness
