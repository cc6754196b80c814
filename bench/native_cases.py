"""Each routine of the native API as a call on row-major tensors, with PyTorch's way to the same result."""

import importlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

# Left free, two of PyTorch's spinning threads can share a core for seconds, and each call then takes milliseconds.
CORES = os.sched_getaffinity(0)
os.environ["OMP_PROC_BIND"] = "true"
torch: Any = importlib.import_module("torch")
os.sched_setaffinity(0, CORES)

ROWS, PLAIN, TRANS, UPPER, LEFT, HOST = 101, 111, 112, 121, 141, -1

# blaslift.h's number, then PyTorch's types for the inputs, the sums and the output.
TYPES = {
    "f32": (0, torch.float32, torch.float32, torch.float32),
    "f64": (1, torch.float64, torch.float64, torch.float64),
    "c32": (2, torch.complex64, torch.complex64, torch.complex64),
    "c64": (3, torch.complex128, torch.complex128, torch.complex128),
    "bf16": (4, torch.bfloat16, torch.float32, torch.bfloat16),
    "f16": (5, torch.float16, torch.float32, torch.float16),
    "i64": (6, torch.int64, torch.int64, torch.int64),
    "bf16_to_f32": (7, torch.bfloat16, torch.float32, torch.float32),
    "i8_to_i32": (9, torch.int8, torch.int32, torch.int32),
    "f32_to_f64": (10, torch.float32, torch.float64, torch.float64),
    "f32_via_f64": (12, torch.float32, torch.float64, torch.float32),
}


@dataclass
class Case:
    function: str
    arguments: list[Any]  # Integers, and tensors for their addresses.
    output: Any
    peer: Callable[[], Any] | None  # Returns the same as the call leaves in the output.


class Operands:
    def __init__(self, type_name: str, pinned: bool = False) -> None:
        self.name, self.pinned = type_name, pinned
        self.type, self.inputs, self.sums, self.outputs = TYPES[type_name]
        self.one, self.zero = self.scalar(1), self.scalar(0)

    def scalar(self, value: float) -> Any:
        return torch.tensor(value, dtype=self.sums)

    def input(self, *shape: int) -> Any:
        if self.inputs in (torch.int8, torch.int64):
            return torch.randint(-128, 128, shape, dtype=self.inputs, pin_memory=self.pinned)
        return torch.empty(shape, dtype=self.inputs, pin_memory=self.pinned).uniform_(-0.25, 0.75)

    def output(self, *shape: int) -> Any:
        return torch.zeros(shape, dtype=self.outputs, pin_memory=self.pinned)

    def widened(self, tensor: Any) -> Any:
        return tensor if self.inputs == self.outputs and "via" not in self.name else tensor.to(self.sums)


def on_vectors(name: str, o: Operands, n: int) -> Case:
    x, y, result = o.input(n), o.input(n), o.output()
    x2, y2, spare = x.clone(), y.clone(), torch.empty_like(x)

    def swap() -> Any:
        spare.copy_(x2)
        x2.copy_(y2)
        return y2.copy_(spare)

    def rot() -> Any:
        spare.copy_(x2)
        x2.mul_(0.6).add_(y2, alpha=0.8)
        return y2.mul_(0.6).sub_(spare, alpha=0.8)

    cases: dict[str, tuple[list[Any], Any, Callable[[], Any]]] = {
        "axpy": ([o.scalar(0.5), x, 1, y, 1, HOST], y, partial(y2.add_, x2, alpha=0.5)),
        "copy": ([x, 1, y, 1, HOST], y, partial(y2.copy_, x2)),
        "scal": ([o.scalar(-1), x, 1, HOST], x, partial(x2.mul_, -1)),
        "swap": ([x, 1, y, 1], y, swap),
        "rot": ([x, 1, y, 1, o.scalar(0.6), o.scalar(0.8)], y, rot),
        "dot": ([x, 1, y, 1, result, HOST], result, lambda: torch.dot(o.widened(x2), o.widened(y2))),
        "asum": ([x, 1, result, HOST], result, lambda: x2.abs().sum(dtype=o.outputs)),
        "nrm2": ([x, 1, result], result, partial(torch.linalg.vector_norm, x2)),
    }
    arguments, output, peer = cases[name]
    return Case(f"blaslift_{name}", [o.type, n, *arguments], output, peer)


def elementwise(name: str, o: Operands, n: int) -> Case:
    x, y = o.input(n).add_(0.5), o.output(n)
    function = getattr(torch, {"Sqr": "square", "Ln": "log"}.get(name, name.lower()))
    return Case(f"v{'sd'[o.type]}{name}", [n, x, y], y, partial(function, x, out=y.clone()))


