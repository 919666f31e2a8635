"""Single products and convolutions, in the shapes that real networks give them."""

import numpy as np

from arrays import BF16, Inputs, convert
from frameworks import F, jax, jnp, torch
from layers import CONVOLUTION_LAYOUTS, channels_last_filters, jax_convolution
from workload import Array, Arrays, Outputs, workload


def product(name: str, form: str, dtype: np.typing.DTypeLike = np.float32, **sizes: int) -> None:
    """[m, k] times [k, n], perhaps in a batch. A `t` in `form` marks an operand that is stored transposed."""

    @workload(name, **sizes)
    def work(r: Inputs, m: int, k: int, n: int, batch: int = 0) -> Arrays:
        leading = (batch,) if batch else ()
        lhs = r.normal(*leading, *((k, m) if form[0] == "t" else (m, k)))
        rhs = r.normal(*leading, *((n, k) if form[1] == "t" else (k, n)), scale=k**-0.5)
        return [convert(lhs, dtype), convert(rhs, dtype)]

    def oriented(*operands: Array) -> list[Array]:
        return [x.mT if stored == "t" else x for x, stored in zip(operands, form, strict=True)]

    narrow = np.dtype(dtype).itemsize == 2

    @work.in_jax
    def _(*operands: Array) -> Outputs:
        return (jnp.matmul(*oriented(*operands), preferred_element_type="float32" if narrow else None),)

    @work.in_torch
    def _(*operands: Array) -> Outputs:
        # On a CPU, PyTorch has no other way to an f32 result.
        lhs, rhs = (x.float() if narrow else x for x in oriented(*operands))
        return (lhs @ rhs,)


