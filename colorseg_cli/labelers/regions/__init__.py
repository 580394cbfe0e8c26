"""Object-level regions: superpixels, merged by their edges and by histograms of color clusters and textons."""
