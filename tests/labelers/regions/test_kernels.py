"""The kernels of the regions stage against plain twins."""

import collections

import numpy as np
import pytest
import twins
from helpers import ROOT, load
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, spatial

import colorseg_cli as colorseg
from colorseg_cli.labelers.regions import appearance, cues, graph, merging, resampling

PHOTO = load(ROOT / "sample_images/photos/chelsea.jpg")


@pytest.fixture(scope="module")
def look():
    return appearance.describe(PHOTO[90:131, 140:191].copy(), None, colorseg.Settings())


@pytest.fixture(scope="module")
def small(look):
    return graph.build_graph(*graph.superpixels(look.gradient, look.lab, None, 25), look)


def perimeter(mask):
    return sum(np.diff(np.pad(mask, 1), axis=axis).sum() for axis in (0, 1))


@pytest.mark.parametrize("shape", [(1, 1), (2, 9), (30, 70), (9, 7, 5)])
def test_filters(shape):
    image = np.random.default_rng(0).random(shape, np.float32)
    assert_allclose(
        appearance.blur(image, 1.3),
        ndimage.gaussian_filter(image, 1.3, mode="nearest", radius=4, axes=(0, 1)),
        atol=1e-5,
    )
    plane = image.reshape(shape[0], -1)
    for axis, slope in zip((1, 0), appearance.derivatives(plane), strict=True):
        assert_allclose(slope, ndimage.correlate1d(plane, [-0.5, 0, 0.5], axis, mode="nearest"), atol=1e-6)


def test_gradient_and_texture_responses(look):
    lab, sigmas, squares = look.lab, (appearance.LIGHTNESS_BLUR, appearance.CHROMA_BLUR, appearance.CHROMA_BLUR), 0
    blurred = list(map(appearance.blur, lab, sigmas))
    for plane, sigma in zip(blurred, sigmas, strict=True):
        x, y = appearance.derivatives(plane)
        xx, yy = (ndimage.correlate1d(plane, [1, -2, 1], axis, mode="nearest") for axis in (1, 0))
        squares += (
            x**2 + y**2 + (appearance.SADDLE_REACH * sigma) ** 2 * (appearance.derivatives(x)[1] ** 2 - xx * yy).clip(0)
        )
    assert_allclose(look.gradient, np.sqrt(squares), atol=2e-3)

    (x, y), soft = appearance.derivatives(lab[0]), appearance.derivatives(blurred[0])
    responses = np.pad(
        np.abs([x, y, (x + y) / 2**0.5, (x - y) / 2**0.5, *soft, lab[0] - blurred[0]]), ((0, 0), (0, 1), (0, 1)), "edge"
    )
    halves = responses.reshape(7, 21, 2, 26, 2).mean(axis=(2, 4))
    logs = np.log([appearance.blur(plane, appearance.TEXTURE_BLUR) + appearance.TEXTURE_FLOOR for plane in halves])
    expected = appearance.TEXTURE_GAIN * (logs - appearance.TEXTURE_CONTRAST * logs.mean(axis=0))
    assert_allclose(appearance._texture(lab[0], blurred[0]), expected, atol=1e-3)


def test_superpixels_are_basins_joined_up_to_a_size(look, small):
    ids = small.ids
    basins = graph.superpixels(look.gradient, look.lab, None, 1)[0]
    assert_array_equal(basins, np.unique(twins.basins(look.gradient), return_inverse=True)[1].reshape(ids.shape) + 1)
    assert len(np.unique(basins * 1000 + ids)) == basins.max()
    assert len(list(twins.patches(ids))) == ids.max()
    assert np.bincount(ids.ravel())[1:].min() >= 25


def test_flat_patches():
    colors = np.random.default_rng(0).integers(0, 3, (12, 15))
    ids, count = graph.flat_patches(np.eye(3, dtype=np.uint8)[colors], colors > 0)
    assert sorted(tuple(np.flatnonzero(patch)) for patch in twins.patches(colors)) == [
        tuple(np.flatnonzero(ids == number)) for number in range(1, count + 1)
    ]


