"""From-to areas and a map of the change, with rasterio and NumPy: peer_change.py BEFORE AFTER OUT [PARCELS]

With - for the parcels, it only reads and writes the maps.
"""

import csv
import json
import sys
from pathlib import Path

import numpy as np
import rasterio
from rasterio.features import geometry_mask, geometry_window

CLASSES, ROWS = 6, 256


def main(before_path, after_path, out, parcels=None):
    Path(out).mkdir(exist_ok=True)
    counts = {"": np.zeros(CLASSES**2, np.int64)}
    with rasterio.open(before_path) as before, rasterio.open(after_path) as after:
        profile = {**before.profile, "zlevel": 1, "num_threads": "all_cpus"}
        with rasterio.open(f"{out}/change.tif", "w", **profile) as target:
            for top in range(0, before.height, ROWS):
                window = (top, min(top + ROWS, before.height)), (0, before.width)
                old, new = before.read(1, window=window), after.read(1, window=window)
                kinds = (old * CLASSES + new) * ((old > 0) & (new > 0))
                target.write(kinds, 1, window=window)
                if not parcels:
                    counts[""] += np.bincount(kinds.ravel(), minlength=CLASSES**2)
    if parcels == "-":
        return
    with rasterio.open(f"{out}/change.tif") as change:
        for name, feature in enumerate(json.loads(Path(parcels).read_text())["features"] if parcels else ()):
            kinds = change.read(1, window=(window := geometry_window(change, [feature])))
            inside = geometry_mask([feature["geometry"]], kinds.shape, change.window_transform(window), invert=True)
            counts[name] = np.bincount(kinds[inside], minlength=CLASSES**2)
        hectares = abs(change.transform.determinant) / 1e4
    with open(f"{out}/changes.csv", "w", newline="") as file:
        csv.writer(file).writerows(
            (zone, *divmod(kind, CLASSES), pixels, pixels * hectares)
            for zone, row in counts.items()
            for kind, pixels in enumerate(row.tolist())
            if kind and pixels
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
