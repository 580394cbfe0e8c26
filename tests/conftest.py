import functools
import hashlib
import os
import zlib
from contextlib import ExitStack
from pathlib import Path

import pytest
from helpers import invoke, save, scene
from hypothesis import HealthCheck, settings
from safetensors.numpy import save_file
from threadpoolctl import threadpool_limits
from transformer import random_tensors

from colorseg_cli.errors import UsageError
from colorseg_cli.labelers.pretrained import weights

threadpool_limits(1, "blas")  # as in the command
settings.register_profile(
    "quick", max_examples=30, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

SHARED = Path(os.environ.get("COLORSEG_SHARED", Path(__file__).parents[2] / "shared"))


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Call colorseg in this process, in an empty folder, and check its exit code."""
    monkeypatch.chdir(tmp_path)
    return invoke


@pytest.fixture
def photos(run):
    """Three scenes in `in`, with their ground truth in `truth`."""
    for seed, name in enumerate("abc"):
        image, parts = scene(seed, noise=4)
        save(f"in/{name}.png", image)
        save(f"truth/{name}.png", parts)


@pytest.fixture(scope="session")
def data():
    """The research data sets, which are not part of the project."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the data sets; see docs/architecture.md")
    return SHARED / "data"


@pytest.fixture(scope="session")
def tiny_weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / weights.FILE
    save_file(random_tensors(), path)
    return path


@pytest.fixture
def tiny_backbone(tiny_weights, monkeypatch):
    """Let small random weights pass for DINOv2's, in this process and its forks."""
    content = tiny_weights.read_bytes()
    monkeypatch.setenv(weights.FOLDER_VARIABLE, str(tiny_weights.parent))
    monkeypatch.setattr(weights, "SHA256", hashlib.sha256(content).hexdigest())
    monkeypatch.setattr(weights, "CRC32", zlib.crc32(content))


@pytest.fixture
def real_backbone():
    """The file with DINOv2's weights, which tests never download."""
    try:
        return weights.find_weights()
    except UsageError:
        pytest.skip("needs DINOv2's weights; run make weights")


@pytest.fixture(scope="session")
def browsers(tmp_path_factory):
    """Start each browser once, when a test first asks for it."""
    from browser import browsing

    with ExitStack() as stack:
        yield functools.cache(lambda name: stack.enter_context(browsing(name, tmp_path_factory.mktemp(name))))


@pytest.fixture
def chromium(browsers):
    with browsers("chromium").without_problems() as page:
        page.emulate()
        yield page


@pytest.fixture(params=["chromium", "firefox"])
def browser(browsers, request):
    with browsers(request.param).without_problems() as page:
        yield page
