"""Object-level regions: superpixels, merged in the order that small trained networks give.

Lengths are in pixels at the working size. After changing how an image is described, run `make train-regions`.
"""
