import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.cluster import DBSCAN, OPTICS
from sklearn.metrics import adjusted_rand_score

import denscan
from denscan import smlm
from denscan.smlm import SMLD, DBSCANConfig, HDBSCANConfig, HierarchicalConfig, OPTICSConfig

CONFIGS = [HDBSCANConfig(), DBSCANConfig(30), OPTICSConfig(), HierarchicalConfig("ward", n_clusters=4)]


def on_a_line(*x):
    return SMLD(pd.DataFrame({"x": np.array(x, float), "y": 0.0}))


def as_ids(labels, min_size):
    """Number the clusters of at least `min_size` from 1 by their first rows."""
    kept = [label for label in dict.fromkeys(labels) if label >= 0 and (labels == label).sum() >= min_size]
    return [kept.index(label) + 1 if label in kept else 0 for label in labels]


@pytest.fixture(scope="module")
def mixed():
    """Three interleaved datasets in 3-D, with some rows that have no position."""
    emitters = smlm.simulate(900, n_datasets=3, use_3d=True, locs_per_cluster=25).emitters.sample(
        frac=1, random_state=0
    )
    emitters.iloc[::50, 0], emitters.iloc[7, 1], emitters.iloc[9, 2] = np.nan, np.inf, np.nan
    return SMLD(emitters.assign(dataset=emitters["dataset"] * 10), metadata={"notes": ["a"]})


@pytest.mark.parametrize("use_3d", [False, True])
@pytest.mark.parametrize(
    ("kind", "fields", "min_size", "reference"),
    [
        (HDBSCANConfig, {}, 5, denscan.HDBSCAN(min_samples=6, halo_trim_frac=0.1).fit_predict),
        (
            HDBSCANConfig,
            {"min_points": 1, "min_cluster_size": 8, "cluster_selection_method": "leaf", "halo_trim_frac": 0},
            8,
            denscan.HDBSCAN(8, min_samples=2, cluster_selection_method="leaf").fit_predict,
        ),
        (
            DBSCANConfig,
            {"eps_nm": 30, "min_points": 6},
            6,
            DBSCAN(0.03, min_samples=6, algorithm="kd_tree").fit_predict,
        ),
        (OPTICSConfig, {"min_cluster_size": 9}, 9, OPTICS(min_cluster_size=9).fit_predict),
        (
            OPTICSConfig,
            {"eps_nm": 30, "max_eps_nm": 90},
            5,
            OPTICS(max_eps=0.09, eps=0.03, cluster_method="dbscan").fit_predict,
        ),
        *(
            (
                HierarchicalConfig,
                {"linkage": name, "cut_threshold": cut},
                5,
                lambda X, n=name, t=t: fcluster(linkage(X, n), t, "distance"),
            )
            for name, cut, t in [
                ("single", 25, 0.025),
                ("complete", 90, 0.09),
                ("average", 60, 0.06),
                ("ward", 0.2, 0.2),
            ]
        ),
        (
            HierarchicalConfig,
            {"linkage": "average", "n_clusters": 30},
            5,
            lambda X: fcluster(linkage(X, "average"), 30, "maxclust"),
        ),
    ],
)
def test_each_dataset_equals_its_own_run(mixed, use_3d, kind, fields, min_size, reference):
    labelled, info = smlm.cluster(mixed, kind(**fields, use_3d=use_3d))
    positions, ids = mixed.positions(use_3d), labelled.emitters["id"].to_numpy()
    finite = np.isfinite(positions).all(axis=1)
    sizes = []
    for dataset in (10, 20, 30):
        rows = finite & (mixed.emitters["dataset"] == dataset).to_numpy()
        assert ids[rows].tolist() == as_ids(reference(positions[rows]), min_size)
        sizes += np.bincount(ids[rows])[1:].tolist()
    assert not ids[~finite].any()
    assert info.cluster_sizes.tolist() == sizes
    assert (info.n_locs_in, info.n_clustered, info.n_noise) == (900, sum(sizes), 900 - sum(sizes))
    assert (info.n_nonfinite, info.n_clusters, info.algorithm) == (19 + use_3d, len(sizes), kind.algorithm)


@pytest.mark.parametrize("config", CONFIGS, ids=lambda config: config.algorithm)
def test_large_and_small_datasets_do_not_depend_on_threads(config):
    emitters = smlm.simulate(30_000).emitters
    smld = SMLD(emitters.assign(dataset=np.maximum(1, (emitters["x"] * 10).astype(int) - 50)))
    first, *others = (smlm.cluster(smld, config, n_jobs=n)[0].emitters["id"] for n in (1, 2, 5))
    assert first.max() > 1
    assert all(first.equals(other) for other in others)


def test_the_input_is_untouched_and_the_rest_is_kept(mixed):
    before = copy.deepcopy(mixed)
    labelled, info = smlm.cluster(mixed, HDBSCANConfig(per_dataset=False))
    pd.testing.assert_frame_equal(labelled.emitters.drop(columns="id"), mixed.emitters.drop(columns="id"))
    assert labelled.emitters["id"].max() == info.n_clusters
    thinned, same = smlm.cluster(mixed, HDBSCANConfig(per_dataset=False, remove_unclustered=True))
    pd.testing.assert_frame_equal(thinned.emitters, labelled.emitters.query("id > 0"))
    assert same.n_noise == info.n_noise > 0
    labelled.metadata["notes"].append("b")
    labelled.emitters.iloc[1, 0] = 99
    pd.testing.assert_frame_equal(mixed.emitters, before.emitters)
    assert mixed.metadata == {"notes": ["a"]}
    assert not [key for key in smlm.cluster(labelled, DBSCANConfig(30))[0].metadata if "hdbscan" in key]


