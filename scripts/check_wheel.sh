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

# Paint three strokes as the page would, and go on from them.
exec 3< <(exec venv/bin/colorseg paint "$root/sample_images/scenes/leaf1.png" --names background,leaf,lesion \
  --no-browser -o painted.json)
server=$!
trap 'kill "$server" 2> /dev/null || true; rm -rf "$work"' EXIT
read -r address <&3
venv/bin/python - "$address" <<'END'
import contextlib, json, sys, urllib.request

def ask(path, body=None):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    content = None if body is None else json.dumps(body).encode()
    return opener.open(sys.argv[1].replace("?", f"{path}?"), content).read()

assert b"paint.js" in ask("") and b"photo" in ask("images/0/photo/1-0-0")
for paint, points in enumerate([[2, 2, 52, 52], [59, 55, 111, 107], [119, 91, 129, 101]], 1):
    ask("images/0/strokes", {"stroke": {"id": str(paint), "paint": paint, "size": 5, "points": points}, "seen": []})
while (state := json.loads(ask("state")))["learning"]:
    ask(f"state/{state['version']}")
with contextlib.suppress(OSError):  # it may end before it answers
    ask("stop", {})
END
grep -q 'colorseg segment' <&3
venv/bin/colorseg fit "$root/sample_images/scenes/leaf1.png" --truth painted.strokes -o fitted.json
for model in painted fitted; do
  venv/bin/colorseg segment "$root/sample_images/scenes/leaf2.png" --model $model.json -o $model
  venv/bin/colorseg measure $model --ratio severity=lesion/leaf+lesion -o $model
  grep -q severity $model/ratios.csv
done
