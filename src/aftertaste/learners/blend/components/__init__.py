"""The base models of the blend. `base` has their protocol."""
