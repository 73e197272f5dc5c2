"""The oblique forest: growing, node models, the prediction kernel, importance and the estimator."""
