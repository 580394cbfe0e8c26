import shutil
import sys

import huggingface_hub.constants
import pytest

from colorseg_cli.errors import UsageError
from colorseg_cli.labelers.pretrained import weights
from colorseg_cli.labelers.pretrained.weights import FILE, FOLDER_VARIABLE, REVISION, find_weights


@pytest.fixture
def downloads(tiny_backbone, tiny_weights, tmp_path, monkeypatch):
    """An empty cache, and a stand-in for the Hub that fills it. Returns what was asked of that."""
    asked = []

    def download(name, file, *, revision):
        asked.append((name, file, revision))
        folder = tmp_path / f"models--{name.replace('/', '--')}" / "snapshots" / revision
        folder.mkdir(parents=True)
        return shutil.copy(tiny_weights, folder / file)

    monkeypatch.delenv(FOLDER_VARIABLE)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return asked


def test_the_pinned_revision_is_downloaded_only_when_asked_for_and_only_once(downloads):
    with pytest.raises(UsageError, match=f"not on this machine; run 'hf download .* {REVISION}'"):
        find_weights()
    assert not downloads
    assert find_weights(download=True) == find_weights(download=True) == find_weights()
    assert downloads == [("facebook/dinov2-small", FILE, REVISION)]


@pytest.mark.parametrize("download", [False, True])
def test_a_named_folder_is_the_only_place_to_look(downloads, tiny_weights, tmp_path, monkeypatch, download):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(UsageError, match=f"from {FOLDER_VARIABLE}: No such file.*--local-dir {tmp_path}"):
        find_weights(download=download)
    shutil.copy(tiny_weights, tmp_path)
    for named in tmp_path, tmp_path / FILE:
        monkeypatch.setenv(FOLDER_VARIABLE, str(named))
        assert find_weights(download=download) == tmp_path / FILE
    assert not downloads


@pytest.mark.parametrize("download", [False, True])
@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: data[:-1] + bytes([data[-1] ^ 1])])
def test_damage_is_found(downloads, download, damage):
    path = find_weights(download=True)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(UsageError, match=r"is damaged.*--force-download'"):
        find_weights(download=download)


def test_without_a_network_the_error_names_the_other_way(downloads, monkeypatch):
    def fail(*_, **__):
        raise OSError("An error happened\nat length") from ConnectionError("no route")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fail)
    with pytest.raises(UsageError, match=rf"cannot download .* \(no route\).*set {FOLDER_VARIABLE}"):
        find_weights(download=True)


@pytest.mark.parametrize("module", ["huggingface_hub", "safetensors"])
def test_without_the_extra_the_error_names_it(downloads, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(UsageError, match=r"pip install '\.\[pretrained\]'"):
        find_weights(download=True)


def test_both_checksums_are_those_of_the_real_weights(real_backbone):
    assert weights._sha256(real_backbone) == weights.SHA256
