"""Compares the gpt2 example with transformers: greedy tokens, decoding speed and the time to the first token.

Run it with a Python that has torch and transformers. It fails if any token differs.
"""

import argparse
import concurrent.futures
import ctypes
import mmap
import os
import pathlib
import re
import subprocess
import sys
import tempfile
import time

import torch
import transformers

PROMPTS = [
    "The quick brown fox jumps",
    "In 1969, Zoë's café in São Paulo sold 1,250 pastries  a day 🙂.\n\nWhy? Because",
    "A compiler translates a program from one language into another. It first reads the text and builds a "
    "tree, then checks the types, then rewrites the tree so that it runs faster, and last chooses the "
    "instructions of the machine. Each of these steps can fail, and a good compiler says clearly why. "
    "The hardest of them is",
]


def read_bandwidth(size: int) -> float:
    """The best bytes per second at which all cores read a buffer of huge pages, by memchr or by a sum."""
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_HUGEPAGE)
    floats = torch.frombuffer(memory, dtype=torch.float32).zero_()
    parts = floats.chunk(len(os.sched_getaffinity(0)))
    memchr = ctypes.CDLL(None).memchr

    def scan(part: torch.Tensor) -> None:
        memchr(ctypes.c_void_p(part.data_ptr()), 1, ctypes.c_size_t(part.nbytes))

    times = []
    with concurrent.futures.ThreadPoolExecutor(len(parts)) as pool:
        for read in [lambda: list(pool.map(scan, parts))] * 10 + [floats.sum] * 10:
            start = time.perf_counter()
            read()
            times.append(time.perf_counter() - start)
    return size / min(times)


def run_transformers(model: torch.nn.Module, prompt: list[int], count: int) -> tuple[list[int], float]:
    """All tokens, and tokens per second. A plain loop spares it the overhead of `generate`."""
    text, times = list(prompt), []
    new, cache = prompt, None
    with torch.inference_mode():
        for _ in range(count):
            output = model(torch.tensor([new]), cache, use_cache=True)
            new, cache = [int(output.logits[0, -1].argmax())], output.past_key_values
            if new == [model.config.eos_token_id]:
                break
            text += new
            times.append(time.perf_counter())
    return text, (len(times) - 2) / (times[-1] - times[1])


def run_lazuli(command: list[str], cache: str) -> tuple[list[int], float]:
    """All tokens, and tokens per second."""
    env = os.environ | {"LAZULI_CACHE_DIR": cache}
    result = subprocess.run(command, env=env, text=True, capture_output=True, check=True)
    [speed] = re.findall(r"([\d.]+) tokens/s", result.stderr)
    return [int(token) for token in result.stdout.split()], float(speed)


def seconds_to_run(command: list[str], cache: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, env=os.environ | {"LAZULI_CACHE_DIR": cache}, capture_output=True, check=True)
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=pathlib.Path, help="holds openai-community/gpt2")
    parser.add_argument("--program", default="build/bin/gpt2")
    parser.add_argument("--tokens", type=int, default=64, help="for each prompt; at least 3")
    options = parser.parse_args()

    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(options.folder).eval()
    config = model.config
    # A step reads each weight once, but for the table of positions, and the keys and values so far.
    weight_bytes = sum(weight.nbytes for name, weight in model.named_parameters() if "wpe" not in name)
    cache_bytes_per_token = 2 * config.n_layer * config.n_embd * 4
    bandwidth = read_bandwidth(weight_bytes)
    print(f"memory read bandwidth: {bandwidth / 1e9:.1f} GB/s")
    print("prompt  equal  tokens/s  transformers  ratio   GB/s  of bandwidth  first token: cold s  warm s")

    all_equal = True
    for prompt in PROMPTS:
        prompt_tokens = tokenizer.encode(prompt)
        command = [options.program, "--ids", str(options.folder), prompt]
        with tempfile.TemporaryDirectory() as cache:
            cold = seconds_to_run([*command, "--tokens=1"], cache)
            warm = seconds_to_run([*command, "--tokens=1"], cache)
            tokens, speed = run_lazuli([*command, f"--tokens={options.tokens}"], cache)
        expected, peer_speed = run_transformers(model, prompt_tokens, options.tokens)
        all_equal &= tokens == expected
        rate = speed * (weight_bytes + cache_bytes_per_token * (len(prompt_tokens) + len(tokens)) / 2)
        print(
            f"{len(prompt_tokens):6}  {tokens == expected!s:5}  {speed:8.1f}  {peer_speed:12.1f}"
            f"  {speed / peer_speed:5.2f}  {rate / 1e9:5.1f}  {rate / bandwidth:12.0%}"
            f"  {cold:19.2f}  {warm:6.2f}"
        )
    return 0 if all_equal else 1


if __name__ == "__main__":
    sys.exit(main())
