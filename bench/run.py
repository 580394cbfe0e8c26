"""Race colorseg against its peers, whole process against whole process, and print a Markdown table.

Give WORDS to run only the rows whose titles contain one of them.
"""

import functools
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import painting
from races import RACES

HERE = Path(__file__).parent.resolve()
WORK = HERE.parent / "out" / "bench"
REPEAT_SECONDS = 3  # a command is repeated, up to ten times, until this much time has gone; the best run counts
LONG_SECONDS = 25
HEADLINES = ("3,000 small JPEGs faiss", "JPEGs of 12 megapixels", "`regions`", "4,000² × 6 bands, `landcover`")
# Holds colorseg and its peers to what a processor without AVX-512 can do. Numba's CPU name alone would not.
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "OPENCV_CPU_DISABLE": "AVX512-SKX,AVX512-CLX",
    "FAISS_SIMD_LEVEL": "AVX2",
}


class Timing(NamedTuple):
    seconds: float
    megabytes: float


def once(command, *, keep=False, **environment):
    """Time a command that writes to `result`. Memory is the peak of its largest process."""
    if not keep:
        for folder in ("result", *Path().glob("*/review_files")):
            shutil.rmtree(folder, ignore_errors=True)
        os.sync()
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env={**os.environ, **environment})
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"failed: {' '.join(map(str, command))}")
    return Timing(time.perf_counter() - start, usage.ru_maxrss / 1024)


@functools.cache
def best(*command, keep=False):
    """colorseg runs twice unless the job is long, since its first run may compile."""
    timings = [once(command, keep=keep)]
    if command[0] != sys.executable and timings[0].seconds < LONG_SECONDS:
        timings.append(once(command, keep=keep))
    while sum(timing.seconds for timing in timings) < REPEAT_SECONDS and len(timings) < 10:
        timings.append(once(command, keep=keep))
    return min(timings)


class Bench:
    def __init__(self, environment):
        self.programs = {"colorseg": [environment / "colorseg"], "api.py": [environment / "python", HERE / "api.py"]}
        self.python = environment / "python"

    def command(self, line):
        """Split a command line, and make the inputs that it names in braces."""
        for name in re.findall(r"{([\w-]+)}", line):
            if not Path(name).exists():
                subprocess.run([sys.executable, HERE / "inputs.py", ".", name], check=True)
        program, *arguments = shlex.split(re.sub("[{}]", "", line))
        return *self.programs.get(program, [sys.executable, HERE / program]), *arguments

    def race(self, race):
        for line in race.before:
            once(self.command(line))
        ours = best(*self.command(race.ours))
        theirs = best(*self.command(race.theirs)) if race.theirs else None
        if race.scale > 1:
            theirs = theirs._replace(seconds=race.scale * theirs.seconds)
        floor = best(*self.command(race.floor)).seconds if race.floor else None
        show(race.title, ours, race.peer + " †" * (race.scale > 1), theirs, floor)

    def sweep(self, title):
        grid = "--grid clusters=2..8 --grid estimator=simple-cut,hampel,geman-mcclure,asad,insha"
        ours = best(*self.command(f"colorseg sweep {{jpeg-300}} --truth truth {grid} -q -o result"))
        runs = []
        for clusters in range(2, 9):
            runs.append(once(self.command(f"colorseg segment jpeg-300 -k {clusters} --no-preview -q -o result")))
            runs.append(once(self.command("colorseg evaluate result --truth truth -q -o result"), keep=True))
        apart = Timing(5 * sum(run.seconds for run in runs), max(run.megabytes for run in runs))
        show(title, ours, "`segment` + `evaluate` †", apart)

    def rerun(self, title):
        command = self.command("colorseg segment {jpeg-20000} -k 4 --no-preview -q -o result")
        first = once(command)
        show(title, best(*command, keep=True), "the first run", first)

    def scroll(self, title):
        once(self.command("colorseg segment {jpeg-20000} -k 4 --no-preview -q -o result"))
        once(self.command("colorseg review result -q"), keep=True)
        seconds = subprocess.check_output([self.python, HERE / "scroll.py", "result/review.html"])
        print(f"| {title} | {float(seconds):.2f} | | | | | | |", flush=True)

    def stroke(self, title):
        """Images are read in another process, since this one's memory counts into that of each that it starts."""
        *command, masks = self.command("colorseg paint {leaves-10} {leafmasks-10}")
        with ProcessPoolExecutor(1) as pool:
            strokes = pool.submit(painting.strokes_on, command[-1], masks).result()
            ours = min(Timing(*painting.latency(command, strokes)) for _ in range(2))
            theirs = Timing(*pool.submit(painting.forest_latency, command[-1], strokes).result())
        show(title, ours, "random forest", theirs)

    def first_image(self, title):
        for what, inputs in (("10 photos", "leaves-10"), ("10,000 photos", "jpeg-10000"), ("20,000² RGB", "rgb-20000")):
            command = self.command(f"colorseg paint {{{inputs}}}")
            show(f"{title}: {what}", min(Timing(*painting.opening(command)) for _ in range(2)), "", None)

    def start_up(self, title):
        bare = best(self.python, HERE / "bare_numba.py")
        command = self.command("colorseg segment {jpeg-1} -k 4 --no-preview -q -o result")
        show(f"{title}: one small JPEG", best(*command), "bare Numba", bare)
        show(f"{title}: `--help`", best(*self.command("colorseg --help")), "bare Numba", bare)
        show(f"{title}: first run, compiling", once(command, NUMBA_CACHE_DIR="result/cache"), "bare Numba", bare)


