"""Label pixels by shape and texture as well as color, with a small U-Net that is trained on the user's own truth."""
