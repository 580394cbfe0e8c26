"""Whatever happens between and during runs, a row that says `ok` is right, and no edit is lost."""

import itertools
import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import load, rows, save, scene

from colorseg_cli.commands.main import cli

SHAPE = 16, 24
MODELS = {"first.json": ("ground", "box", "disk"), "turned.json": ("disk", "ground", "box")}
COMMANDS = {
    "segment": "segment in -o out --model {model}",
    "measure": "measure out -o out --ratio r=disk/disk+ground --objects disk --outlines",
    "measure apart": "measure out -o apart --ratio r=disk/disk+ground",
    "sweep": "sweep in -o sweep --grid clusters=2,3",
    "review": "review out --measures apart",
}


def photo(seed):
    """Noise-free, so that both models find exactly its parts. A few more pixels of disk tell it from all others."""
    image, parts = scene(seed, shape=SHAPE)
    parts[-1, : seed % 24], parts[-2, : seed // 24] = 3, 3
    return np.array([image[0, -1], image[0, 0], (110, 210, 90)], np.uint8)[parts - 1], parts


def shares(parts, names=MODELS["first.json"]):
    return {name: int((parts == label).sum()) for label, name in enumerate(names, 1)}


class Project:
    def __init__(self, seed):
        self.random, self.seeds, self.model = random.Random(seed), itertools.count(), "first.json"
        self.photos = {}  # the seed of each file that is there
        self.last_seeds = {}  # all that each name has had, since the result of a file that is gone stays
        self.corrections = {}  # the shares that a person has given each seed
        self.edits = set()
        self.clean_sweeps = {}

    def put(self, name, seed):
        self.photos[name] = seed
        self.last_seeds.setdefault(name, set()).add(seed)

    def any_name(self):
        return self.random.choice(["a.png", "b.png", "c.png", "sub/a.png", "sub/d.png"])

    def add_or_change(self):
        self.put(name := self.any_name(), seed := next(self.seeds))
        save(f"in/{name}", photo(seed)[0])

    def rename_or_copy(self):
        old, new, keep = self.random.choice(sorted(self.photos)), self.any_name(), self.random.random() < 0.3
        if old != new:
            (shutil.copy if keep else os.replace)(f"in/{old}", f"in/{new}")
            self.put(new, self.photos[old] if keep else self.photos.pop(old))

    def delete(self):
        if len(self.photos) > 1:
            del self.photos[name := self.random.choice(sorted(self.photos))]
            os.remove(f"in/{name}")

    def change_model(self):
        self.model = self.random.choice(sorted(MODELS))

    def copy_project(self):
        for folder in filter(os.path.exists, ("in", "out", "apart", "sweep")):
            os.rename(folder, "old")
            shutil.copytree("old", folder, copy_function=shutil.copy)
            shutil.rmtree("old")

    def correct(self):
        """A person corrects what `segment` has just shown them."""
        if not self.run("segment"):
            return
        if current := [
            row for row in self.table("out/images.csv") if row["status"] == "ok" and row["image"] in self.photos
        ]:
            row, names = self.random.choice(current), MODELS[self.model]
            path, painted = Path("out", row["labels"]), names.index("box") + 1
            self.edits.discard(path.read_bytes())
            labels = load(path).copy()
            labels[self.random.randrange(8, 14), : self.random.randrange(1, 24)] = painted
            self.edits.add(Path(save(path, labels)).read_bytes())
            self.corrections.setdefault(self.photos[row["image"]], []).append(shares(labels, names))

    def edit_outlines(self):
        if paths := sorted(Path("out/outlines").rglob("*.geojson")):
            path = self.random.choice(paths)
            self.edits.discard(data := path.read_bytes())
            self.edits.add(data := data + b" " * next(self.seeds) + b"\n")
            path.write_bytes(data)

    def arguments(self, command):
        more = self.random.choice(["", "", "", "--force", "--remove-missing" * (command != "review")])
        return f"{COMMANDS[command].format(model=self.model)} -j 1 {more}".split()

    def kill(self):
        """Let a run die just before one of its changes to the disk."""
        command, left = self.random.choice(["segment", *COMMANDS]), itertools.count(self.random.randrange(14), -1)
        arguments = self.arguments(command)
        if not (child := os.fork()):
            try:
                for name in ("replace", "unlink"):
                    real = getattr(os, name)
                    setattr(
                        os, name, lambda *paths, real=real, **more: real(*paths, **more) if next(left) else os._exit(9)
                    )
                CliRunner().invoke(cli, arguments)
            finally:
                os._exit(0)
        os.waitpid(child, 0)

    def run(self, command=None):
        """Return whether it was not refused."""
        command = command or self.random.choice(["segment", *COMMANDS])
        result = CliRunner().invoke(cli, self.arguments(command), catch_exceptions=False)
        assert "internal error" not in result.stderr
        if result.exit_code == 2:
            return False
        if command == "segment":
            self.check_clusters()
            assert self.photos.keys() <= {row["image"] for row in rows("out/images.csv")}
        if command == "sweep":
            self.check_sweep()
        elif command != "segment" or "0 done" not in result.stderr:
            self.check_ratios("out" if command in ("segment", "measure") else "apart")
        return True

    def table(self, path):
        return rows(path) if os.path.exists(path) else []

    def possible(self, row):
        """The shares that a row may have: those of the file that is there, as the model or a person labeled it."""
        seeds = [self.photos[row["image"]]] if row["image"] in self.photos else self.last_seeds[row["image"]]
        if row["corrected"] == "yes":
            return [each for seed in seeds for each in self.corrections.get(seed, ())]
        return [shares(photo(seed)[1]) for seed in seeds]

    def check_clusters(self):
        for image in (row for row in rows("out/images.csv") if row["status"] == "ok"):
            found = {
                row["class"]: int(row["pixels"]) for row in rows("out/clusters.csv") if row["image"] == image["image"]
            }
            assert found in self.possible(image)
            assert found == shares(load(f"out/{image['labels']}"), MODELS[self.model])

    def check_ratios(self, folder):
        for row in (row for row in self.table(f"{folder}/ratios.csv") if row["status"] == "ok"):
            possible = [each["disk"] / (each["disk"] + each["ground"]) for each in self.possible(row)]
            assert any(float(row["r"]) == pytest.approx(each) for each in possible)

    def check_sweep(self):
        found = rows("sweep/results.csv")
        assert self.photos.keys() <= {row["image"] for row in found}
        for name in {row["image"] for row in found}:
            seeds = [self.photos[name]] if name in self.photos else self.last_seeds[name]
            assert [row["turi"] for row in found if row["image"] == name] in map(self.clean_sweep, seeds)

    def clean_sweep(self, seed):
        if seed not in self.clean_sweeps:
            CliRunner().invoke(
                cli, f"sweep {save(f'clean/{seed}.png', photo(seed)[0])} -o clean/{seed} --grid clusters=2,3".split()
            )
            self.clean_sweeps[seed] = [row["turi"] for row in rows(f"clean/{seed}/results.csv")]
        return self.clean_sweeps[seed]

    def check_edits(self):
        assert self.edits <= {path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("seed", range(int(os.environ.get("COLORSEG_EVENT_SEEDS", "6"))))
def test_random_events(run, seed):
    image, parts = photo(40)
    save("fit/a.png", image)
    for model, names in MODELS.items():
        labels = np.array([0, *(names.index(name) + 1 for name in MODELS["first.json"])], np.uint8)[parts]
        run("fit", "fit", "--truth", save("truth/a.png", labels), "--names", ",".join(names), "-k", 3, "-o", model)
    os.makedirs("in/sub")
    project = Project(seed)
    project.add_or_change()
    events = [
        *(project.add_or_change, project.rename_or_copy, project.kill) * 2,
        *(project.delete, project.change_model, project.copy_project, project.correct, project.edit_outlines),
        *[project.run] * 8,
    ]
    for _ in range(70):
        project.random.choice(events)()
        project.check_edits()
