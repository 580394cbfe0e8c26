"""Label each pixel by the prototype that is nearest to its color, or likeliest to have it."""
