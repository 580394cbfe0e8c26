"""A real Dask scheduler and workers on loopback."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import distributed
import pytest
from helpers import COMMAND, contents, save, scene, wait_for

from colorseg_cli.batch import remote
from colorseg_cli.batch.jobs import Totals


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture
def cluster(tmp_path_factory):
    """Start a scheduler. Gives its address, and a function that adds workers and returns their processes."""
    address, home = free_address(), tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:

        def start(role, *options, prelude=""):
            code = f"import sys; {prelude or 'pass'}; from distributed.cli.dask_{role} import main; main()"
            process = stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-c", code, "--no-dashboard", *options], cwd=home, stderr=subprocess.DEVNULL
                )
            )
            stack.callback(process.kill)
            return process

        def add_workers(count, prelude=""):
            options = address, "--no-nanny", "--nthreads=1", "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"
            workers = [start("worker", *options, prelude=prelude) for _ in range(count)]
            with distributed.Client(address, timeout=60, set_as_default=False) as client:
                client.wait_for_workers(count, timeout=60)
            return workers

        start(
            "scheduler",
            f"--host={address}",
            "--dashboard-address=127.0.0.1:0",
            prelude="sys.modules['colorseg_cli'] = None",
        )
        yield address, add_workers


def test_every_command_gives_local_results_even_if_a_worker_dies(run, photos, cluster):
    address, add_workers = cluster
    workers = add_workers(2)
    for where, options in (("local", []), ("remote", ["--scheduler", address])):
        run("fit", "in", "--truth", "truth", "-o", f"{where}/model.json", *options)
        run("segment", "in", "--model", "local/model.json", "-o", f"{where}/labels", *options)
        run("evaluate", f"{where}/labels", "--truth", "truth", "-o", f"{where}/scores", *options)
        run("measure", f"{where}/labels", "--objects", 2, "--outlines", "-o", f"{where}/measures", *options)
        run("change", "local/labels", "local/labels", "--zones", "grid:2x2", "-o", f"{where}/change", *options)
        os.remove(f"{where}/scores/evaluate-options.yaml"), os.remove(f"{where}/measures/measure-options.yaml")
        run("sweep", "in", "--truth", "truth", "--grid", "clusters=2,3", "-o", f"{where}/sweep", *options)

    save("many/0.jpg", scene(noise=20, shape=(300, 400))[0])
    for index in range(1, 300):
        shutil.copy("many/0.jpg", f"many/{index}.jpg")
    run("segment", "many", "-o", "local/many")
    with subprocess.Popen([*COMMAND, "segment", "many", "-o", "remote/many", "--scheduler", address]) as process:
        wait_for(lambda: len(list(Path("remote/many/labels").glob("*.png"))) > 20)
        workers[0].kill()
        assert len(list(Path("remote/many/labels").glob("*.png"))) < 300
    assert process.returncode == 0
    assert contents("remote") == contents("local")


@pytest.mark.parametrize(
    ("prelude", "words"),
    [
        ("sys.modules['colorseg_cli'] = None", "does not have colorseg"),
        ("import colorseg_cli; colorseg_cli.__version__ = '0.0'", "has colorseg 0.0"),
        (
            "import os; real = os.path.exists; os.path.exists = lambda p: not str(p).endswith('.png') and real(p)",
            "cannot see",
        ),
    ],
)
def test_an_unfit_worker_is_named_before_any_work(run, photos, cluster, prelude, words):
    address, add_workers = cluster
    add_workers(1, prelude)
    assert words in run("segment", "in", "-o", "out", "--scheduler", address, code=2).stderr
    assert contents("out") == {}


def test_losing_the_last_worker_ends_the_run(run, cluster, monkeypatch):
    address, add_workers = cluster
    (worker,) = add_workers(1)
    for index in range(40):
        save(f"in/{index}.png", scene(index)[0])
    monkeypatch.setattr(remote, "WORKER_SECONDS", 0.5)
    monkeypatch.setattr(Totals, "count", lambda *_: worker.kill())
    assert "has had no worker" in run("segment", "in", "-o", "out", "--scheduler", address, code=1).stderr
    assert "unchanged" in run("segment", "in", "-o", "out").stderr


def test_an_unreachable_scheduler(run, photos, monkeypatch):
    monkeypatch.setattr(remote, "CONNECT_SECONDS", 0.3)
    assert "cannot reach" in run("segment", "in", "-o", "out", "--scheduler", free_address(), code=2).stderr


def test_the_missing_extra_is_named(run, photos, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, remote.__name__)
    assert "pip install '.[cluster]'" in run("segment", "in", "-o", "out", "--scheduler", free_address(), code=2).stderr
