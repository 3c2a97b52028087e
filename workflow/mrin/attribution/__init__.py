"""Tracking, its HDF5 store, the attribution methods and their metrics. Knows nothing of Mario."""
