"""Run the library over many files: in parallel, resumably, and without one bad file stopping the rest."""
