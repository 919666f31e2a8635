"""The peers' modules. Each peer runs in an environment of its own, where the other's names are None."""

import importlib.util

__all__ = ["F", "jax", "jnp", "lax", "torch"]

jax = jnp = lax = torch = F = None
if importlib.util.find_spec("jax"):
    import jax
    import jax.numpy as jnp
    from jax import lax
if importlib.util.find_spec("torch"):
    import torch
    import torch.nn.functional as F
