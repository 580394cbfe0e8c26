# ColorRcP with the Geman-McClure estimator, in the JK plane as in the paper.
algorithm: colorrcp
estimator: geman-mcclure
space: jk       # hue and saturation only: shadows do not matter, but black and white are one color
radius: auto    # 24 for this estimator; colors farther from every prototype count as outliers
clusters: auto
