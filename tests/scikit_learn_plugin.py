"""A pytest plugin that points scikit-learn's own test modules at denscan. See test_estimators.py."""

import pytest
import sklearn.cluster

import denscan

for name in set(denscan.__all__) & set(sklearn.cluster.__all__):
    setattr(sklearn.cluster, name, getattr(denscan, name))

# By the start of the case's name. Each must fail, so that none stays here without need.
EXCUSED = {
    "test_hdbscan_precomputed_copy[None-False]": "demands that copy=False overwrites the input",
    "test_hdbscan_precomputed_copy[csr_matrix-False]": "demands that copy=False overwrites the input",
    "test_hdbscan_precomputed_copy[csr_array-False]": "demands that copy=False overwrites the input",
    "test_labelling_distinct": "reads the private _single_linkage_tree_",
}


def pytest_collection_modifyitems(items):
    for item in items:
        for start, reason in EXCUSED.items():
            if item.name.startswith(start):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))
