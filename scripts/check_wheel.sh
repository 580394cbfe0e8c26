#!/usr/bin/env bash
# Install colorseg with the given Python, from a wheel or from the pip requirement given second, and run the main jobs.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"${1:-python3}" -m venv "$work/venv"
cd "$work"
if [ $# -lt 2 ]; then
  venv/bin/pip wheel --quiet --no-deps --wheel-dir wheel "$root"
fi
venv/bin/pip install --quiet "${2:-$(echo wheel/*.whl)}"
venv/bin/colorseg --version
venv/bin/colorseg segment "$root/sample_images/photos" -o out -c colorrcp-hampel -k 3
test -s out/labels/coffee.png
venv/bin/colorseg segment "$root/sample_images/photos/coffee.jpg" -o regions -c regions  # needs the weights
test -s regions/labels/coffee.png
venv/bin/colorseg segment "$root/sample_images/photos/coffee.jpg" -o regions.png -c regions
venv/bin/colorseg fit "$root/sample_images/scenes/leaf1.png" --truth "$root/sample_images/truth/leaf1.png" \
  --names background,leaf,lesion -o model.json
venv/bin/colorseg segment "$root/sample_images/scenes/leaf2.png" --model model.json -o leaves
venv/bin/colorseg measure leaves --ratio severity=lesion/leaf+lesion --objects lesion -o leaves
venv/bin/colorseg review leaves
grep -q lesion leaves/objects.csv
