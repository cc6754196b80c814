"""The native API and the extensions, as programs meet them."""

import re
import subprocess

import pytest
from conftest import ALWAYS, BUILD, DEBIAN_PYTHON, LIBRARY, MKL, TOP, WHEEL_PYTHON, need

LINK = (f"-I{TOP}/include", f"-L{BUILD}/.libs", f"-Wl,-rpath,{BUILD}/.libs")
VECTOR_MATH = BUILD / ".libs/libblaslift_vm.so"


@pytest.mark.parametrize("compiler", [("cc", "-std=c99"), ("c++", "-std=c++11", "-xc++")], ids=["C", "C++"])
@pytest.mark.parametrize("lifted", [False, True])
def test_the_example_prints_its_scores(run, tmp_path, compiler, lifted):
    flags = ("-Wall", "-Wextra", "-Wpedantic", "-Werror", "-include", "blaslift_vm.h", *LINK, "-lblaslift")
    subprocess.run([*compiler, TOP / "examples/attention_scores.c", "-o", tmp_path / "scores", *flags], check=True)
    result = run("./scores", preload=False, report=True, BLASLIFT_TRACE=1, **(ALWAYS if lifted else {}))
    assert re.findall(r": (.*)", result.stdout) == ["0 3 6", "0 6 12", "0 9 18", "0 12 24"]
    assert result.calls("sbgemm") == (not lifted, lifted)
    assert ("batch=2: GPU" in result.stderr) == lifted


def passes(result):
    return re.search(r"Checks: [1-9]\d*, Failures: 0, Errors: 0", result.stdout)


def test_batches_reach_a_library_that_has_them(run):
    unit_tests = need(BUILD / "tests/unit/unit", "Check")
    settings = {"BLASLIFT_CPU": MKL, "MKL_VERBOSE": 1, "CK_RUN_CASE": "exported extensions"}
    result = run(unit_tests, preload=False, gpu=True, **settings)
    assert passes(result)
    assert "GEMM_BATCH(" in result.stdout
    assert "GEMM_BATCH_STRIDED(" in result.stdout


ROUTED_BATCHES = """
import ctypes, numpy as np, sys
ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
blas, rng = ctypes.CDLL(None), np.random.default_rng(0)
a, b = rng.random((2, 6, 90, 90))
strided, grouped = np.zeros((2, 6, 90, 90))
address = lambda array: ctypes.c_void_p(array.ctypes.data)
one, zero = ctypes.c_double(1), ctypes.c_double(0)
blas.cblas_dgemm_batch_strided(101, 111, 111, 90, 90, 90, one, address(a), 90, 8100, address(b), 90, 8100, zero,
                               address(strided), 90, 8100, 6)
of = lambda value: ctypes.byref(ctypes.c_int(value))
each = lambda array: (ctypes.c_void_p * 6)(*(member.ctypes.data for member in array))
blas.cblas_dgemm_batch(101, of(111), of(111), of(90), of(90), of(90), ctypes.byref(one), each(a), of(90), each(b),
                       of(90), ctypes.byref(zero), each(grouped), of(90), 1, of(6))
assert np.allclose(strided, np.einsum("bik,bkj->bij", a, b)) and np.allclose(grouped, strided)
print(hash((strided.tobytes(), grouped.tobytes())))
"""


def test_a_batch_that_the_router_leaves_on_the_cpu_has_the_librarys_own_bits(run):
    command = (need(WHEEL_PYTHON, "NumPy"), "-c", ROUTED_BATCHES, need(MKL, "MKL"))
    settings = {"PYTHONHASHSEED": 0, "MKL_CBWR": "AUTO,STRICT"}
    result = run(*command, report=True, **settings)
    assert result.stdout == run(*command, preload=False, **settings).stdout
    for name in "dgemm_batch", "dgemm_batch_strided":
        assert result.calls(name) == (1, 0)
        assert result.routine(name)["cpu_seconds"] > 0
        assert "mkl" in result.routine(name)["library"]


VECTOR_FUNCTIONS = """
import ctypes, numpy as np, sys
library, rng = ctypes.CDLL(sys.argv[1]), np.random.default_rng(0)
np.seterr(all="ignore")
for letter, real in ("s", np.float32), ("d", np.float64):
    facts = np.finfo(real)
    special = [0, -0.0, 1, -1, np.inf, -np.inf, np.nan, facts.max, facts.tiny, facts.smallest_subnormal, -100, 100]
    x = np.concatenate([special, rng.normal(0, 1, 30001), 10 ** rng.uniform(-30, 3, 30000)]).astype(real)
    for name, function in ("Sqr", np.square), ("Exp", np.exp), ("Ln", np.log), ("Tanh", np.tanh):
        def call(n, x, y):
            getattr(library, f"v{letter}{name}")(n, ctypes.c_void_p(x.ctypes.data), ctypes.c_void_p(y.ctypes.data))
        y, expected = np.full(len(x) + 1, 7, real), function(x.astype(np.longdouble)).astype(real)
        call(len(x), x, y)
        finite = np.isfinite(expected)
        assert y[-1] == 7 and np.array_equal(y[:-1][~finite], expected[~finite], equal_nan=True), name
        assert np.all(abs(y[:-1] - expected)[finite] <= 4 * np.spacing(abs(expected[finite]))), name
        for n in -1, 0, 1, 15, 17:
            z, done = x[20:60].copy(), max(n, 0)
            call(n, z, z)
            assert np.array_equal(z, np.concatenate([y[20 : 20 + done], x[20 + done : 60]]), equal_nan=True), name
"""


def test_the_vector_math_is_within_four_places_wherever_an_element_lies(run):
    run(DEBIAN_PYTHON, "-c", VECTOR_FUNCTIONS, VECTOR_MATH, preload=False)


def test_fortran_reaches_the_vector_math(run, build):
    program = build("program", "vector_math.f90", *LINK, "-lblaslift_vm")
    assert run(program, preload=False).stdout.split() == ["0.000", "1.000", "2.000", "0.000", "2.773"]


def test_the_native_benchmark_runs(run):
    python = need(WHEEL_PYTHON, "Python")
    if subprocess.run([python, "-c", "import torch"], capture_output=True, check=False).returncode:
        pytest.skip("PyTorch is not among the wheels")
    options = ("--build", LIBRARY.parents[1], "--scale", "0.01", "--seconds", "0.0001")
    assert "The lowest" in run(python, TOP / "bench/native.py", "cpu", *options, preload=False).stdout
