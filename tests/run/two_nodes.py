"""Runs `gwl train` here and on two Ray nodes, and loses one of them. `test_cluster` gives it its own network."""

import json
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import ray
from ray.cluster_utils import Cluster

from gwlcore import parallel
from gwlcore.cli import main
from gwlcore.models.bma import model as bma
from gwlcore.models.cnn import model as cnn
from gwlcore.models.nhits.model import NHits
from gwlcore.models.stack import members as stack
from gwlcore.models.tft.model import Tft
from gwlcore.models.transfer import model as transfer

NODE = {"num_cpus": 1, "object_store_memory": 100 << 20}
LOST_AT = ("_round", 3)
"""The third round of the first network: its seeds are then on both nodes."""


def shrink():
    """Tasks carry their sizes, so the nodes follow."""
    for sizes, smaller in [
        (NHits.SIZES, {"seeds": 2, "batch": 8, "steps": (60, 60), "dropout": 0.1}),
        (Tft.SIZES, {"seeds": 2, "batch": 8, "steps": (60, 60), "hidden": 8}),
        (stack.SIZES, {"rows": 300, "trees": 3, "boosting_rounds": 10, "network_steps": 10}),
        (cnn.SIZES, {"trials": 3, "epochs": 2}),
        (bma.SIZES, {"trees": 3}),
        (transfer.SIZES, {"seeds": 1}),
    ]:
        sizes["quick"] = replace(sizes["quick"], **smaller)


def train(folder, out, *options):
    for study, models in (("wide", "response"), ("long", "all")):
        arguments = [folder / study, "--out", folder / out / study, "--models", models, *options]
        assert (
            main(["train", *map(str, arguments), "--effort", "quick", "--horizon", "3", "--device", "cpu"])
            == 0
        )


def watched(on_ray, lose_node, sent):
    """`on_ray`, counting the calls for each kind of work. The node goes once the chosen call's tasks are out."""

    def counting(work, tasks):
        def handed_out():
            yield from tasks
            if (work.__name__, sent[work.__name__]) == LOST_AT:
                lose_node()

        sent[work.__name__] += 1
        return on_ray(work, handed_out())

    return counting


if __name__ == "__main__":
    folder, sent, alive = Path(sys.argv[1]), Counter(), []
    shrink()
    nodes = Cluster(initialize_head=True, head_node_args=NODE | {"include_dashboard": False})
    try:
        second = nodes.add_node(**NODE)

        def lose_node():
            alive.append(sum(node["Alive"] for node in ray.nodes()))
            nodes.remove_node(second, allow_graceful=False)
            alive.append(len(nodes.list_all_nodes()))

        parallel._on_ray = watched(parallel._on_ray, lose_node, sent)
        train(folder, "cluster", "--cluster", nodes.address)
    finally:
        nodes.shutdown()
    train(folder, "local")
    (folder / "seen.json").write_text(json.dumps({"work": sorted(sent), "nodes": alive}))
