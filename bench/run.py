"""Race colorseg against its peers, whole process against whole process, and print a Markdown table.

Give WORDS to run only the rows whose titles contain one of them.
"""

import functools
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import click

HERE = Path(__file__).parent.resolve()
WORK = HERE.parent / "out" / "bench"
PRESETS = sorted(path.stem for path in (HERE.parent / "configs").glob("*.yaml"))
PLAIN = "-k 4 --no-preview"
WARM_UP = {"jpeg": "jpeg-60", "large": "large-1", "bands": "bands-2000", "rgb": "rgb-2000"}
REPEAT_SECONDS = 6  # a command is repeated, up to ten times, until this much time has gone; the best run counts


class Job(NamedTuple):
    title: str
    inputs: str  # kind-size, as inputs.py makes them
    options: str = PLAIN
    peer: str = "faiss"
    clusters: int = 4  # for the peer
    peer_inputs: str = ""  # a slow peer gets fewer images, and its time is scaled up
    command: str = "segment"
    floor: str = "files"


JOBS = [
    Job("3,000 small JPEGs", "jpeg-3000"),
    Job("3,000 small JPEGs", "jpeg-3000", peer="OpenCV", peer_inputs="jpeg-600"),
    Job("3,000 small JPEGs", "jpeg-3000", peer="scikit-learn", peer_inputs="jpeg-600"),
    Job("3,000 small JPEGs", "jpeg-3000", peer="scikit-fuzzy", peer_inputs="jpeg-60"),
    Job("30,000 small JPEGs", "jpeg-30000", peer_inputs="jpeg-3000"),
    Job("3,000, default options", "jpeg-3000", ""),
    Job("3,000, 2 clusters", "jpeg-3000", "-k 2 --no-preview", clusters=2),
    Job("3,000, 8 clusters", "jpeg-3000", "-k 8 --no-preview", clusters=8),
    Job("3,000, 32 clusters", "jpeg-3000", "-k 32 --no-preview", clusters=32),
    *(
        Job(f"3,000, preset `{name}`", "jpeg-3000", f"-c {name} --no-preview")
        for name in PRESETS
        if name not in ("default", "regions")
    ),
    Job("3,000, smoothing", "jpeg-3000", f"{PLAIN} --set smoothing=2", "faiss + median"),
    Job("3,000, `fit`", "jpeg-3000", "-k 8", "faiss fit", 8, command="fit"),
    Job("3,000, `segment --model`", "jpeg-3000", "--model model.json --no-preview", "faiss search", 8),
    Job("3,000, Python interface", "jpeg-3000", peer="faiss on arrays", command="api"),
    Job("600 small PNGs", "png-600"),
    Job("600 small 16-bit TIFFs", "tiff-600"),
    Job("One small JPEG", "jpeg-1"),
    Job("40 JPEGs of 12 megapixels", "large-40"),
    Job("One JPEG of 12 megapixels", "large-1"),
    Job("One JPEG of 120 megapixels", "huge-1"),
    Job("Raster, 8,000² × 6 bands", "bands-8000", peer="faiss + rasterio", floor="raster files"),
    Job(
        "Raster, the same with `landcover`",
        "bands-8000",
        f"-c landcover {PLAIN}",
        "faiss + rasterio",
        floor="raster files",
    ),
    Job("Raster, 20,000² RGB, default options", "rgb-20000", "", "faiss + rasterio", floor="raster files"),
    Job("200 small JPEGs, `regions`", "jpeg-200", "-c regions --no-preview", "Felzenszwalb"),
    Job("40 of 12 megapixels, `regions`", "large-40", "-c regions --no-preview"),
    Job("300 label maps, `evaluate`", "labels-300", "--truth truth", "NumPy + SciPy", command="evaluate", floor=""),
]


class Timing(NamedTuple):
    seconds: float
    megabytes: float


def once(command, *, keep=False, **environment):
    """Time a command that writes to `result`. Memory is the peak of its largest process."""
    if not keep:
        shutil.rmtree("result", ignore_errors=True)
        os.sync()
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env={**os.environ, **environment})
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"failed: {' '.join(map(str, command))}")
    return Timing(time.perf_counter() - start, usage.ru_maxrss / 1024)


@functools.cache
def best(*command, keep=False):
    timings = [once(command, keep=keep)]
    while sum(timing.seconds for timing in timings) < REPEAT_SECONDS and len(timings) < 10:
        timings.append(once(command, keep=keep))
    return min(timings)


