"""Installs the peers from conda-forge, each in an environment of its own."""

import asyncio
import pathlib
import sys

import rattler

PACKAGES = {
    "jax": ["python=3.12", "jax=0.10.2", "jaxlib=0.10.2=cpu*"],
    # Inductor needs the environment's own g++: with Debian's it silently emits scalar code.
    "torch": ["python=3.13", "pytorch=2.14.1=cpu_mkl*", "numpy", "gxx"],
}


async def _install(packages: list[str], prefix: pathlib.Path) -> None:
    specs = [rattler.MatchSpec(package, strict=False) for package in packages]
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


def environment(name: str, peers_folder: pathlib.Path) -> pathlib.Path:
    """The prefix of that environment, which is installed first unless it is there already."""
    prefix = peers_folder / name
    receipt, contents = prefix / "installed", " ".join([name, *PACKAGES[name]]) + "\n"
    if not receipt.exists() or receipt.read_text() != contents:
        print(f"installing {' '.join(PACKAGES[name])} in {prefix}", file=sys.stderr)
        asyncio.run(_install(PACKAGES[name], prefix))
        receipt.write_text(contents)
    return prefix
