"""Whole programs, as people write them in JAX."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from program import Tree, integers, key, normal, program

Weights = dict[str, Array]


def cross_entropy(logits: Array, labels: Array) -> Array:
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], axis=1).mean()


def attention(q: Array, k: Array, v: Array, mask: Array) -> Array:
    scores = jnp.einsum("...qd,...kd->...qk", q, k) * q.shape[-1] ** -0.5
    return jax.nn.softmax(jnp.where(mask, scores, -jnp.inf)) @ v


@program({"hidden": normal(12, 20), "out": normal(20, 5)}, normal(9, 12), key(1))
def dropout_mlp(weights: Weights, x: Array, rng: Array) -> tuple[Array, Array]:
    rng, mask_rng, noise_rng = jax.random.split(rng, 3)
    hidden = jax.nn.gelu(
        (x + 0.1 * jax.random.normal(noise_rng, x.shape)) @ weights["hidden"], approximate=False
    )
    kept = jax.random.bernoulli(mask_rng, 0.8, hidden.shape)
    return jnp.where(kept, hidden / 0.8, 0) @ weights["out"], rng


@program(
    {"conv": normal(3, 3, 2, 6, scale=0.3), "depthwise": normal(3, 3, 1, 6, scale=0.3), "out": normal(24, 4)},
    normal(3, 14, 14, 2),
    integers(0, 4, 3),
)
def cnn_gradient(weights: Weights, images: Array, labels: Array) -> Tree:
    layout = ("NHWC", "HWIO", "NHWC")

    def loss(w: Weights, x: Array) -> Array:
        x = lax.conv_general_dilated(x, w["conv"], (2, 2), "SAME", dimension_numbers=layout)
        x = jax.nn.relu(jax.nn.standardize(x, axis=(0, 1, 2)))
        x = lax.conv_general_dilated(
            x, w["depthwise"], (1, 1), "SAME", dimension_numbers=layout, feature_group_count=6
        )
        x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")
        x = lax.reduce_window(x, 0.0, lax.add, (1, 2, 2, 1), (1, 2, 2, 1), "VALID") / 4
        return cross_entropy(x.reshape(len(x), -1) @ w["out"], labels)

    return jax.value_and_grad(loss, (0, 1))(weights, images)


@program({"embed": normal(30, 8), "qkv": normal(8, 24, scale=0.4)}, integers(0, 30), key(2))
def sampling_decoder(weights: Weights, first: Array, rng: Array) -> Tree:
    length = 10

    def step(state: tuple[Array, ...]) -> Tree:
        t, tokens, keys, values = state
        q, k, v = jnp.split(weights["embed"][tokens[t]] @ weights["qkv"], 3)
        keys, values = keys.at[t].set(k), values.at[t].set(v)
        logits = weights["embed"] @ attention(q[None], keys, values, jnp.arange(length) <= t)[0]
        best, candidates = lax.top_k(logits, 8)
        nucleus = jnp.cumsum(jax.nn.softmax(best)) - jax.nn.softmax(best) < 0.9
        choice = jax.random.categorical(jax.random.fold_in(rng, t), jnp.where(nucleus, best, -jnp.inf))
        return t + 1, tokens.at[t + 1].set(candidates[choice]), keys, values

    cache = jnp.zeros((length, 8))
    start = (0, jnp.zeros(length, jnp.int32).at[0].set(first), cache, cache)
    return lax.while_loop(lambda state: state[0] < length - 1, step, start)


@program({"input": normal(5, 24, scale=0.4), "state": normal(6, 24, scale=0.4)}, normal(7, 3, 5))
def lstm_with_remat(weights: Weights, xs: Array) -> Tree:
    def loss(w: Weights) -> Array:
        @jax.checkpoint
        def cell(state: tuple[Array, Array], x: Array) -> Tree:
            enter, forget, leave, news = jnp.split(x @ w["input"] + state[0] @ w["state"], 4, axis=1)
            memory = jax.nn.sigmoid(forget) * state[1] + jax.nn.sigmoid(enter) * jnp.tanh(news)
            hidden = jax.nn.sigmoid(leave) * jnp.tanh(memory)
            return (hidden, memory), hidden

        return jnp.sum(lax.scan(cell, (jnp.zeros((3, 6)), jnp.zeros((3, 6))), xs)[1] ** 2)

    return jax.grad(loss)(weights)


@program(normal(17), normal(17, scale=3), integers(1, 2))
def guarded_update(w: Array, gradient: Array, schedule: Array) -> Array:
    norm = jnp.linalg.norm(gradient)
    clipped = lax.cond(norm > 1, lambda: gradient / norm, lambda: gradient)
    rate = lax.switch(schedule, [lambda: 0.1, lambda: 0.1 * jnp.cos(norm), lambda: 0.0])
    return jnp.asarray(lax.cond(jnp.isfinite(norm), lambda: w - rate * clipped, lambda: w))


@program(np.array([2.0, 0.0]), x64=True)
def adaptive_ode(start: Array) -> Tree:
    def slope(y: Array) -> Array:
        return jnp.stack([y[1], (1 - y[0] ** 2) * y[1] - y[0]])

    def step(state: tuple[Array, ...]) -> Tree:
        t, dt, y = state
        euler = y + dt * slope(y)
        heun = y + dt / 2 * (slope(y) + slope(euler))
        error = jnp.abs(heun - euler).max() / 1e-2
        t, y = jnp.where(error < 1, t + dt, t), jnp.where(error < 1, heun, y)
        return t, dt * jnp.clip(0.9 * error**-0.5, 0.2, 5), y

    return lax.while_loop(lambda state: state[0] < 2, step, (0.0, 0.1, start))


@program(normal(4, 4, scale=0.4), normal(2, 4), normal(12, 2))
def kalman_filter(transition: Array, sensor: Array, readings: Array) -> Tree:
    def step(belief: tuple[Array, Array], reading: Array) -> Tree:
        mean = transition @ belief[0]
        covariance = transition @ belief[1] @ transition.T + 0.1 * jnp.eye(4)
        innovation = sensor @ covariance @ sensor.T + jnp.eye(2)
        gain = jnp.linalg.solve(innovation, sensor @ covariance).T
        likelihood = jax.scipy.stats.multivariate_normal.logpdf(reading, sensor @ mean, innovation)
        return (mean + gain @ (reading - sensor @ mean), covariance - gain @ sensor @ covariance), likelihood

    return lax.scan(step, (jnp.zeros(4), jnp.eye(4)), readings)


@program(normal(2, 19, 8), normal(2, 19, 8), normal(2, 19, 8))
def captured_mask(q: Array, k: Array, v: Array) -> Array:
    band = np.tril(np.ones((19, 19), bool)) & np.triu(np.ones((19, 19), bool), -4)
    positions = np.sin(np.arange(19 * 8, dtype=np.float32)).reshape(19, 8)
    return attention(q + positions, k + positions, v, jnp.asarray(band))


@program(normal(15, 2, dtype=np.float64), normal(15, dtype=np.float64), x64=True)
def gaussian_process(x: Array, y: Array) -> Tree:
    def evidence(scale: Array) -> Array:
        kernel = jnp.exp(-scale * jnp.sum((x[:, None] - x) ** 2, axis=-1)) + 0.1 * jnp.eye(len(x))
        factor = jax.scipy.linalg.cho_factor(kernel)
        return jnp.asarray(y @ jax.scipy.linalg.cho_solve(factor, y) + jnp.linalg.slogdet(kernel)[1])

    return jax.value_and_grad(evidence)(0.7)


@program(
    {
        "qkv": normal(16, 48, scale=0.2, dtype=jnp.bfloat16),
        "out": normal(16, 16, scale=0.2, dtype=jnp.bfloat16),
    },
    normal(2, 7, 16, dtype=jnp.bfloat16),
)
def bf16_transformer(weights: Weights, x: Array) -> Array:
    normed = x * lax.rsqrt(jnp.mean(x.astype(jnp.float32) ** 2, -1, keepdims=True)).astype(x.dtype)
    q, k, v = jnp.split((normed @ weights["qkv"]).reshape(2, 7, 6, 8), 3, axis=2)
    mixed = jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape)
    return x + jax.nn.silu(mixed @ weights["out"])


@program(normal(20, 6), normal(20, 6), normal(20, 6) ** 2, integers(0, 20, 11, 3), donated=(0, 1, 2))
def adam_on_embeddings(table: Array, mean: Array, variance: Array, bags: Array) -> tuple[Array, Array, Array]:
    gradient = jax.grad(lambda t: jax.nn.softplus(t[bags].sum(1)).mean())(table)
    mean, variance = 0.9 * mean + 0.1 * gradient, 0.99 * variance + 0.01 * gradient**2
    return table - 0.01 * mean / (jnp.sqrt(variance) + 1e-8), mean, variance


@program(normal(13, 6), normal(6, 4), normal(4, 6, 6))
def mixture_of_experts(x: Array, router: Array, experts: Array) -> Array:
    gates, chosen = lax.top_k(jax.nn.softmax(x @ router), 2)
    order = jnp.argsort(chosen.ravel())
    outputs = lax.ragged_dot(jnp.repeat(x, 2, axis=0)[order], experts, jnp.bincount(chosen.ravel(), length=4))
    return jnp.einsum("tk,tkd->td", gates, outputs[jnp.argsort(order)].reshape(13, 2, 6))


@program(normal(40, 3), key(3))
def k_means(points: Array, rng: Array) -> Tree:
    def step(_: int, centers: Array) -> Array:
        nearest = jnp.argmin(jnp.sum((points[:, None] - centers) ** 2, -1), 1)
        counts = jnp.maximum(jnp.bincount(nearest, length=4), 1)
        return jax.ops.segment_sum(points, nearest, 4) / counts[:, None]

    return lax.fori_loop(0, 5, step, jax.random.permutation(rng, points)[:4])


@program(normal(6), key(4))
def particle_filter(readings: Array, rng: Array) -> Tree:
    def step(particles: Array, inputs: tuple[Array, Array]) -> Tree:
        move_rng, pick_rng = jax.random.split(inputs[1])
        particles += jax.random.truncated_normal(move_rng, -2, 2, particles.shape)
        weights = jax.nn.softmax(jax.scipy.stats.t.logpdf(particles - inputs[0], 3))
        picks = jnp.searchsorted(jnp.cumsum(weights), jax.random.uniform(pick_rng, (33,)))
        return particles[picks], jnp.median(particles)

    return lax.scan(step, jnp.zeros(33), (readings, jax.random.split(rng, 6)))


@program(normal(11, 5), integers(0, 11, 30), integers(0, 11, 30))
def graph_attention_gradient(x: Array, source: Array, target: Array) -> Tree:
    def loss(h: Array) -> Array:
        scores = jax.nn.leaky_relu(jnp.sum(h[source] * h[target], 1))
        weights = jnp.exp(scores - jax.ops.segment_max(scores, target, 11)[target])
        weights /= jax.ops.segment_sum(weights, target, 11)[target]
        return jnp.sum(jax.ops.segment_sum(weights[:, None] * h[source], target, 11) ** 2)

    return jax.grad(loss)(x)


@program(normal(21, 4, scale=0.5), normal(21, 4))
def state_space_scan(decay: Array, x: Array) -> Tree:
    return lax.associative_scan(lambda a, b: (a[0] * b[0], b[0] * a[1] + b[1]), (decay, x))


@program(integers(-128, 128, 5, 16, dtype=np.int8), integers(-128, 128, 16, 7, dtype=np.int8))
def quantized_layer(x: Array, w: Array) -> Array:
    sums = jnp.dot(x, w, preferred_element_type=jnp.int32)
    return jnp.clip(jnp.round(sums / 256), -128, 127).astype(jnp.int8)


@program(normal(9, 11, 2))
def image_pipeline(image: Array) -> Tree:
    blurred = jax.scipy.signal.convolve2d(jnp.pad(image[..., 0], 1, "reflect"), jnp.ones((3, 3)) / 9, "valid")
    warped = jax.scipy.ndimage.map_coordinates(blurred, [image[..., 0] * 3 + 4, image[..., 1] * 3 + 5], 1)
    return jax.image.resize(image, (5, 16, 2), "cubic"), jnp.roll(warped, 2, 1), jnp.histogram(image, 6)
