"""colorseg as a real process: kills, locks, cron's environment and start-up."""

import errno
import fcntl
import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
import termios
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import COMMAND, ROOT, colorseg, column, contents, load, rows, save, scene, wait_for

from colorseg_cli.support import parallel
from colorseg_cli.support.parallel import available_cores, in_order

COUNT = 200


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    """A folder that takes long enough to interrupt, and what a clean run makes of it."""
    root = tmp_path_factory.mktemp("batch")
    save(root / "in/000.jpg", scene(noise=20, shape=(300, 400))[0])
    for index in range(1, COUNT):
        shutil.copy(root / "in/000.jpg", root / f"in/{index:03}.jpg")
    assert colorseg("segment", root / "in", "-o", root / "clean").returncode == 0
    return root / "in", contents(root / "clean")


def start_and_freeze(*arguments, journal, lines):
    """Start a run, and stop it with SIGSTOP once its journal has so many finished entries."""
    process = subprocess.Popen([*COMMAND, *map(str, arguments), "-j", "2"], stderr=subprocess.PIPE, text=True)
    wait_for(lambda: journal.exists() and journal.read_bytes().count(b'\t{"') >= lines)
    process.send_signal(signal.SIGSTOP)
    return process


@pytest.mark.parametrize(("number", "code"), [(signal.SIGKILL, -9), (signal.SIGTERM, 143), (signal.SIGINT, 130)])
def test_an_interrupted_run_is_picked_up(batch, tmp_path, number, code):
    inputs, clean = batch
    process = start_and_freeze("segment", inputs, "-o", tmp_path, journal=tmp_path / ".colorseg/segment.jsonl", lines=5)
    assert colorseg("segment", inputs, "-o", tmp_path).returncode == 3
    process.send_signal(number)
    process.send_signal(signal.SIGCONT)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == code
    left = {name: data for name, data in contents(tmp_path).items() if name.endswith(".png") and name[0] != "."}
    assert left.items() < clean.items()
    if number != signal.SIGKILL:
        assert column(tmp_path / "images.csv", "labels") == sorted(name for name in left if name.startswith("labels"))
    assert "unchanged" in colorseg("segment", inputs, "-o", tmp_path).stderr
    assert contents(tmp_path) == clean


def test_an_interrupted_sweep_resumes(batch, tmp_path):
    arguments = "sweep", *sorted(batch[0].iterdir())[:60], "--grid", "clusters=2..4", "-o"
    process = start_and_freeze(*arguments, tmp_path / "out", journal=tmp_path / "out/.colorseg/sweep.jsonl", lines=3)
    process.kill()
    process.communicate()
    assert "unchanged" in colorseg(*arguments, tmp_path / "out").stderr
    colorseg(*arguments, tmp_path / "clean/out")
    assert contents(tmp_path / "out") == contents(tmp_path / "clean/out")


