"""Segment arrays through the Python interface, on a thread for each core: api.py FOLDER"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import simplejpeg

import colorseg_cli as colorseg


def segment(path):
    return colorseg.segment(simplejpeg.decode_jpeg(path.read_bytes()), clusters=4).labels.shape


with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
    list(pool.map(segment, sorted(Path(sys.argv[1]).iterdir())))
