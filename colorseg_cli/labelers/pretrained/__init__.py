"""Features from a pretrained backbone, DINOv2: finding its weights, its forward pass, and the tokens of an image."""
