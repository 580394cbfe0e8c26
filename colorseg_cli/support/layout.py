"""What an output folder can hold."""

STATE_FOLDER = ".colorseg"  # marks an output folder
ASIDE_FOLDER = "set_aside"  # for a person's edits that were in the way
LABELS = "labels/"

# The files that each command writes of all images together.
TABLES: dict[str, tuple[str, ...]] = {
    "segment": ("images.csv", "clusters.csv", "config.yaml"),
    "measure": ("measured.csv", "areas.csv", "ratios.csv", "counts.csv", "objects.csv"),
    "change": ("compared.csv", "changes.csv"),
    "summarize": ("groups.csv", "samples.csv", "left_out.csv", "groups.html"),
    "evaluate": ("metrics.csv", "summary.csv", "classes.csv", "confusion.csv", "matrix.csv"),
    "sweep": ("results.csv", "summary.csv", "optima.csv", "best.yaml", "report.html"),
    "review": ("review.html",),
}
ROW_COMMANDS = ("measure", "change")  # each of whose rows has a status

OUTPUT_FOLDERS = ("labels", "previews", "memberships", "outlines", "changes", ASIDE_FOLDER)  # never searched for inputs


def options_file(command: str) -> str:
    """Name the record of the options that made a command's tables."""
    return "config.yaml" if command == "segment" else f"{command}-options.yaml"
