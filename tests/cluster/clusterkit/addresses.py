"""The machines' names and addresses. boot.sh routes a pod network to each node, in this order."""

API_HOST = "api.lab.example"
REGISTRY = "images.lab.example"

MASTERS = {"master-0": "192.0.2.11", "master-1": "192.0.2.12", "master-2": "192.0.2.13"}
NODES = {**MASTERS, "worker-0": "192.0.2.21", "worker-1": "192.0.2.22"}
BALANCER = "balancer"  # Also the DNS server, and a registry that has no image.
MACHINES = {**NODES, BALANCER: "192.0.2.10"}
LAPTOP = "laptop"  # The caller's own machine, on the lab's network.