def test_the_nodes(look, small):
    ids, nodes, _ = small
    y, x = np.indices(ids.shape) + 0.5
    found = np.vstack([nodes.lab, nodes.lab_squared, nodes.gradient, nodes.centers])
    for node in range(1, ids.max() + 1):
        mask = ids == node
        means = [
            plane[mask].mean()
            for plane in (*look.lab, look.lab[0] ** 2, (look.lab[1:] ** 2).sum(axis=0), look.gradient, x, y)
        ]
        assert_allclose(found[:, node], means, rtol=1e-4, atol=1e-4)
        assert (nodes.areas[node], nodes.perimeters[node]) == (mask.sum(), perimeter(mask))
        assert list(nodes.frame[:, node]) == [mask[0].sum(), mask[-1].sum(), mask[:, [0, -1]].sum()]


def test_the_edges(look, small):
    ids, _, edges = small
    pairs = [((y, x), q) for y, x in np.ndindex(41, 51) for q in ((y + 1, x), (y, x + 1)) if q[0] < 41 and q[1] < 51]
    pairs = [(p, q) if ids[p] < ids[q] else (q, p) for p, q in pairs if ids[p] != ids[q]]
    assert edges.lengths.sum() == len(pairs)
    for edge, (a, b) in enumerate(edges.ends.T):
        p, q = np.array([(p, q) for p, q in pairs if (ids[p], ids[q]) == (a, b)]).transpose(1, 2, 0)
        slopes, changes = np.maximum(look.gradient[*p], look.gradient[*q]), look.lab[:, *q] - look.lab[:, *p]
        expected = (p + q + 1)[::-1] / 2, (q - p)[::-1], slopes, slopes**2, np.abs(changes[0]), changes
        assert edges.lengths[edge] == len(slopes)
        for found, values in zip(
            (edges.centers, edges.normals * edges.straightness, *edges[5:]), expected, strict=True
        ):
            assert_allclose(found[..., edge], values.mean(axis=-1), rtol=1e-4, atol=1e-4)


def test_histograms_and_means_on_grids(look, small):
    counts = np.eye(look.texton_count)[look.textons.repeat(2, axis=0).repeat(2, axis=1)[:41, :51]]
    by_node, grid = appearance.histograms(small.ids, small.ids.max(), look.textons, look.texton_count, 1)
    assert_array_equal(by_node, [counts[small.ids == node].sum(axis=0) for node in range(small.ids.max() + 1)])
    padded = np.pad(counts, ((0, 7), (0, 13), (0, 0)))
    assert_array_equal(grid.cells, padded.reshape(12, 4, 16, 4, -1).sum(axis=(1, 3)))
    assert_array_equal(grid.halved().cells, padded.reshape(6, 8, 8, 8, -1).sum(axis=(1, 3)))
    padded = np.pad(look.lab, ((0, 0), (0, 3), (0, 1)), "edge").transpose(1, 2, 0)
    assert_allclose(appearance.means(*look.lab).cells, padded.reshape(11, 4, 13, 4, 3).mean(axis=(1, 3)), atol=1e-4)


def test_scattering_sums_values_where_they_lie():
    places, values = np.float32([[1, 3.5, 9], [6, 4, 2]]), np.float32([[1, 2, 4], [8, 16, 32]])
    cells = appearance.scattered((7, 10), places, list(values)).cells
    assert (cells[1, 0].tolist(), cells[0, 2].tolist(), cells.sum()) == ([3, 24], [4, 32], 63)


def test_values_and_contrasts_between_cells():
    random = np.random.default_rng(0)
    grid, places = (
        appearance.CellGrid(random.random((5, 7, 6), np.float32), 8),
        70 * random.random((2, 2, 50), np.float32) - 9,
    )
    here, there = (
        np.array([ndimage.map_coordinates(plane, side / 8 - 0.5, order=1, mode="nearest") for plane in grid.cells.T])
        for side in places
    )
    assert_allclose(grid.at(places[0]), here, atol=1e-5)
    alike = np.sqrt(here / here.sum(axis=0) * there / there.sum(axis=0)).sum(axis=0)
    assert_allclose(grid.contrast(*places) ** 2, 1 - alike, atol=1e-5)


