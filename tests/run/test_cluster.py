import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gwlcore.models.registry import known_models
from gwlcore.run.folder import Run
from tests.simulated import simulated_tables, write_study

OWN_NETWORK = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def test_a_cluster_gives_the_local_results_and_survives_the_loss_of_a_node(tmp_path):
    if not shutil.which("unshare") or subprocess.run([*OWN_NETWORK, "true"]).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs a Linux network namespace")
    # Without this file Ray asks cloud metadata services where it runs, even with its statistics off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("max_workers: 1\n")
    quiet = {"HOME": str(tmp_path), "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    # `response` spreads only the wells beyond the sample that it fits at home.
    write_study(tmp_path / "wide", simulated_tables(wells=122, years=6, pumping=False))
    write_study(tmp_path / "long", simulated_tables(wells=3, years=10))
    script = [sys.executable, Path(__file__).with_name("two_nodes.py"), tmp_path]
    subprocess.run([*OWN_NETWORK, *script], env=os.environ | quiet, check=True, timeout=900)

    seen = json.loads((tmp_path / "seen.json").read_bytes())
    assert seen["nodes"] == [2, 1]
    assert set(seen["work"]) >= {
        "_fit_members",
        "_round",
        "fit_well",
        "fit_parents",
        "_fit_block",
    }
    assert set(Run(tmp_path / "cluster" / "long").models()) > set(known_models())
    on_cluster, local = numbers(tmp_path / "cluster"), numbers(tmp_path / "local")
    assert on_cluster.keys() == local.keys()
    assert [name for name in local if on_cluster[name] != local[name]] == []


def numbers(folder):
    """Every table, array and weight, byte for byte. The other files hold times or addresses in memory."""
    kinds = (".parquet", ".npy", ".safetensors", ".ubj")
    # A cache's folder is named after the fit that it belongs to, time included.
    return {
        re.sub(r"(cache/[^/]+)/[^/]+", r"\1", path.relative_to(folder).as_posix()): path.read_bytes()
        for path in folder.rglob("*")
        if path.suffix in kinds
    }
