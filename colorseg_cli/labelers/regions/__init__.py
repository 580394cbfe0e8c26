"""Object-level regions: superpixels, merged in the order that small trained networks give."""
