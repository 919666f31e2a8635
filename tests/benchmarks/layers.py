"""Layers that workloads of several groups share."""

from frameworks import jax, jnp, lax, torch
from workload import Array

# The layouts of the input, the filters and the output, by the first.
CONVOLUTION_LAYOUTS = {"NCHW": ("NCHW", "OIHW", "NCHW"), "NHWC": ("NHWC", "HWIO", "NHWC")}


def jax_layer_norm(x: Array) -> Array:
    return (x - x.mean(-1, keepdims=True)) * lax.rsqrt(x.var(-1, keepdims=True) + 1e-5)


def jax_cross_entropy(logits: Array, labels: Array) -> Array:
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], 1).mean()


def jax_convolution(x: Array, filters: Array, layout: str, stride: int = 1, groups: int = 1) -> Array:
    """Pads by half of the window, as PyTorch models do."""
    layouts = CONVOLUTION_LAYOUTS[layout]
    pad = (filters.shape[layouts[1].index("H")] - 1) // 2
    return lax.conv_general_dilated(
        x, filters, (stride, stride), [(pad, pad)] * 2, dimension_numbers=layouts, feature_group_count=groups
    )


def channels_last_filters(hwio: Array) -> Array:
    return hwio.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
