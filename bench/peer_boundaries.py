"""The boundary F-measure by pyEdgeEval, with a process for each core: peer_boundaries.py LABELS TRUTH OUTPUT

TRUTH holds BSDS500's .mat files. It computes none of the other scores that `colorseg evaluate --boundaries` does.
"""

import multiprocessing
import os
import sys
from pathlib import Path


def count(path, truth):
    import cv2
    import numpy as np
    from pyEdgeEval.common.binary_label.evaluate_boundaries import evaluate_boundaries_threshold_multiple_gts
    from scipy import io

    labels = np.pad(cv2.imread(str(path), cv2.IMREAD_UNCHANGED), ((0, 1), (0, 1)), "edge")
    own = labels[:-1, :-1]
    on = (own != labels[1:, :-1]) | (own != labels[:-1, 1:]) | (own != labels[1:, 1:])
    truths = [cell["Boundaries"][0, 0] for cell in io.loadmat(truth / f"{path.stem}.mat")["groundTruth"][0]]
    return np.ravel(evaluate_boundaries_threshold_multiple_gts(np.array([0.5]), on, truths)).tolist()


def main(labels, truth, output):
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool:
        counts = pool.starmap(count, [(path, truth) for path in sorted(labels.glob("*.png"))], chunksize=1)
    recalled, true, correct, drawn = map(sum, zip(*counts, strict=True))
    recall, precision = recalled / true, correct / drawn
    output.mkdir()
    (output / "summary.csv").write_text(
        f"recall,precision,f\n{recall},{precision},{2 * recall * precision / (recall + precision)}\n"
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
