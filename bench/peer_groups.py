"""Means, errors and plots of groups, with pandas and Matplotlib: peer_groups.py MEASURED SHEET OUT"""

import sys
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure


def main(measured, sheet, out):
    Path(out).mkdir(exist_ok=True)
    areas = pd.read_csv(f"{measured}/areas.csv").pivot(index="image", columns="class", values="area")
    measures = pd.read_csv(f"{measured}/ratios.csv", index_col="image")[["severity"]].join(areas)
    samples = measures.join(pd.read_csv(sheet, index_col="image"))
    samples.to_csv(f"{out}/samples.csv")
    groups = samples.groupby(["treatment", "day"]).agg(["count", "mean", "std", "sem", "median"])
    groups.to_csv(f"{out}/groups.csv")
    for measure in measures:
        axes = Figure().subplots()
        for treatment, part in samples.groupby("treatment"):
            means = groups[measure].loc[treatment]
            axes.plot(part["day"], part[measure], ".")
            axes.errorbar(means.index, means["mean"], means["sem"])
        axes.figure.savefig(f"{out}/{measure}.svg")


if __name__ == "__main__":
    main(*sys.argv[1:])
