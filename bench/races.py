"""The benchmark's rows. `{kind-size}` in a command is a folder that `inputs.py` makes."""

from pathlib import Path
from typing import NamedTuple

PRESETS = sorted(path.stem for path in (Path(__file__).parent.parent / "configs").glob("*.yaml"))
PLAIN = "-k 4 --no-preview"
STACK = "--stack _B1,_B2,_B3,_B4,_B5,_B6"


class Race(NamedTuple):
    title: str
    ours: str
    peer: str = ""
    theirs: str = ""
    floor: str = ""  # only reads and writes the files
    scale: float = 1  # a slow peer gets part of the job, and its time is multiplied by this
    before: tuple[str, ...] = ()  # commands that make what the race needs


def colorseg(arguments, output="result"):
    return f"colorseg {arguments} -q -o {output}"


def peer(name, inputs, clusters=4):
    return f"peers.py '{name}' {{{inputs}}} result {clusters}"


def segment(title, inputs, options=PLAIN, name="faiss", *, clusters=4, share=1):
    """Race one of the scripts in `peers.py`. It gets one in `share` of the images."""
    kind, size = inputs.split("-")
    floor = peer("raster files" if kind in ("rgb", "bands", "stack") else "files", inputs)
    theirs = peer(name, f"{kind}-{int(size) // share}", clusters)
    return Race(title, colorseg(f"segment {{{inputs}}} {options}"), name, theirs, floor, share)


def mosaic(side):
    race = segment(f"`--mosaic` of {side:,}²", f"tiles-{side}", f"--mosaic {PLAIN}", "faiss + rasterio.merge")
    return race._replace(floor="")


def landcover(side):
    race = segment(f"Raster, {side:,}² × 6 bands, `landcover`", f"bands-{side}", f"-c landcover {PLAIN}")
    return race._replace(peer="scikit-learn mixture", theirs=f"peer_mixture.py bands-{side} result")


def fit(learner, count):
    option = "" if learner == "auto" else f" --set learner={learner}"
    ours = colorseg(f"fit {{leaves-{count}}} --truth {{leafmasks-{count}}}{option}", f"{learner}-{count}.json")
    theirs = f"peer_forest.py fit leaves-{count} leafmasks-{count} forest-{count}.pickle"
    return Race(f"{count} leaves, `fit --truth{option}`", ours, "random forest", theirs)


def label(learner, count):
    """It takes the models that `fit(learner, 50)` leaves."""
    title = f"{count} leaves, labeled by the model of `learner={learner}`"
    race = segment(title, f"newleaves-{count}", f"--model {learner}-50.json --no-preview")
    theirs = "peer_forest.py label {newleaves-50} forest-50.pickle result"
    return race._replace(peer="random forest", theirs=theirs, scale=count / 50)


def pretrained(title, inputs, images, truths):
    """Both sides are first fitted to `images`."""
    model = f"dinov2-{images}"
    before = (
        colorseg(f"fit {{{images}}} --truth {{{truths}}} --pretrained --set learner=features", f"{model}.json"),
        f"peer_dinov2.py fit {images} {truths} {model}.npz",
    )
    ours = colorseg(f"segment {{{inputs}}} --model {model}.json --no-preview")
    theirs = f"peer_dinov2.py label {inputs} {model}.npz result"
    return Race(f"{title}, labeled with `--pretrained`", ours, "DINOv2 in PyTorch", theirs, before=before)


def boundaries(count):
    ours = colorseg(f"evaluate regions-{count} --truth truth --subset --boundaries")
    before = [colorseg(f"segment {{jpeg-{size}}} -c regions --no-preview", f"regions-{size}") for size in {20, count}]
    theirs = "peer_boundaries.py regions-20/labels truth result"
    return Race(
        f"{count} label maps, `evaluate --boundaries`", ours, "pyEdgeEval", theirs, "", count / 20, tuple(before)
    )


