# The best setting by pri.
algorithm: colorrcp            # How colors are clustered
clusters: 3                    # Number of clusters, of regions, or of levels per plane
space: ijk                     # Color space to cluster in
intensity_weight: 0.2          # Weight of I in the ijk space
bands: all                     # Bands to use, in order
nodata: auto                   # A stored value that means no data
product_scale: true            # Apply the scale in Sentinel-2's and Landsat's metadata
scaling: common                # How bands are scaled in the bands space
denoise: false                 # Even out texture and speckle, but keep edges and small things
median: 0                      # Radius of a median filter on the pixels, before clustering
estimator: hampel              # Robust loss of colorrcp and rcp
radius: auto                   # The estimator's cut-off r, in 8-bit levels
fuzzifier: 2.0                 # The exponent m; 1 gives hard memberships
init: robust                   # How starting prototypes are drawn
starts: 3                      # Number of starts; the best is kept
seed: 0                        # Seed of the starts
tolerance: 1.0e-06             # Stop at this relative change in the objective
max_iterations: 300            # Stop after this many iterations
rough_threshold: 0.5           # Membership that counts in the decision table
smoothing: auto                # Radius of a majority filter on the labels, in pixels
min_region: 0                  # Patches with fewer pixels join a neighbor
learner: auto                  # What fit makes of truth; auto compares them
pretrained: false              # Add DINOv2's features to the features learner
regions: false                 # Find connected regions instead of color classes
coarseness: 0.0                # Higher gives fewer regions, when clusters is auto
preview: auto                  # What previews show
memberships: false             # Write membership maps
max_megapixels: 500.0          # Largest image to hold in memory
