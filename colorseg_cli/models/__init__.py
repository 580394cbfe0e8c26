"""One set of prototypes for many images, with names for what they mean."""
