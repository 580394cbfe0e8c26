"""Changes between two label maps, against NumPy."""

from collections import Counter

import numpy as np
import pytest
from gis import PLACE, write_scene
from helpers import PALETTE, scene
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from rasterio.transform import Affine

import colorseg_cli as colorseg
from colorseg_cli.reading import raster

PARTS = scene()[1]


def counted(table, *keys):
    rows = zip(zip(*(table[key] for key in keys), strict=True), table["pixels"].tolist(), strict=True)
    return {key: pixels for key, pixels in rows if pixels}


@given(st.integers(0, 1000), st.sampled_from([(0, 1), (3, 70_000, -2), range(20)]), st.sampled_from([40, 10_000]))
def test_the_table_and_the_map_agree_with_numpy(monkeypatch, seed, values, block):
    monkeypatch.setattr(raster, "BLOCK_PIXELS", block)
    random = np.random.default_rng(seed)
    before, after = (np.ma.array(random.choice(values, (30, 20)), mask=random.random((30, 20)) < 0.2) for _ in "ba")
    zones, both = random.integers(0, 4, before.shape), ~(before.mask | after.mask)
    kinds = [(str(old), str(new)) for old, new in zip(before[both], after[both], strict=True)]

    whole = colorseg.change(before, after, pixel_size="2m")
    assert counted(whole.table, "from", "to") == Counter(kinds)
    assert whole.table["hectares"] == pytest.approx(whole.table["pixels"] * 4e-4)
    assert whole.table["observed"] == pytest.approx(both.mean())
    assert ((whole.labels > 0) == both).all()
    names = [f"{old} unchanged" if old == new else f"{old} to {new}" for old, new in kinds]
    assert [whole.names[label - 1] for label in whole.labels[both]] == names

    table = colorseg.change(before, after, zones=zones).table
    expected = Counter((str(zone), *kind) for zone, kind in zip(zones[both], kinds, strict=True) if zone)
    assert counted(table, "zone", "from", "to") == expected
    assert table["observed"] == pytest.approx([both[zones == int(zone)].mean() for zone in table["zone"]])


def test_a_zone_without_data_has_no_area_and_one_without_change_has_0():
    after = np.ma.array([[1, 1, 1, 2]], mask=[[1, 0, 0, 0]])
    table = colorseg.change(np.ones((1, 4), int), after, zones=np.array([[1, 2, 3, 3]])).table
    lost = (table["from"] == "1") & (table["to"] == "2")
    assert table["area"][lost] == pytest.approx([np.nan, 0, 1], nan_ok=True)


def test_grids_are_aligned_by_their_georeference(tmp_path):
    before = write_scene(tmp_path / "a.tif", PARTS)
    finer = PARTS[4:, 10:].repeat(2, axis=0).repeat(2, axis=1)
    after = write_scene(tmp_path / "b.tif", finer, transform=PLACE * Affine.translation(10, 4) * Affine.scale(0.5))
    table = colorseg.change(before, after).table
    assert counted(table, "from", "to") == {(str(v), str(v)): n for v, n in Counter(PARTS[4:, 10:].flat).items()}
    assert table["hectares"].sum() == pytest.approx(0.06 * 60 * 86, rel=0.002)


def test_classes_are_matched_by_name():
    image = PALETTE[PARTS - 1]
    one = colorseg.fit([image], truths=[PARTS], names=["water", "soil", "forest"], clusters=3, smoothing=0)
    other = colorseg.fit([image], truths=[4 - PARTS], names=["Forest", "Soil", "Water"], clusters=3, smoothing=0)
    before, after = (colorseg.segment(image, model=model) for model in (one, other))
    assert set(counted(colorseg.change(before, after).table, "from", "to")) == {(name, name) for name in before.names}
    with pytest.raises(colorseg.InputError, match="share no class"):
        colorseg.change(before, PARTS)
    with pytest.raises(colorseg.UsageError, match="clustered alone"):
        colorseg.change(before, colorseg.segment(image))


def test_a_map_that_lost_its_georeference_lies_on_the_others_grid(tmp_path):
    found = colorseg.change(PARTS, write_scene(tmp_path / "b.tif", PARTS))
    assert found.table["hectares"].sum() == pytest.approx(0.06 * PARTS.size)
    assert "only one map has a georeference" in found.notes[0]


def test_palettes_in_another_order_are_not_taken_for_change(tmp_path):
    for name, order in (("a", [0, 1, 2]), ("b", [2, 0, 1])):
        picture = Image.fromarray(np.argsort(order).astype(np.uint8)[PARTS - 1])
        picture.putpalette(PALETTE[order].tobytes())
        picture.save(tmp_path / f"{name}.png"), picture.convert("RGB").save(tmp_path / f"{name}-rgb.png")
    with pytest.raises(colorseg.InputError, match="save both as RGB"):
        colorseg.change(tmp_path / "a.png", tmp_path / "b.png")
    table = colorseg.change(tmp_path / "a-rgb.png", tmp_path / "b-rgb.png").table
    assert table["pixels"][table["from"] == table["to"]].sum() == PARTS.size


def test_a_map_of_numbered_objects_is_refused():
    with pytest.raises(colorseg.InputError, match="no map of classes"):
        colorseg.change(np.arange(PARTS.size).reshape(PARTS.shape), PARTS)


@pytest.mark.parametrize("values", [(1, 2, 3), (10, 95, 200), range(1, 21)])
def test_a_rare_class_gets_the_labels_that_it_would_if_it_were_common(values):
    common = np.resize(values, (9, len(values)))
    rare = np.full(common.shape, values[0])
    rare[1] = values
    results = [colorseg.change(labels, labels[:, ::-1]) for labels in (common, rare)]
    assert results[1].labels[1].all()
    assert len({tuple(each.names[label - 1] for label in each.labels[1]) for each in results}) == 1
