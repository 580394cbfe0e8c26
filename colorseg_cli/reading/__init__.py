"""Files in, arrays out: images as they are displayed, label maps and ground truth."""