def on_a_matrix(name: str, o: Operands, n: int) -> Case:
    a, x, y = o.input(n, n), o.input(n), o.output(n)
    routine, trans = name.removesuffix("_t"), TRANS if name.endswith("_t") else PLAIN
    op_a = a.T if trans == TRANS else a
    if routine == "gemv":
        arguments = [trans, n, n, o.one, a, n, x, 1, o.zero, y, 1, HOST]
        return Case("blaslift_gemv", [o.type, ROWS, *arguments], y, partial(torch.mv, op_a, x, out=y.clone()))
    if routine == "gbmv":
        band = n // 8
        return Case("blaslift_gbmv", [o.type, ROWS, PLAIN, n, n, band, band, o.one, a, n, x, 1, o.zero, y, 1], y, None)
    if routine == "ger":
        arguments = [n, n, o.one, x, 1, x, 1, a, n, HOST]
        return Case("blaslift_ger", [o.type, ROWS, *arguments], a, partial(a.clone().addr_, x, x))
    c = o.output(n, n)
    if routine == "dgmm":
        arguments = [LEFT, n, n, a, n, x, 1, c, n]
        return Case("blaslift_dgmm", [o.type, ROWS, *arguments], c, partial(torch.mul, a, x[:, None], out=c.clone()))
    b = o.input(n, n)
    arguments = [trans, PLAIN, n, n, o.one, a, n, o.scalar(2), b, n, c, n]
    return Case("blaslift_geam", [o.type, ROWS, *arguments], c, partial(torch.add, op_a, b, alpha=2, out=c.clone()))


def gemm(o: Operands, m: int, n: int, k: int) -> Case:
    a, b, c = o.input(m, k), o.input(k, n), o.output(m, n)
    arguments = [o.type, ROWS, PLAIN, PLAIN, m, n, k, o.one, a, k, b, n, o.zero, c, n, HOST]
    return Case("blaslift_gemm", arguments, c, partial(torch.mm, a, b, out=c.clone()) if o.type < 4 else None)


def batch(o: Operands, n: int, count: int, listed: bool = False) -> Case:
    a, b, c = o.input(count, n, n), o.input(count, n, n), o.output(count, n, n)

    def operand(tensor: Any) -> list[Any]:
        if listed:
            return [tensor.data_ptr() + torch.arange(count) * n * n * tensor.element_size(), n]
        return [tensor, n, n * n]

    operands = [o.one, *operand(a), *operand(b), o.zero, *operand(c)]
    function = "blaslift_gemm_batch" if listed else "blaslift_gemm_batch_strided"
    peer = partial(torch.bmm, a, b, out=c.clone())
    return Case(function, [o.type, ROWS, PLAIN, PLAIN, n, n, n, *operands, count, HOST], c, peer)


def on_matrices(name: str, o: Operands, n: int) -> Case:
    if name == "gemm":
        return gemm(o, n, n, n)
    if name in ("batch", "batch_strided"):
        return batch(o, n // 4, 64, listed=name == "batch")
    a, b, c = o.input(n, n), o.input(n, n), o.output(n, n)
    if name in ("min_plus", "plus_min"):
        c = o.output(n // 4, n // 4)
        a, b, n = a[: n // 4, : n // 4].clone(), b[: n // 4, : n // 4].clone(), n // 4
        arguments = [PLAIN, PLAIN, n, n, n, o.one, a, n, b, n, o.zero, 0, n, c, n]
        peers = {
            "min_plus": lambda: (a[:, :, None] + b).amin(1).clamp_(max=0),
            "plus_min": lambda: torch.minimum(a[:, :, None], b).sum(1),
        }
        return Case(f"blaslift_{name}", [o.type, ROWS, *arguments], c, peers[name])
    second = b if name == "herkx" else a
    arguments = [UPPER, PLAIN, n, n, o.one, a, n, *([b, n] if name == "herkx" else []), o.zero, c, n]
    # The first row is all within the triangle.
    return Case(f"blaslift_{name}", [o.type, ROWS, *arguments], c[0], lambda: (o.widened(a) @ o.widened(second).T)[0])


@dataclass
class Family:
    make: Callable[[str, Operands, int], Case]
    routines: dict[str, str]  # The types of each, beside f32 and f64.
    sizes: tuple[int, ...]


FAMILIES = [
    Family(
        on_vectors,
        dict.fromkeys(["axpy", "copy", "scal", "swap", "rot", "asum", "nrm2"], "bf16") | {"dot": "bf16 f32_to_f64"},
        (64, 200_000, 20_000_000),
    ),
    Family(elementwise, dict.fromkeys(["Sqr", "Exp", "Ln", "Tanh"], ""), (64, 200_000, 20_000_000)),
    Family(
        on_a_matrix,
        dict.fromkeys(["gemv", "gemv_t", "ger"], "bf16") | dict.fromkeys(["gbmv", "geam", "geam_t", "dgmm"], ""),
        (8, 500, 4000),
    ),
    Family(
        on_matrices,
        dict.fromkeys(["batch", "batch_strided", "herkx", "min_plus", "plus_min"], "")
        | {"gemm": "c32 c64 i64", "syrk": "bf16_to_f32 f32_via_f64"},
        (8, 128, 1200),
    ),
]
