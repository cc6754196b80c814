"""Loops over one matrix, from NumPy, SciPy and Fortran."""

import re

import pytest
from conftest import ALWAYS, LIBRARY, NETLIB, TOP, WHEEL_PYTHON, need

PREAMBLE = """
import ctypes, time, numpy, scipy.linalg, scipy.sparse.linalg
reusing = ctypes.CDLL(None).blaslift_reusing_calls
random = numpy.random.default_rng(1)
def until_reused(work):
    before, deadline = reusing(), time.monotonic() + 120
    while reusing() == before:
        assert time.monotonic() < deadline
        work()
"""


@pytest.fixture
def python(run):
    def run_python(code, **options):
        command = (need(WHEEL_PYTHON, "SciPy"), "-c")
        trace = run(
            *command,
            "import numpy; a = numpy.ones((99, 99)); a @ a[0], a @ a[0]",
            BLASLIFT_TRACE=1,
            BLASLIFT_GPU_MEMORY="1M",
            **ALWAYS,
        ).stderr
        if obstacle := re.search("no reuse: (.*(kernel|userfaultfd|pagemap).*)", trace):
            pytest.skip(obstacle[1])
        return run(*command, PREAMBLE + code, report=True, **{"gpu": True} | options)

    return run_python


def test_by_default_only_a_matrix_that_stays_has_its_products_lifted(python):
    code = """
a, x = numpy.ones((1500, 1500)), numpy.ones(1500)
for _ in range(50):
    a += 1
    a @ x
print(ctypes.CDLL(None).blaslift_lifted_calls())
until_reused(lambda: a @ x)
a[700, 9] += 1
print((a @ x)[699:701].tolist())
"""
    result = python(code, BLASLIFT_CPU="netlib", BLASLIFT_TRACE=1)
    assert result.stdout == "0\n[76500.0, 76501.0]\n"
    assert result.routine("dgemv")["reasons"]["not_resident"] > 50
    assert result.routine("dgemv")["bytes_reused"] == 8 * 1500**2
    assert "GPU, faster on the GPU, reusing a matrix" in result.stderr


def test_by_default_a_product_with_changing_blocks_sends_only_those(python):
    code = """
a = random.integers(9, size=(1100, 1000)).astype(float)
def multiply():
    block = random.integers(9, size=(1000, 24)).astype(float)
    assert (a @ block == numpy.einsum("ik,kj", a, block)).all()
until_reused(multiply)
"""
    assert python(code, BLASLIFT_CPU="netlib").routine("dgemm")["bytes_reused"] == 8 * 1100 * 1000


@pytest.mark.parametrize("dtype", "fdFD")
def test_solves_reuse_their_factor_until_it_changes(python, dtype):
    code = f"""
a = (random.random((120, 120)) + 60 * numpy.eye(120)).astype("{dtype}")
a += 1j * random.random((120, 120)) if a.dtype.kind == "c" else 0
definite, b = a + a.conj().T, a[:, :3].copy()
lu, triangle = scipy.linalg.lu_factor(a), numpy.asfortranarray(numpy.tril(a))
# Some releases of SciPy return the factor by rows, and then copy it for each solve.
upper, lower = ((numpy.asfortranarray(scipy.linalg.cho_factor(definite, lower)[0]), lower) for lower in (False, True))
def check(matrix, x):
    assert numpy.allclose(numpy.einsum("ik,kj", matrix, x), b, atol=1e-3)
until_reused(lambda: check(a, scipy.linalg.lu_solve(lu, b)))
for factor in upper, lower:
    until_reused(lambda: check(definite, scipy.linalg.cho_solve(factor, b)))
for _ in range(2):
    until_reused(lambda: check(triangle, scipy.linalg.solve_triangular(triangle, b, lower=True)))
    triangle[70, 1] += 5
"""
    result = python(code, BLASLIFT_GPU_MEMORY="2M", **ALWAYS)
    letter = "sdcz"["fdFD".index(dtype)]
    assert all(result.routine(letter + name)["bytes_reused"] for name in ("getrs", "potrs", "trtrs"))


def test_always_gives_the_same_bits_with_reuse_and_without(python):
    code = """
a, x, block = random.random((300, 200)), random.random(200), random.random((200, 9))
for right in x, block:
    first = a @ right
    until_reused(lambda: numpy.testing.assert_array_equal(a @ right, first))
"""
    assert python(code, BLASLIFT_GPU_MEMORY="8M", **ALWAYS).routine("dgemm")["bytes_reused"]


def test_the_benchmark_and_its_fortran_loop_are_right_with_every_call_lifted(run, build):
    program = build("gradients", "../../examples/conjugate_gradients.f90", NETLIB)
    sizes = ("--order", "300", "--products", "200", "--blaslift", LIBRARY, "--fortran", program)
    table = run(
        need(WHEEL_PYTHON, "SciPy"), TOP / "bench/reuse.py", *sizes, preload=False, BLASLIFT_GPU_MEMORY="16M", **ALWAYS
    )
    assert len(re.findall(r"(CPU|never)( +[\d.]+){3}$", table.stdout, re.M)) == 8
