"""The methods as plain functions on arrays. Nothing here imports scikit-learn, SciPy or pandas until it must."""
