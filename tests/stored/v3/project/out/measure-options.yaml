colorseg: 3.0.0
command: measure
labels: "out"
ratio: ["r=disk/box+disk"]
objects: ["disk"]
outlines: true
