"""Every constant of the regions stage. Lengths are in pixels at the working size.

`scripts/tune_regions.py` searches for the values of `Cues` and `Costs` on BSDS500's training images.
"""

from typing import NamedTuple

WORKING_PIXELS = 481 * 321  # larger images are merged at this size, and their boundaries then refined
SHRINK_ABOVE = 1.25 * WORKING_PIXELS
PROTOTYPES = 32  # of color, and of texture
PROTOTYPE_SAMPLE = 3000  # pixels
PROTOTYPE_BINS = 512
PROTOTYPE_ITERATIONS = 6
FINE_CELL, COARSE_CELL = 4, 8  # of the grids that local histograms live on
FILL_BLUR = 3.0  # how far colors spread into areas without data, so that their edge is not taken for an object's
REFINE_COLOR = 12.0  # the distance in sRGB at which a working pixel's vote on a full-size one has halved


class Cues(NamedTuple):
    """How an image is described."""

    chroma_gain: float = 2.0  # of a and b against L
    lightness_blur: float = 1.2
    chroma_blur: float = 1.56
    superpixel_size: float = 40.0  # least area
    color_radius: float = 32.0  # the estimator's cut-off, for color prototypes
    color_softness: float = 50.0  # squared distance over which color bins share their counts
    texture_blur: float = 1.0  # in blocks of 2×2
    texture_floor: float = 0.3  # added before the logarithm
    texture_contrast: float = 0.5  # share of the mean response that is taken out
    texture_gain: float = 20.0  # brings log responses to the scale of colors
    fine_blur: float = 0.6  # in cells
    fine_reach: float = 4.0  # from a boundary to where its sides are compared
    coarse_blur: float = 1.0
    coarse_reach: float = 11.0


class Costs(NamedTuple):
    """The cost of merging two regions: each weight multiplies a logarithm, unless its comment says otherwise."""

    gradient_share: float = 0.0453  # in a boundary's strength, beside the fine color contrast
    texture_share: float = 0.855
    coarse_share: float = 0.258
    boundary: float = 5.5  # mean strength of the shared boundary
    clutter: float = 0.379  # the whole image's mean strength; it lowers the cost
    interior: float = -0.386  # mean strength of the boundaries already dissolved in the two; it lowers the cost
    size: float = 0.993  # half the harmonic mean of the areas
    contact: float = 0.755  # shared boundary over the lesser perimeter; it lowers the cost
    histograms: float = 1.6  # distance between the regions' histograms
    texton_share: float = 0.72  # in that distance, beside color
    histogram_floor: float = 0.00941
    chroma: float = -0.173  # distance between mean a and b
    chroma_floor: float = 1.89
    lightness: float = -0.0272  # distance between mean L
    lightness_floor: float = 3.45
    margin: float = 0.219  # times the boundary's squared distance from the image's center; it lowers the cost
    level: float = 0.125  # times the share of the boundary that runs horizontally
    stop: float = 2.72  # merging ends at this cost, plus the coarseness
