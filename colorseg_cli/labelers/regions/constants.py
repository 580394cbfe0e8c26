"""The regions stage's constants, but for those of its kernels. Lengths are in pixels at the working size.

The networks are trained on what these give: after changing how an image is described, run `make train-regions`.
"""

WORKING_PIXELS = 481 * 321  # larger images are merged at this size, and their boundaries then refined
SHRINK_ABOVE = 1.25 * WORKING_PIXELS
REFINE_COLOR = 12.0  # the distance in sRGB at which a working pixel's vote on a full-size one has halved
SPECK_PIXELS, SPECK_SHARE = 64, 0.01  # a region under both is a sharp corner or noise, unless a count is given
SUPERPIXEL_SIZE = 50  # least area

CHROMA_GAIN = 2.4  # of a and b against L
LIGHTNESS_BLUR, CHROMA_BLUR = 1.15, 2.0  # before the gradient is taken
SADDLE_REACH = 2.0  # in units of those blurs; enough to lift a saddle above the edges that cross in it
FILL_BLUR = 3.0  # how far colors spread into areas without data, so that their edge is not taken for an object's

TEXTURE_BLUR = 0.95  # in blocks of 2×2
TEXTURE_FLOOR = 0.6  # added before the logarithm
TEXTURE_CONTRAST = 0.3  # share of the mean response that is taken out
TEXTURE_GAIN = 18.0  # brings log responses to the scale of colors

PROTOTYPES = 32  # of color, and of texture
PROTOTYPE_SAMPLE = 3000  # pixels
PROTOTYPE_BINS = 512
PROTOTYPE_ITERATIONS = 6
PROTOTYPE_RADIUS = 36.0  # the estimator's cut-off
COLOR_SOFTNESS = 46.0  # squared distance over which color bins share their counts
