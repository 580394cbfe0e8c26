# Connected regions that follow objects, from color, texture and edges.
regions: true
clusters: auto          # a number here gives that many regions, if the image has them
coarseness: 0           # with clusters: auto, 1 gives about a third fewer regions and -1 half as many again
algorithm: colorrcp     # finds the color and texture prototypes that regions are compared by
preview: mean           # or boundaries, to draw them over the photo
