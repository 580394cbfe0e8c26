colorseg: 3.0.0
command: evaluate
labels: "out"
truth: ["truth"]
