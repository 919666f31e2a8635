"""`send_ue_recv` with the op `mul`, forward and backward: Lazuli's C++ API beside JAX and PyTorch.

Each system runs in a process of its own. It reads x, y, src, dst and the result's gradient from input0.npy
and so on, writes the result and the gradients of x and y to output0.npy and so on, and prints two numbers:
the median time in µs, and how many bytes a call adds to the process's peak resident memory, beyond its
results.
"""
