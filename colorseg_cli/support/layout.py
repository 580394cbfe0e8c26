"""What an output folder can hold. A name that ends in a slash is a folder, which is never searched for inputs."""

STATE_FOLDER = ".colorseg"  # marks an output folder

# What `segment` makes of each image, in the order of their columns. The classes are in `writing.outputs`.
OUTPUTS = {
    "labels/": "LabelMaps",
    "previews/": "Previews",
    "memberships/": "Memberships",
    "summary": "Summary",
    "geometry": "Geometry",
    "values": "TruthValues",
    "areas": "GroundAreas",
    "doubt": "Doubt",
}

# What other commands make of label maps. `segment` removes these from its own folder when a label map changes.
DERIVED: dict[str, tuple[str, ...]] = {
    "evaluate": ("metrics.csv", "summary.csv", "classes.csv", "confusion.csv", "matrix.csv"),
    "measure": ("areas.csv", "ratios.csv", "counts.csv", "objects.csv", "measured.csv", "outlines/"),
    "summarize": ("groups.csv", "samples.csv", "left_out.csv", "groups.html"),
    "change": ("changes.csv", "changes/"),
    "review": ("review.html",),  # its pictures stay, since most of them will serve again
}

OUTPUT_FOLDERS = tuple(name[:-1] for names in (OUTPUTS, *DERIVED.values()) for name in names if name.endswith("/"))