class PlainMerging:
    """Prices a pair of regions from their pixels and edges alone. `owners` gives each superpixel's region."""

    def __init__(self, look, small):
        self.look, self.graph, self.cues = look, small, cues.gather_cues(small, look)
        self.odds = cues.boundary_odds(small, self.cues, cues.trained_networks())
        self.owners = np.arange(small.ids.max() + 1)

    def touching(self):
        """List the neighbors, but for thick ones that touch at a point."""
        lengths, labels = collections.Counter(), self.owners[self.graph.ids]
        for pair, length in zip(self.owners[self.graph.edges.ends.T], self.graph.edges.lengths, strict=True):
            lengths[min(pair), max(pair)] += length

        def thick(region):
            return np.sum(labels == region) >= 2 * perimeter(labels == region)

        return [(a, b) for (a, b), length in lengths.items() if a != b and (length > 2 or not (thick(a) and thick(b)))]

    def side(self, region, other):
        ids, nodes, edges = self.graph
        mask, ends = self.owners[ids] == region, self.owners[edges.ends]
        inside, (y, x), lab = (ends == region).sum(axis=0), np.nonzero(mask), self.look.lab[:, mask]
        shared = (inside == 1) & (ends == other).any(axis=0)
        rim, seams, strengths = (inside == 1) & ~shared, inside == 2, edges.lengths / (1 + np.exp(-self.odds))
        contents = cues.Contents(*(table[ids[mask]].mean(axis=0) for table in self.cues.contents))
        traits = {
            "area": np.log(mask.sum() / merging.LEAST_AREA),
            "raggedness": np.log(perimeter(mask) ** 2 / mask.sum()),
            "contact": np.log(edges.lengths[shared].sum() / perimeter(mask)),
            "top": np.sqrt(mask[0].mean()),
            "bottom": np.sqrt(mask[-1].mean()),
            "sides": np.sqrt(mask[:, 0].mean() + mask[:, -1].mean()),
            "off center": abs((x.mean() + 0.5) / 51 - 0.5),
            "y": (y.mean() + 0.5) / 41 - 0.5,
            **dict(zip("Lab", lab.mean(axis=1), strict=True)),
            "L spread": np.log(lab[0].var() + 2),
            "chroma spread": np.log(lab[1:].var(axis=1).sum() + 4),
            "gradient": np.log(nodes.gradient[ids[mask]] + 0.2).mean(),
            "rarity": contents.rarity,
            "seams": np.log((strengths[seams].sum() + 0.3) / (edges.lengths[seams].sum() + 10)),
        }
        return traits, contents, np.log((strengths[rim].sum() + 1) / (edges.lengths[rim].sum() + 5)), shared

    def inputs(self, a, b):
        sides = sorted([self.side(a, b), self.side(b, a)], key=lambda side: side[0]["area"])
        (p, q), (first, second), rims, (shared, _) = zip(*sides, strict=True)
        lengths = self.graph.edges.lengths * shared
        odds, squares, strength, *carried = np.average(
            [self.odds, self.odds**2, 1 / (1 + np.exp(-self.odds)), *map(self.cues.edges.get, merging.CARRIED)],
            axis=1,
            weights=lengths,
        )
        pair = [
            np.log(strength + 0.005),
            -np.logaddexp(-p["area"], -q["area"]),
            np.log(lengths.sum() / merging.LEAST_AREA**0.5),
            np.sqrt(max(squares - odds**2, 0)),
            np.log(1.01 - np.sqrt(first.colors * second.colors).sum()),
            np.log(1.01 - np.sqrt(first.textons * second.textons).sum()),
            np.log(0.01 + spatial.distance.cosine(first.habitats, second.habitats)),
            np.log(abs(p["L"] - q["L"]) + 1),
            np.log((p["a"] - q["a"]) ** 2 + (p["b"] - q["b"]) ** 2 + 4),
            abs(p["gradient"] - q["gradient"]),
            abs(p["y"] - q["y"]),
        ]
        return np.array([*pair, *rims, *p.values(), *q.values(), odds, *carried])

    def formula(self, a, b):
        inputs = self.inputs(a, b)
        distance = np.exp(inputs[4:6]).sum() - 0.02
        return 3 * inputs[0] + inputs[1] + 1.5 * np.log(distance + 0.006) - 0.5 * max(inputs[[15, 31]])

    def network(self, a, b):
        return cues.trained_networks().pair.output(self.inputs(a, b)[:, None])[0]