def convolution(name: str, layout: str, window: int, stride: int = 1, grad: str = "", **sizes: int) -> None:
    """Without `outputs` among the sizes it is depthwise. `grad` is "input" or "filters"."""
    channel_axis = layout.index("C")
    is_depthwise = "outputs" not in sizes

    def groups(x: Array, axis: int) -> int:
        return x.shape[axis] if is_depthwise else 1

    @workload(name, **sizes)
    def work(r: Inputs, side: int, channels: int, outputs: int = 0, batch: int = 1) -> Arrays:
        def image(count: int, extent: int) -> np.ndarray:
            return r.normal(*({"N": batch, "C": count}.get(axis, extent) for axis in layout))

        counts = {"O": outputs or channels, "I": 1 if is_depthwise else channels}
        shape = [counts.get(axis, window) for axis in CONVOLUTION_LAYOUTS[layout][1]]
        inputs = [image(channels, side), r.normal(*shape, scale=counts["I"] ** -0.5 / window)]
        output_side = (side - 1 - (window - 1) % 2) // stride + 1
        return [*inputs, image(counts["O"], output_side)] if grad else inputs

    @work.in_jax
    def _(x: Array, filters: Array, upstream: Array = None) -> Outputs:
        def forward(x: Array, filters: Array) -> Array:
            return jax_convolution(x, filters, layout, stride, groups(x, channel_axis))

        if not grad:
            return (forward(x, filters),)
        return (jax.vjp(forward, x, filters)[1](upstream)[grad == "filters"],)

    @work.in_torch
    def _(x: Array, filters: Array, upstream: Array = None) -> Outputs:
        options = {"stride": stride, "padding": (window - 1) // 2, "groups": groups(x, 1)}
        if grad == "filters":
            result = torch.nn.grad.conv2d_weight(x, filters.shape, upstream, **options)
            return (result.permute(2, 3, 1, 0) if layout == "NHWC" else result,)
        if grad == "input":
            result = torch.nn.grad.conv2d_input(x.shape, filters, upstream, **options)
        else:
            result = F.conv2d(x, filters, **options)
        return (result.permute(0, 2, 3, 1) if layout == "NHWC" else result,)

    def channels_last(x: Array, filters: Array, *upstream: Array) -> Outputs:
        x, *upstream = (image.permute(0, 3, 1, 2) for image in (x, *upstream))
        return x, channels_last_filters(filters), *upstream

    if layout == "NHWC":
        work.torch_layout = channels_last


product("bert_qkv", "nn", m=128, k=768, n=2304)
product("bert_down", "nt", m=128, k=3072, n=768)
product("bert_scores", "nt", batch=12, m=128, k=64, n=128)
product("bert_context", "nn", batch=12, m=128, k=128, n=64)
product("vit_projection", "nt", m=197, k=768, n=768)
product("vit_scores", "nt", batch=12, m=197, k=64, n=197)
product("gpt2_prefill", "nn", m=37, k=768, n=3072)
product("gpt2_decode", "nn", m=1, k=768, n=3072)
product("gpt2_logits", "nt", m=1, k=768, n=50257)
product("gpt2_beams", "nn", m=4, k=3072, n=768)
product("llama_decode", "nt", m=1, k=2048, n=5632)
product("llama_batch_decode", "nt", m=8, k=2048, n=2048)
product("llama_prefill", "nt", m=64, k=2048, n=2048)
product("llama_grouped_scores", "nt", batch=8, m=4, k=128, n=1024)
product("llama_decode_context", "nn", batch=32, m=1, k=512, n=128)
product("mlp_weight_grad", "tn", m=784, k=256, n=512)
product("mlp_input_grad", "nt", m=256, k=512, n=784)
product("mlp_head", "nn", m=256, k=512, n=10)
product("mlp_head_grad", "tn", m=512, k=256, n=10)
product("lora_up", "nn", m=512, k=8, n=768)
product("gnn_features", "nn", m=20_000, k=64, n=32)
product("gnn_weight_grad", "tn", m=64, k=20_000, n=32)
product("transposed_matvec", "tn", m=1024, k=1024, n=1)
product("both_transposed", "tt", m=384, k=512, n=640)
product("odd_sizes", "nn", m=131, k=257, n=67)
product("tiny", "nn", m=16, k=16, n=16)
product("tiny_batched", "nn", batch=2000, m=4, k=4, n=4)
product("large_square", "nn", m=1024, k=1024, n=1024)
product("f64_square", "nn", np.float64, m=512, k=512, n=512)
product("f64_normal_equations", "tn", np.float64, m=100, k=5000, n=100)
product("bf16_prefill", "nt", BF16, m=128, k=1024, n=1024)
product("bf16_decode", "nt", BF16, m=1, k=2048, n=2048)
product("f16_projection", "nn", np.float16, m=128, k=768, n=768)

convolution("resnet_stem", "NCHW", 7, stride=2, side=224, channels=3, outputs=64)
convolution("resnet_stem_nhwc", "NHWC", 7, stride=2, side=224, channels=3, outputs=64)
convolution("resnet_3x3", "NCHW", 3, side=28, channels=128, outputs=128)
convolution("resnet_3x3_nhwc", "NHWC", 3, side=56, channels=64, outputs=64)
convolution("resnet_deep", "NCHW", 3, side=7, channels=512, outputs=512)
convolution("resnet_deep_nhwc", "NHWC", 3, side=14, channels=256, outputs=256)
convolution("resnet_strided", "NCHW", 3, stride=2, side=56, channels=64, outputs=128)
convolution("resnet_1x1", "NCHW", 1, side=56, channels=64, outputs=256)
convolution("resnet_shortcut_nhwc", "NHWC", 1, stride=2, side=28, channels=512, outputs=1024)
convolution("mobilenet_1x1_nhwc", "NHWC", 1, side=56, channels=144, outputs=24)
convolution("mobilenet_depthwise", "NCHW", 3, side=28, channels=192)
convolution("mobilenet_depthwise_nhwc", "NHWC", 3, stride=2, side=112, channels=96)
convolution("conv_input_grad", "NCHW", 3, grad="input", batch=4, side=28, channels=64, outputs=64)
convolution("conv_filter_grad", "NCHW", 3, grad="filters", batch=4, side=28, channels=64, outputs=64)
convolution("strided_input_grad_nhwc", "NHWC", 3, 2, grad="input", batch=8, side=32, channels=32, outputs=64)
convolution(
    "strided_filter_grad_nhwc", "NHWC", 3, 2, grad="filters", batch=8, side=32, channels=32, outputs=64
)
convolution("depthwise_input_grad", "NCHW", 3, grad="input", batch=2, side=28, channels=96)
convolution("depthwise_filter_grad_nhwc", "NHWC", 3, grad="filters", batch=2, side=28, channels=96)