@pytest.mark.parametrize("room", [1000, 50_000])
def test_writes_that_fail_midway_leave_no_half_file(batch, tmp_path, room):
    inputs, clean = batch
    result = colorseg(
        "segment", inputs, "-o", tmp_path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    assert (result.returncode, "File too large" in result.stderr, "Traceback" in result.stderr) == (1, True, False)
    assert all(clean[name] == data for name, data in contents(tmp_path).items() if not name.endswith(".csv"))
    assert colorseg("segment", inputs, "-o", tmp_path).returncode == 0
    assert contents(tmp_path) == clean


def test_a_full_disk_stops_the_run(run, photos, monkeypatch):
    from colorseg_cli.writing import outputs

    def full(*_, **__):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(outputs, "png_file", full)
        assert run("segment", "in", "-o", "out", code=1).stderr.count("No space left") == 1
    assert "3 done" in run("segment", "in", "-o", "out").stderr


def test_parallel_jobs_on_a_cold_read_only_install_in_a_bare_environment(run, photos, tmp_path):
    shutil.copytree(ROOT / "colorseg_cli", "site/colorseg_cli", ignore=shutil.ignore_patterns("__pycache__"))
    for package in list(Path("site").rglob("__init__.py")):
        (package.parent / "__pycache__").touch()  # a file in its place stops even root
    environment = {"PYTHONPATH": "site", "HOME": "/dev/null", "TMPDIR": str(tmp_path)}
    jobs = [
        subprocess.Popen(
            [*COMMAND, "segment", f"in/{name}.png", "-o", f"out/{name}.png"],
            env=environment,
            stderr=subprocess.PIPE,
            text=True,
        )
        for name in "abc"
    ]
    assert "compiling" in "".join(job.communicate()[1] for job in jobs)
    assert all((load(f"out/{name}.png") == load(f"truth/{name}.png")).all() for name in "abc")
    assert "compiling" not in colorseg("segment", "in", "-o", "out", env=environment).stderr
    assert list(tmp_path.glob("colorseg-cache-*/*/*.nbi"))


def imported_by(*arguments):
    return colorseg(*arguments, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr


def test_nothing_heavy_is_imported_without_need(run, photos):
    first = imported_by("segment", "in", "-o", "out")
    assert ("numba" in first, "regions" in first, "tifffile" in first, "tqdm" in first) == (True, False, False, False)
    run("fit", "in", "-o", "model.json")
    run("segment", "in", "--model", "model.json", "-o", "modeled")
    for arguments in (
        ["--help"],
        *([command, "in", "-o", "x", "-k", "0"] for command in ("segment", "fit", "sweep")),
        ["segment", "in", "-o", "out"],
        ["segment", "in", "--model", "model.json", "-o", "modeled"],
    ):
        assert "numpy" not in imported_by(*arguments), arguments


def test_a_terminal_gets_a_progress_bar(batch, tmp_path):
    terminal, other_end = pty.openpty()
    termios.tcsetwinsize(other_end, (24, 80))
    with subprocess.Popen([*COMMAND, "segment", batch[0], "-o", tmp_path], stderr=other_end):
        os.close(other_end)
        shown = b""
        with suppress(OSError):
            while more := os.read(terminal, 4096):
                shown += more
    assert f"/{COUNT}".encode() in shown


def test_shell_completion():
    words = {"_COLORSEG_COMPLETE": "bash_complete", "COMP_WORDS": "colorseg segment -c land", "COMP_CWORD": "3"}
    assert colorseg(env={**os.environ, **words}).stdout == "plain,landcover\n"


@pytest.mark.skipif(sys.platform != "linux", reason="needs CPU affinity")
def test_the_worker_count_respects_affinity():
    cores = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, [min(cores)])
        assert available_cores() == 1
    finally:
        os.sched_setaffinity(0, cores)


def test_only_a_bounded_number_of_results_is_held():
    submitted = []

    class Done(int):
        def result(self):
            return self

    for item in in_order(lambda item: submitted.append(item) or Done(item), range(100), 4):
        assert len(submitted) - item <= 4
    assert submitted == list(range(100))


@pytest.mark.parametrize(
    ("own", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/pods/mine", {"pods/cpu.max": "300000 100000", "pods/mine/cpu.max": "max 100000"}, 3),
        (
            "2:memory:/a\n1:cpu,cpuacct:/a",
            {"cpu,cpuacct/cpu.cfs_quota_us": "5000", "cpu,cpuacct/cpu.cfs_period_us": "10000"},
            1,
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "10000"}, 64),
    ],
)
def test_the_worker_count_respects_a_containers_quota(tmp_path, monkeypatch, own, files, cores):
    for name, text in {**files, "own": own}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(parallel, "GROUPS", str(tmp_path))
    monkeypatch.setattr(parallel, "OWN_GROUPS", str(tmp_path / "own"))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert available_cores() == cores


def test_a_file_system_without_locks(run, photos, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)
    assert "3 done" in run("segment", "in", "-o", "out").stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("options", [["--force"], ["-k", "2"]])
def test_a_stopped_redo_keeps_what_it_did_not_reach(batch, tmp_path, number, options):
    inputs, clean = batch
    shutil.copytree(inputs.parent / "clean", out := inputs.parent / tmp_path.name)
    journal = out / ".colorseg/segment.jsonl"
    process = start_and_freeze("segment", inputs, "-o", out, *options, journal=journal, lines=COUNT + 5)
    process.send_signal(number)
    process.send_signal(signal.SIGCONT)
    process.communicate()
    assert sorted(f"labels/{path.name}" for path in (out / "labels").iterdir()) == column(out / "images.csv", "labels")
    assert len(rows(out / "images.csv")) == COUNT
    assert rows(out / "images.csv")[-1]["status"] == ("ok" if options == ["--force"] else "stale")
    assert colorseg("segment", inputs, "-o", out).returncode == 0
    assert contents(out) == clean


def test_cached_kernels_load_without_the_compiler_and_need_none_of_its_runtime(run, photos):
    run("segment", "in", "-c", "regions", "-o", "warm")
    assert "numba.np.arraymath" not in imported_by("segment", "in", "-c", "regions", "-o", "out")
    cached = list(Path(os.environ.get("NUMBA_CACHE_DIR", ROOT / "colorseg_cli")).rglob("*.nbc"))
    assert cached
    assert [path.name for path in cached if b"NRT_" in path.read_bytes()] == []
