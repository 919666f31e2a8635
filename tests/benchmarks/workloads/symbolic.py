"""Workloads of the other groups, with some of their sizes left open when they are exported."""

import dataclasses


@dataclasses.dataclass
class SymbolicCase:
    workload: str
    open_sizes: str
    shapes: list[str]  # Of the first inputs, as `jax.export.symbolic_shape` reads them. The rest are static.
    constraints: tuple[str, ...] = ()

    @property
    def file_name(self) -> str:
        return f"symbolic_{self.open_sizes.replace(', ', '_')}.mlir"


SYMBOLIC_CASES = [
    SymbolicCase("jacobi", "h, w", ["h, w"], ("h >= 3", "w >= 3")),
    SymbolicCase("kv_cache_step", "length", ["_, length, _"] * 2),
    SymbolicCase("rotary", "length", ["length, ..."] * 3),
    SymbolicCase("rolling_std", "n", ["n"], ("n >= 20",)),
    SymbolicCase("symmetrize", "n", ["n, n"]),
    SymbolicCase("nearest_center", "points", ["points, _"]),
    SymbolicCase("embedding_bag", "bags", ["...", "bags, _"]),
    SymbolicCase("message_sum", "nodes, edges", ["nodes, ...", "edges, ...", "edges", "edges"]),
    SymbolicCase("edge_softmax", "nodes, edges", ["nodes, _", "nodes, _", "edges", "edges"]),
    SymbolicCase("histogram", "n", ["n", "n"]),
    SymbolicCase("bias_gelu", "rows, columns", ["rows, columns", "columns"]),
    SymbolicCase("softmax", "rows", ["rows, _"]),
    SymbolicCase("softmax", "rows, columns", ["rows, columns"]),
    SymbolicCase("residual_layer_norm", "rows", ["rows, _"] * 2),
    SymbolicCase("adam", "n", ["n"] * 4),
    SymbolicCase("standardize_columns", "rows", ["rows, _"]),
    SymbolicCase("nbody", "n", ["n, _", "n"]),
    SymbolicCase("matmul", "m", ["m, _"]),
    SymbolicCase("matmul", "m, k, n", ["m, k", "k, n"]),
    SymbolicCase("bert_down", "m", ["m, _"]),
    SymbolicCase("gnn_weight_grad", "k", ["k, _", "k, _"]),
    SymbolicCase("small_matmuls", "batch", ["batch, ..."] * 2),
    SymbolicCase("causal_attention", "length", ["_, length, _"] * 3),
    SymbolicCase("transformer", "length", ["length, _"]),
    SymbolicCase("residual_conv", "side", ["_, _, side, side"]),
    SymbolicCase("mlp_train_step", "batch", ["...", "...", "batch, _", "batch"]),
]
