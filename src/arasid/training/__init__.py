"""Training examples and fitting for the detectors, the calibration and the built-in model. Arrays in, arrays out."""
