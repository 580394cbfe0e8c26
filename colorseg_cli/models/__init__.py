"""One labeler for many images, with names for its classes: how it is fitted, judged and stored."""
