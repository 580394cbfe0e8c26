colorseg: 3.0.0
command: sweep
paths: ["in"]
grid: ["clusters=2,3"]
truth: ["truth"]
