"""The settings of each method. The command's options are made from these fields."""

import math
from dataclasses import dataclass
from typing import Literal

from denscan._settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class Config(Settings):
    """What all methods share."""

    use_3d: bool = setting("Cluster in x, y and z; otherwise z is ignored.", False)
    per_dataset: bool = setting("Cluster each dataset (channel) on its own.", True)
    remove_unclustered: bool = setting("Leave noise out of the output.", False)


@dataclass(frozen=True, kw_only=True)
class HDBSCANConfig(Config):
    """HDBSCAN*: clusters of any density, with no radius to choose.

    Parameters
    ----------
    min_points : int, default=5
        The core distance is the distance to this many neighbours, **not counting the point itself**: the estimator's
        ``min_samples`` − 1. It is lowered to n − 1 in a group of n.
    min_cluster_size : int, optional
        At least 2. By default `min_points`.
    cluster_selection_method : {"eom", "leaf"}, default="eom"
        Excess of mass, or every leaf of the condensed tree.
    allow_single_cluster : bool, default=False
        Under "eom" the root may be selected, and then holds the whole group before trimming.
    halo_trim_frac : float, default=0.1
        Points that a cluster sheds in this first share of its life become noise. 0 gives plain HDBSCAN* labels.
    knn_graph_k : int, optional
        Accepted as a speed hint. The spanning tree is always exact, and no result depends on it.
    use_3d, per_dataset, remove_unclustered : bool, default=False, True, False
        Use z too; cluster each dataset on its own; leave noise out of the output.
    """

    algorithm = "hdbscan"

    min_points: int = setting("Neighbours that set the core distance, not counting the point itself.", 5)
    min_cluster_size: int | None = setting("The smallest cluster; by default the same as the neighbour count.", None)
    cluster_selection_method: Literal["eom", "leaf"] = setting("Excess of mass, or every leaf of the tree.", "eom")
    allow_single_cluster: bool = setting("Let a whole dataset be one cluster.", False)
    halo_trim_frac: float = setting("Points shed in this first share of a cluster's life become noise.", 0.1)
    knn_graph_k: int | None = setting("A speed hint on which no result depends.", None)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_count("min_points", 1)
        self._require_count("min_cluster_size", 2, optional=True)
        self._require(
            "min_points", (self.min_cluster_size or self.min_points) > 1, "above 1 without a min_cluster_size"
        )
        self._require("halo_trim_frac", 0 <= self._number("halo_trim_frac") < 1, "at least 0 and below 1")
        self._require_count("knn_graph_k", 1, optional=True)


@dataclass(frozen=True)
class DBSCANConfig(Config):
    """DBSCAN: clusters above one density.

    Parameters
    ----------
    eps_nm : float
        The neighbourhood radius in nm.
    min_points : int, default=5
        A core point has this many points within the radius, **counting itself**. A cluster that is left smaller,
        because its border points went to a neighbour, becomes noise.
    use_3d, per_dataset, remove_unclustered : bool, default=False, True, False
        Use z too; cluster each dataset on its own; leave noise out of the output.
    """

    algorithm = "dbscan"

    eps_nm: float = setting("The neighbourhood radius in nm.")
    min_points: int = setting(
        "Points within the radius of a core point, counting itself; also the smallest cluster.", 5
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_positive("eps_nm")
        self._require_count("min_points", 1)


@dataclass(frozen=True)
class HierarchicalConfig(Config):
    """Agglomerative clustering, cut at a height or at a count.

    Parameters
    ----------
    linkage : {"single", "complete", "average", "ward"}
    cut_threshold : float, optional
        Merges up to and including this height are kept. It is in **nm**, except for ward, where it is SciPy's height
        for positions in **µm**.
    n_clusters : int, optional
        Per group, counted before small clusters are dropped. Give exactly one of the two cuts.
    min_points : int, default=5
        Smaller clusters become noise.
    use_3d, per_dataset, remove_unclustered : bool, default=False, True, False
        Use z too; cluster each dataset on its own; leave noise out of the output.
    """

    algorithm = "hierarchical"

    linkage: Literal["single", "complete", "average", "ward"] = setting(
        "How the distance between clusters is measured."
    )
    cut_threshold: float | None = setting("Keep merges up to this height: in nm, but for ward in µm.", None)
    n_clusters: int | None = setting("Cut into this many clusters per dataset.", None)
    min_points: int = setting("Smaller clusters become noise.", 5)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_one_of("cut_threshold", "n_clusters")
        self._require_positive("cut_threshold", optional=True)
        self._require_count("n_clusters", 1, optional=True)
        self._require_count("min_points", 1)


@dataclass(frozen=True, kw_only=True)
class OPTICSConfig(Config):
    """OPTICS: clusters from the reachability ordering, by its steepness or at one radius.

    Parameters
    ----------
    min_points : int, default=5
        The size of a core point's neighbourhood, **counting itself**. At least 2.
    max_eps_nm : float, default=inf
        The largest neighbourhood radius in nm.
    xi : float, optional
        The steepness that bounds a cluster, between 0 and 1. It is 0.05 when neither this nor `eps_nm` is given.
    eps_nm : float, optional
        Cut the ordering at this radius instead, as DBSCAN would. At most `max_eps_nm`.
    min_cluster_size : int, optional
        Smaller clusters are noise. By default `min_points`.
    use_3d, per_dataset, remove_unclustered : bool, default=False, True, False
        Use z too; cluster each dataset on its own; leave noise out of the output.
    """

    algorithm = "optics"

    min_points: int = setting("The size of a core point's neighbourhood, counting itself.", 5)
    max_eps_nm: float = setting("The largest neighbourhood radius in nm.", math.inf)
    xi: float | None = setting("The steepness that bounds a cluster; 0.05 unless a radius is given.", None)
    eps_nm: float | None = setting("Cut the ordering at this radius in nm instead.", None)
    min_cluster_size: int | None = setting("The smallest cluster; by default the neighbourhood size.", None)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_count("min_points", 2)
        self._require_positive("max_eps_nm")
        if self.xi is not None and self.eps_nm is not None:
            raise ValueError(f"give only one of xi and eps_nm, got {self.xi!r} and {self.eps_nm!r}")
        self._require("xi", self.xi is None or 0 < self._number("xi") < 1, "between 0 and 1")
        within = self.eps_nm is None or 0 < self._number("eps_nm") <= self.max_eps_nm
        self._require("eps_nm", within, f"above 0 and at most max_eps_nm={self.max_eps_nm}")
        self._require_count("min_cluster_size", 2, optional=True)


CONFIGS = (HDBSCANConfig, DBSCANConfig, OPTICSConfig, HierarchicalConfig)
