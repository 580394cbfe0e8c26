"""The quick learner: a bank of filters on a pyramid, and a small perceptron."""
