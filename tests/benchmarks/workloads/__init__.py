"""Importing this package registers every workload, a module for each group."""

from workloads import everyday, families, fusion, indexing, latency, linalg, models, networks, products, views

GROUPS = [
    module.__name__.rpartition(".")[2]
    for module in (views, indexing, fusion, models, latency, everyday, products, networks, linalg, families)
]