class Bench:
    def __init__(self, environment, bsds):
        self.colorseg, self.python, self.bsds = environment / "colorseg", environment / "python", bsds

    def inputs(self, name):
        if not Path(name).exists():
            subprocess.run([sys.executable, HERE / "inputs.py", ".", name, *filter(None, [self.bsds])], check=True)
        return name

    def command(self, name, inputs, options, output="result"):
        return self.colorseg, name, self.inputs(inputs), *options.split(), "-q", "-o", output

    def peer(self, name, inputs, clusters=4):
        return best(sys.executable, HERE / "peers.py", name, self.inputs(inputs), "result", str(clusters))

    def race(self, job):
        if "--model" in job.options:
            once(self.command("fit", "jpeg-600", "-k 8", "model.json"))
        if job.command == "segment":  # compile what it needs
            kind = job.inputs.split("-")[0]
            once(self.command("segment", WARM_UP.get(kind, job.inputs), job.options))
        if job.command == "api":
            ours = best(self.python, HERE / "api.py", self.inputs(job.inputs))
        else:
            ours = best(
                *self.command(
                    job.command, job.inputs, job.options, "result/model.json" if job.command == "fit" else "result"
                )
            )
        theirs = self.peer(job.peer, job.peer_inputs or job.inputs, job.clusters)
        scale = len(os.listdir(job.inputs)) / len(os.listdir(job.peer_inputs or job.inputs))
        floor = self.peer(job.floor, job.inputs).seconds if job.floor else None
        show(job.title, ours, job.peer + " †" * (scale > 1), theirs._replace(seconds=scale * theirs.seconds), floor)

    def sweep(self, title):
        options = "--truth truth --grid clusters=2..8 --grid estimator=simple-cut,hampel,geman-mcclure,asad,insha"
        ours = best(*self.command("sweep", "jpeg-300", options))
        runs = []
        for clusters in range(2, 9):
            runs.append(once(self.command("segment", "jpeg-300", f"-k {clusters} --no-preview")))
            runs.append(
                once([self.colorseg, "evaluate", "result", "--truth", "truth", "-q", "-o", "result"], keep=True)
            )
        show(
            title,
            ours,
            "`segment` + `evaluate` †",
            Timing(5 * sum(run.seconds for run in runs), max(run.megabytes for run in runs)),
        )

    def rerun(self, title):
        command = self.command("segment", "jpeg-20000", PLAIN)
        first = once(command)
        show(title, best(*command, keep=True), "the first run", first)

    def start_up(self, title):
        bare, command = best(self.python, HERE / "bare_numba.py"), self.command("segment", "jpeg-1", PLAIN)
        show(f"{title}: one small JPEG", best(*command), "bare Numba", bare)
        show(f"{title}: `--help`", best(self.colorseg, "--help"), "bare Numba", bare)
        show(f"{title}: first run, compiling", once(command, NUMBA_CACHE_DIR="result/cache"), "bare Numba", bare)


def show(title, ours, peer, theirs, floor=None):
    ratio = theirs.seconds / ours.seconds
    cells = [
        title,
        f"{ours.seconds:.2f}",
        f"{ours.megabytes:.0f}",
        peer,
        f"{theirs.seconds:.2f}",
        f"{theirs.megabytes:.0f}",
    ]
    print(
        "|",
        " | ".join([*cells, f"{ratio:.{2 if ratio < 1 else 1}f}×", f"{floor:.2f}" if floor else ""]),
        "|",
        flush=True,
    )


@click.command(help=__doc__)
@click.argument("words", nargs=-1)
@click.option(
    "--colorseg", required=True, type=click.Path(exists=True, path_type=Path), help="Its environment's bin folder."
)
@click.option("--bsds", type=click.Path(exists=True, resolve_path=True), help="Take the photos from BSDS500.")
def main(words, colorseg, bsds):
    bench, work = Bench(colorseg.absolute(), bsds), WORK / ("bsds" if bsds else "samples")
    work.mkdir(parents=True, exist_ok=True)
    os.chdir(work)
    rows = [
        *((f"{job.title} {job.peer}", lambda _, job=job: bench.race(job)) for job in JOBS),
        ("300 images, `sweep` of 35 settings", bench.sweep),
        ("Rerun over 20,000 finished images", bench.rerun),
        ("Start-up", bench.start_up),
    ]
    print("| Job | Seconds | MB | Peer | Seconds | MB | Speed-up | Files only |\n|---|--:|--:|---|--:|--:|--:|--:|")
    for title, run in rows:
        if not words or any(word in title for word in words):
            run(title)


if __name__ == "__main__":
    main()