def test_persistence_birth_and_halo_by_hand():
    # With one neighbour the tree is single linkage. The left cluster is born at 1/10, sheds 0 at 1/8 and ends at 1.
    smld = on_a_line(0, 8, 9, 10, 20, 22, 24)
    settings = {"min_points": 1, "min_cluster_size": 3}
    plain, _ = smlm.cluster(smld, HDBSCANConfig(**settings, halo_trim_frac=0))
    trimmed, _ = smlm.cluster(smld, HDBSCANConfig(**settings))
    assert plain.emitters["id"].tolist() == [1, 1, 1, 1, 2, 2, 2]
    assert trimmed.emitters["id"].tolist() == [0, 1, 1, 1, 2, 2, 2]
    for result in (plain, trimmed):
        assert_allclose(result.metadata["hdbscan_cluster_persistence"], [0.025 + 3 * 0.9, 3 * 0.4])
        assert_allclose(result.metadata["hdbscan_cluster_lambda_birth"], [0.1, 0.1])


def test_a_single_cluster_holds_the_whole_group():
    smld = on_a_line(0, 1, 2, 3, 9)
    assert smlm.cluster(smld, HDBSCANConfig(min_points=50, min_cluster_size=4))[1].n_clusters == 0
    whole = HDBSCANConfig(min_points=50, min_cluster_size=4, allow_single_cluster=True, halo_trim_frac=0)
    assert smlm.cluster(smld, whole)[0].emitters["id"].tolist() == [1] * 5


def test_a_merge_at_exactly_the_cut_is_kept():
    config = HierarchicalConfig("single", cut_threshold=250, min_points=1)
    assert smlm.cluster(on_a_line(0, 0.25, 1), config)[0].emitters["id"].tolist() == [1, 1, 2]


@pytest.mark.parametrize("config", CONFIGS, ids=lambda config: config.algorithm)
@pytest.mark.parametrize("n", [0, 1, 4])
def test_tiny_groups_have_no_clusters(config, n):
    labelled, info = smlm.cluster(on_a_line(*[1.0] * n), config)
    assert (len(labelled), info.n_clusters, info.n_noise) == (n, 0, n)
    assert "rg_nm" in smlm.cluster_table(labelled)


@pytest.mark.parametrize("config", [DBSCANConfig(30), OPTICSConfig(eps_nm=30), HDBSCANConfig()], ids=str)
def test_heaps_of_duplicates(config):
    assert smlm.cluster(on_a_line(*[0, 5] * 40_000), config)[1].cluster_sizes.tolist() == [40_000] * 2


@pytest.mark.parametrize(
    ("kind", "fields", "message"),
    [
        (HDBSCANConfig, {"min_points": 0}, "min_points .* got 0"),
        (HDBSCANConfig, {"min_points": 1}, "min_points .* min_cluster_size, got 1"),
        (HDBSCANConfig, {"min_points": 2.5}, "min_points .* got 2.5"),
        (HDBSCANConfig, {"min_cluster_size": 1}, "min_cluster_size .* got 1"),
        (HDBSCANConfig, {"cluster_selection_method": "top"}, "cluster_selection_method .* got 'top'"),
        (HDBSCANConfig, {"halo_trim_frac": 1}, "halo_trim_frac .* got 1"),
        (HDBSCANConfig, {"knn_graph_k": 0}, "knn_graph_k .* got 0"),
        (HDBSCANConfig, {"use_3d": "no"}, "use_3d .* got 'no'"),
        (DBSCANConfig, {"eps_nm": np.nan}, "eps_nm .* got nan"),
        (HierarchicalConfig, {"linkage": "ward"}, "exactly one"),
        (HierarchicalConfig, {"linkage": "median", "n_clusters": 2}, "linkage .* got 'median'"),
        (HierarchicalConfig, {"linkage": "ward", "cut_threshold": 0}, "cut_threshold .* got 0"),
        (OPTICSConfig, {"min_points": 1}, "min_points .* got 1"),
        (OPTICSConfig, {"xi": 0.1, "eps_nm": 5}, "only one"),
        (OPTICSConfig, {"xi": 1}, "xi .* got 1"),
        (OPTICSConfig, {"eps_nm": 9, "max_eps_nm": 5}, "eps_nm .* got 9"),
    ],
)
def test_invalid_fields_are_named(kind, fields, message):
    with pytest.raises(ValueError, match=message):
        kind(**fields)


def test_wrong_arguments():
    with pytest.raises(ValueError, match="use_3d=True needs a z"):
        smlm.cluster(on_a_line(), HDBSCANConfig(use_3d=True))
    with pytest.raises(TypeError, match="got dict"):
        smlm.cluster(on_a_line(), {})
    with pytest.raises(ValueError, match="no column 'y'"):
        SMLD(pd.DataFrame({"x": [1.0]}))


def test_the_simulation_is_seeded_and_its_clusters_are_found():
    smld = smlm.simulate(5000, noise_fraction=0, density_per_um2=50)
    assert_array_equal(smld.positions(), smlm.simulate(5000, noise_fraction=0, density_per_um2=50).positions())
    assert not np.array_equal(smld.positions(), smlm.simulate(5000, seed=1).positions())
    found = smlm.cluster(smld, HDBSCANConfig(min_points=10, halo_trim_frac=0))[0].emitters
    assert adjusted_rand_score(found["true_id"], found["id"]) > 0.95