def polygons(count):
    ours = colorseg(f"evaluate {{polygons-{count}}}/labels --truth polygons-{count}/truth")
    theirs = f"peer_polygons.py polygons-{count}/labels polygons-{count}/truth result"
    return Race(f"{count:,} labelme files, `evaluate`", ours, "Pillow + OpenCV", theirs)


def zigzag(vertices):
    ours = colorseg(f"evaluate {{zigzag-{vertices}}}/labels --truth zigzag-{vertices}/truth --outside background")
    theirs = f"peer_polygons.py zigzag-{vertices}/labels zigzag-{vertices}/truth result"
    return Race(f"A zigzag polygon of {vertices:,} vertices, `evaluate`", ours, "OpenCV", theirs)


def objects(count):
    ours = colorseg(f"measure {{nuclei-{count}}} --objects 2")
    return Race(f"{count} nuclei masks, `measure`", ours, "scikit-image", f"peer_objects.py nuclei-{count} result 2")


def shapes(count):
    ours = colorseg(f"measure {{nuclei-{count}}} --objects 2 --shape --intensity --images {{tissue-{count}}}")
    theirs = "peer_objects.py {nuclei-30} result 2 {tissue-30}"
    return Race(f"{count} nuclei masks, `measure --shape --intensity`", ours, "scikit-image", theirs, scale=count / 30)


def zones(side, count, peer="exactextract"):
    cover, parcels = f"{{dates-{side}}}/before.tif", f"{{parcels-{count}}}/{side}.geojson"
    ours, theirs = colorseg(f"measure {cover} --zones {parcels}"), f"peer_zones.py {peer} {cover} {parcels} result"
    return Race(f"{count:,} parcels on {side:,}², `measure --zones`", ours, peer, theirs)


def change(side, zones=""):
    maps, parcels = f"{{dates-{side}}}/before.tif dates-{side}/after.tif", zones and f"dates-{side}/{zones}.geojson"
    ours = colorseg(f"change {maps} {parcels and '--zones'} {parcels}")
    title = f"Two maps of {side:,}², `change`{zones and ' in '}{zones}"
    return Race(title, ours, "rasterio", f"peer_change.py {maps} result {parcels}", f"peer_change.py {maps} result -")


def summarize(count):
    folder = f"summarized-{count}"
    before = (colorseg(f"measure {{trial-{count}}}/maps --ratio severity=3/2+3", folder),)
    ours = f"colorseg summarize {folder} --sheet trial-{count}/photos.csv --by treatment,day -q"
    return Race(
        f"{count:,} images, `summarize`",
        ours,
        "pandas + Matplotlib",
        f"peer_groups.py {folder} trial-{count}/photos.csv result",
        before=before,
    )


def review(title, inputs, peer="OpenCV"):
    folder = f"reviewed-{inputs}"
    before = (colorseg(f"segment {{{inputs}}} {PLAIN}", folder),)
    theirs = peer and f"peer_review.py {inputs} {folder}/labels result"
    return Race(f"{title}, `review`", f"colorseg review {folder} -q", peer, theirs, before=before)


