"""Each class's share of each parcel, with a process for each core: peer_zones.py LIBRARY MAP PARCELS OUTPUT

rasterstats counts only the pixels' centers.
"""

import csv
import json
import multiprocessing
import os
import sys
from pathlib import Path


def exactextract(path, features):
    import rasterio
    from exactextract import exact_extract

    with rasterio.open(path) as labels:
        found = exact_extract(labels, features, ["count", "unique", "frac"], strategy="raster-sequential")
    stats = (feature["properties"] for feature in found)
    return [dict(zip(each["unique"].tolist(), (each["frac"] * each["count"]).tolist(), strict=True)) for each in stats]


def rasterstats(path, features):
    from rasterstats import zonal_stats

    return zonal_stats(features, path, categorical=True)


def main(library, path, parcels, output):
    features, cores = json.loads(Path(parcels).read_text())["features"], len(os.sched_getaffinity(0))
    step = -(-len(features) // cores)
    jobs = [(path, features[start : start + step]) for start in range(0, len(features), step)]
    with multiprocessing.Pool(cores) as pool:
        parts = pool.starmap({"exactextract": exactextract, "rasterstats": rasterstats}[library], jobs)
    Path(output).mkdir()
    with open(Path(output, "areas.csv"), "w", newline="") as file:
        zones = enumerate((zone for part in parts for zone in part), 1)
        csv.writer(file).writerows((number, *each) for number, zone in zones for each in sorted(zone.items()))


if __name__ == "__main__":
    main(*sys.argv[1:])
