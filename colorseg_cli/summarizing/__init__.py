"""Compare groups of samples, such as treatments, by what `measure` found."""