def show(title, ours, peer, theirs, floor=None):
    ratio = theirs.seconds / ours.seconds if theirs else 0
    cells = [title, f"{ours.seconds:.2f}", f"{ours.megabytes:.0f}", peer]
    cells += (
        [f"{theirs.seconds:.2f}", f"{theirs.megabytes:.0f}", f"{ratio:.{2 if ratio < 1 else 1}f}×"]
        if theirs
        else [""] * 3
    )
    print("|", " | ".join([*cells, f"{floor:.2f}" if floor else ""]), "|", flush=True)


def instruction_set():
    found = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    return "AVX-512" if "X86_V4" in found else "AVX2" if "X86_V3" in found else platform.machine()


@click.command(help=__doc__)
@click.argument("words", nargs=-1)
@click.option(
    "--colorseg", required=True, type=click.Path(exists=True, path_type=Path), help="Its environment's bin folder."
)
@click.option("--avx2", is_flag=True, help="Use no AVX-512. Without WORDS, run only the headline rows.")
def main(words, colorseg, avx2):
    if avx2:
        os.environ.update(AVX2)
        words = words or HEADLINES
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed program has its bytecode, as the peers do
    os.environ["PYTHONWARNINGS"] = "ignore"  # of the peers, whose iterations are capped as ours are
    bench, work = Bench(colorseg.absolute()), WORK / ("bsds" if os.environ.get("BSDS") else "samples")
    work.mkdir(parents=True, exist_ok=True)
    os.chdir(work)
    rows = [
        *((f"{race.title} {race.peer}", lambda _, race=race: bench.race(race)) for race in RACES),
        ("300 images, `sweep` of 35 settings", bench.sweep),
        ("Rerun over 20,000 finished images", bench.rerun),
        ("Filling the cards after a scroll through 20,000, `review`", bench.scroll),
        ("`paint`, from a stroke to its overlay, 10 photos of 2 megapixels", bench.stroke),
        ("`paint`, until the first image shows", bench.first_image),
        ("Start-up", bench.start_up),
    ]
    print(f"Instruction set: {'AVX2' if avx2 else instruction_set()}\n")
    print("| Job | Seconds | MB | Peer | Seconds | MB | Speed-up | Files only |\n|---|--:|--:|---|--:|--:|--:|--:|")
    failures = []
    for title, run in rows:
        if not words or any(word in title for word in words):
            try:
                run(title)
            except (click.ClickException, subprocess.CalledProcessError) as error:  # the other rows still count
                failures.append(str(error))
    if failures:
        raise click.ClickException("\n".join(failures))


if __name__ == "__main__":
    main()
