"""Plumbing that knows nothing of images: arrays, threads, the compiler, and the marks on files."""
