"""The one Trino cluster that all tests share."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from engines.cluster import Cluster, running_cluster

_STARTED = pytest.StashKey[Cluster]()


def shared_cluster(config, tmp_path_factory):
    if folder := os.environ.get("WAYBILL_TRINO_CLUSTER"):
        return Cluster(Path(folder))
    if _STARTED not in config.stash:
        running = ExitStack()
        config.add_cleanup(running.close)
        config.stash[_STARTED] = running.enter_context(running_cluster(tmp_path_factory.mktemp("trino")))
    return config.stash[_STARTED]