RACES = [
    segment("3,000 small JPEGs", "jpeg-3000"),
    segment("3,000 small JPEGs", "jpeg-3000", name="OpenCV", share=5),
    segment("3,000 small JPEGs", "jpeg-3000", name="scikit-learn", share=5),
    segment("3,000 small JPEGs", "jpeg-3000", name="scikit-fuzzy", share=100),
    segment("30,000 small JPEGs", "jpeg-30000", share=10),
    segment("3,000, default options", "jpeg-3000", ""),
    *(segment(f"3,000, {k} clusters", "jpeg-3000", f"-k {k} --no-preview", clusters=k) for k in (2, 8, 32)),
    *(
        segment(f"3,000, preset `{name}`", "jpeg-3000", f"-c {name} --no-preview")
        for name in PRESETS
        if name not in ("default", "regions", "landcover")
    ),
    segment("3,000, preset `landcover`", "jpeg-3000", f"-c landcover {PLAIN}", "scikit-learn mixture", share=5),
    segment("3,000, smoothing", "jpeg-3000", f"{PLAIN} --set smoothing=2", "faiss + median"),
    Race(
        "3,000, `fit`",
        colorseg("fit {jpeg-3000} -k 8", "result/model.json"),
        "faiss fit",
        peer("faiss fit", "jpeg-3000", 8),
        peer("reading", "jpeg-3000"),
    ),
    segment(
        "3,000, `segment --model`", "jpeg-3000", "--model model.json --no-preview", "faiss search", clusters=8
    )._replace(before=(colorseg("fit {jpeg-600} -k 8", "model.json"),)),
    segment("3,000, Python interface", "jpeg-3000", name="faiss on arrays")._replace(ours="api.py {jpeg-3000}"),
    segment("600 small PNGs", "png-600"),
    segment("600 small 16-bit TIFFs", "tiff-600"),
    segment("One small JPEG", "jpeg-1"),
    segment("40 JPEGs of 12 megapixels", "large-40"),
    segment("One JPEG of 12 megapixels", "large-1"),
    segment("One JPEG of 120 megapixels", "huge-1"),
    segment("Raster, 8,000² × 6 bands", "bands-8000", name="faiss + rasterio"),
    segment("Raster, 20,000² RGB, default options", "rgb-20000", "", "faiss + rasterio"),
    *(landcover(side) for side in (4000, 12000)),
    *(
        segment(f"Six band files of {side:,}²", f"stack-{side}", f"{STACK} {PLAIN}", "faiss + rasterio")
        for side in (4000, 12000)
    ),
    *(mosaic(side) for side in (6000, 20000)),
    segment("200 small JPEGs, `regions`", "jpeg-200", "-c regions --no-preview", "Felzenszwalb"),
    segment("40 of 12 megapixels, `regions`", "large-40", "-c regions --no-preview"),
    Race("A 1 × 300,000 strip with gaps, `regions`", colorseg("segment {strip-300000} -c regions")),
    *(race(learner, count) for learner in ("auto", "features") for race in (fit, label) for count in (50, 500)),
    *(pretrained(f"{count} leaves", f"newleaves-{count}", "leaves-5", "leafmasks-5") for count in (5, 50)),
    pretrained("One photo of 12 megapixels", "largeleaves-1", "largeleaves-2", "largemasks-2"),
    Race(
        "300 label maps, `evaluate`",
        colorseg("evaluate {labels-300} --truth truth"),
        "NumPy + SciPy",
        peer("NumPy + SciPy", "labels-300"),
    ),
    Race(
        "10,000 labels against 10,000, `evaluate`",
        colorseg("evaluate {cells-100}/labels.png --truth cells-100/truth.png"),
    ),
    *(boundaries(count) for count in (20, 200)),
    *(zigzag(vertices) for vertices in (20_000, 200_000)),
    Race(
        "Two dense maps of 2,000², `evaluate --boundaries`",
        colorseg("evaluate {dense-2000}/a.png --truth dense-2000/b.png --boundaries"),
    ),
    Race(
        "Two maps of 12,000², `evaluate`", colorseg("evaluate {dates-12000}/after.tif --truth dates-12000/before.tif")
    ),
    *(summarize(count) for count in (2000, 20000)),
    *(polygons(count) for count in (300, 3000)),
    *(objects(count) for count in (30, 300)),
    *(shapes(count) for count in (30, 300)),
    zones(6000, 1000, "rasterstats"),
    *(zones(side, count) for side, count in ((6000, 1000), (6000, 10_000), (20000, 10_000))),
    zones(20000, 100_000)._replace(peer="", theirs=""),
    Race("A map of 20,000², `measure --shape`", colorseg("measure {dates-20000}/before.tif --objects 3 --shape")),
    *(change(side, zones) for side in (6000, 20000) for zones in ("", "parcels")),
    *(review(f"{count:,} small JPEGs", f"jpeg-{count}") for count in (300, 3000)),
    review("40 of 12 megapixels", "large-40"),
    review("Raster, 20,000² RGB", "rgb-20000", ""),
]
