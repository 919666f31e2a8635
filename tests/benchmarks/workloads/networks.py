"""Whole networks at inference, with random weights that are inputs of the program."""

from collections.abc import Callable

from arrays import Inputs
from frameworks import F, jax, jnp, lax
from layers import channels_last_filters, jax_convolution, jax_layer_norm
from workload import Array, Arrays, Outputs, workload

# The channels and the stride of each residual block.
RESNET_BLOCKS = [(64, 1), (64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), (512, 1)]


@workload(side=224)
def resnet18(r: Inputs, side: int) -> Arrays:
    def layer(window: int, inputs: int, outputs: int) -> Arrays:
        """The filters, and then the batch norm's mean, variance, gain and bias."""
        filters = r.normal(window, window, inputs, outputs, scale=inputs**-0.5 / window)
        statistics = [r.normal(outputs, scale=0.1), r.uniform(0.5, 1.5, outputs)]
        return [filters, *statistics, r.uniform(0.8, 1.2, outputs), r.normal(outputs, scale=0.1)]

    weights, inputs = layer(7, 3, 64), 64
    for channels, stride in RESNET_BLOCKS:
        weights += layer(3, inputs, channels) + layer(3, channels, channels)
        if stride > 1:
            weights += layer(1, inputs, channels)
        inputs = channels
    return [r.normal(1, side, side, 3), *weights, r.weight(512, 1000), r.normal(1000)]


def _resnet_features(
    layer: Callable[..., Array],
    relu: Callable[..., Array],
    pool: Callable[..., Array],
    x: Array,
    weights: Outputs,
) -> Array:
    layers = (weights[i : i + 5] for i in range(0, len(weights), 5))
    x = pool(relu(layer(x, 2, *next(layers))))
    for _, stride in RESNET_BLOCKS:
        y = relu(layer(x, stride, *next(layers)))
        y = layer(y, 1, *next(layers))
        x = relu(y + (layer(x, stride, *next(layers)) if stride > 1 else x))
    return x


@resnet18.in_jax
def _(image: Array, *weights: Array) -> Outputs:
    def layer(
        x: Array, stride: int, filters: Array, mean: Array, var: Array, gain: Array, bias: Array
    ) -> Array:
        return (jax_convolution(x, filters, "NHWC", stride) - mean) * (lax.rsqrt(var + 1e-5) * gain) + bias

    def pool(x: Array) -> Array:
        return lax.reduce_window(
            x, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), [(0, 0), (1, 1), (1, 1), (0, 0)]
        )

    features = _resnet_features(layer, jax.nn.relu, pool, image, weights[:-2])
    return (features.mean((1, 2)) @ weights[-2] + weights[-1],)


@resnet18.in_torch
def _(image: Array, *weights: Array) -> Outputs:
    def layer(x: Array, stride: int, filters: Array, *norm: Array) -> Array:
        return F.batch_norm(F.conv2d(x, filters, stride=stride, padding=filters.shape[-1] // 2), *norm)

    features = _resnet_features(layer, F.relu, lambda x: F.max_pool2d(x, 3, 2, 1), image, weights[:-2])
    return (features.mean((2, 3)) @ weights[-2] + weights[-1],)


def _resnet_channels_last(image: Array, *weights: Array) -> Outputs:
    return image.permute(0, 3, 1, 2), *(channels_last_filters(w) if w.ndim == 4 else w for w in weights)


resnet18.torch_layout = _resnet_channels_last

BERT_LAYERS, BERT_HEADS, BERT_WIDTH, BERT_TOKENS = 12, 12, 768, 30522


@workload(length=128)
def bert_base(r: Inputs, length: int) -> Arrays:
    def dense(inputs: int, outputs: int) -> Arrays:
        return [r.weight(inputs, outputs), r.normal(outputs, scale=0.1)]

    def norm() -> Arrays:
        return [r.uniform(0.8, 1.2, BERT_WIDTH), r.normal(BERT_WIDTH, scale=0.1)]

    weights = norm()
    for _ in range(BERT_LAYERS):
        for _ in ("query", "key", "value", "output"):
            weights += dense(BERT_WIDTH, BERT_WIDTH)
        weights += norm() + dense(BERT_WIDTH, 4 * BERT_WIDTH) + dense(4 * BERT_WIDTH, BERT_WIDTH) + norm()
    tokens, attended = r.index(BERT_TOKENS, length), r.uniform(0, 1, length) < 0.9
    return [tokens, attended, r.normal(BERT_TOKENS, BERT_WIDTH), r.normal(length, BERT_WIDTH), *weights]


def _encode(
    dense: Callable[..., Array],
    norm: Callable[..., Array],
    attention: Callable[..., Array],
    gelu: Callable[..., Array],
    x: Array,
    weights: Outputs,
) -> Outputs:
    pairs = (weights[i : i + 2] for i in range(0, len(weights), 2))
    x = norm(x, *next(pairs))
    for _ in range(BERT_LAYERS):
        q, k, v = (dense(x, *next(pairs)).reshape(len(x), BERT_HEADS, -1).swapaxes(0, 1) for _ in range(3))
        context = attention(q, k, v).swapaxes(0, 1).reshape(x.shape)
        x = norm(x + dense(context, *next(pairs)), *next(pairs))
        hidden = gelu(dense(x, *next(pairs)))
        x = norm(x + dense(hidden, *next(pairs)), *next(pairs))
    return (x,)


@bert_base.in_jax
def _(tokens: Array, attended: Array, embeddings: Array, positions: Array, *weights: Array) -> Outputs:
    return _encode(
        dense=lambda x, w, bias: x @ w + bias,
        norm=lambda x, gain, bias: jax_layer_norm(x) * gain + bias,
        attention=lambda q, k, v: jax.nn.softmax(jnp.where(attended, q @ k.mT / 8, -1e9)) @ v,
        gelu=lambda x: jax.nn.gelu(x, approximate=False),
        x=embeddings[tokens] + positions,
        weights=weights,
    )


@bert_base.in_torch
def _(tokens: Array, attended: Array, embeddings: Array, positions: Array, *weights: Array) -> Outputs:
    return _encode(
        dense=lambda x, w, bias: bias.addmm(x, w),
        norm=lambda x, gain, bias: F.layer_norm(x, gain.shape, gain, bias),
        attention=lambda q, k, v: F.scaled_dot_product_attention(q[None], k[None], v[None], attended[None])[
            0
        ],
        gelu=F.gelu,
        x=embeddings[tokens] + positions,
        weights=weights,
    )