def test_the_network_is_told_the_truth_and_its_cheapest_pair_merges(look, small):
    plain, trace = PlainMerging(look, small), merging.Trace.empty(1000)
    tree = merging.merge(small, plain.cues, cues.trained_networks(), trace)
    assert len(tree.merges) == tree.leaves - 1 > 20
    prices = {}
    for step, (stays, joins) in enumerate(tree.merges):
        for row in np.flatnonzero(trace.pairs[:, 0] == step):
            _, a, b = trace.pairs[row]
            assert_allclose(trace.inputs[row], plain.inputs(a, b), atol=0.01)
            prices[min(a, b), max(a, b)] = plain.network(a, b)
        assert tree.levels[step] == pytest.approx(plain.network(stays, joins), abs=0.01)
        assert tree.levels[step] <= min(prices[pair] for pair in plain.touching()) + 0.01
        plain.owners[plain.owners == joins] = stays


def test_before_that_the_formulas_cheapest_pair_merges(look):
    many = graph.build_graph(
        1 + np.arange(11 * 17, dtype=np.int32).reshape(11, 17).repeat(4, 0).repeat(3, 1)[:41], 11 * 17, look
    )
    plain, trace = PlainMerging(look, many), merging.Trace.empty(5000)
    tree = merging.merge(many, plain.cues, cues.trained_networks(), trace)
    by_formula, prices = trace.pairs[0, 0], {}
    assert by_formula == tree.leaves - merging.NETWORK_REGIONS > 10
    for stays, joins in tree.merges[:by_formula]:
        prices = {pair: prices.get(pair) or plain.formula(*pair) for pair in plain.touching()}
        assert plain.formula(stays, joins) <= min(prices.values()) + 0.01
        plain.owners[plain.owners == joins] = stays
        prices = {pair: price for pair, price in prices.items() if stays not in pair}


def test_shrinking_averages_areas_with_data():
    image = np.tile(PHOTO, (2, 1, 1))
    valid = np.random.default_rng(0).random(image.shape[:2]) > 0.1
    result = colorseg.segment(image, mask=valid, clusters=1)
    rgb, kept = resampling.shrink(result.raster, result.display)
    down, across = (twins.area_weights(big, little) for big, little in zip(valid.shape, rgb.shape[:2], strict=True))
    weights = down @ valid @ across.T
    assert kept is None or ((weights > 0) == kept).all()
    assert_allclose(rgb[..., 1], down @ (image[..., 1] * valid) @ across.T / np.maximum(weights, 1e-12), atol=0.501)


def test_enlarging_is_a_vote_by_nearness_and_color():
    random = np.random.default_rng(0)
    labels = random.integers(0, 4, (3, 4), np.uint16).repeat(3, axis=0).repeat(3, axis=1)
    colors, rgb = (random.integers(100, 130, (*shape, 3), np.uint8) for shape in (labels.shape, (23, 31)))
    result = colorseg.segment(rgb, clusters=1)
    found = resampling.enlarge(labels, colors, result.raster, result.display)
    cells = np.argwhere(labels)
    for pixel in np.ndindex(found.shape):
        place = (np.add(pixel, 0.5)) * labels.shape / found.shape
        own = labels[*place.astype(int)]
        adjacent = cells[(np.abs(cells - place.astype(int)) <= 1).all(axis=1)]
        voters = cells[((cells + 0.5 - place > -2) & (cells + 0.5 - place <= 2)).all(axis=1)]
        far = ((voters + 0.5 - place) ** 2).sum(axis=1)
        unlike = ((colors[*voters.T] - rgb[pixel].astype(float)) ** 2).sum(axis=1) / resampling.REFINE_COLOR**2
        votes = np.bincount(labels[*voters.T], ((1 + far) * (1 + unlike)) ** -2, 1)
        assert found[pixel] == (own if (labels[*adjacent.T] == own).all() else votes.argmax())
