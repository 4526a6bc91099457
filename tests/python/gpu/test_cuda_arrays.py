"""Arrays on a GPU. These need one, with PyTorch, CuPy and JAX: pytest tests/python/gpu."""

import os

# JAX would otherwise take three quarters of the card.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import cupy
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

import hullscope

# Small whole numbers, which every type holds exactly.
VALUES = np.random.default_rng(0).integers(0, 100, (600, 12)).astype(np.float32)
TYPES = ["float64", "float32", "float16", "uint8", "int32", "int64"]
# About a quarter of a second.
DELAY_CYCLES = 500_000_000


def to_torch(values, dtype="float32"):
    return torch.from_numpy(values).to("cuda", getattr(torch, dtype))


def to_cupy(values, dtype="float32"):
    return cupy.asarray(values.astype(dtype))


def to_jax(values, dtype="float32"):
    with jax.enable_x64(True):
        return jax.device_put(values, jax.devices("gpu")[0]).astype(dtype)


FRAMEWORKS = [to_torch, to_cupy, to_jax]


def assert_reads_as(array, values=VALUES):
    found = hullscope.knn(array, 5)
    expected = hullscope.knn(values, 5, device="cpu")
    assert found.device == "cuda:0"
    np.testing.assert_array_equal(found.indices, expected.indices)
    np.testing.assert_array_equal(found.distances, expected.distances)


@pytest.mark.parametrize("convert", FRAMEWORKS)
@pytest.mark.parametrize("dtype", TYPES)
def test_types(convert, dtype):
    assert_reads_as(convert(VALUES, dtype))


@pytest.mark.parametrize("convert", [to_torch, to_jax])
def test_bfloat16(convert):
    assert_reads_as(convert(VALUES, "bfloat16"))


@pytest.mark.parametrize("convert", FRAMEWORKS)
def test_booleans_and_wide_integers_are_exact(convert):
    assert_reads_as(convert(VALUES > 50, "bool"), VALUES > 50)
    assert_reads_as(convert(VALUES.astype(np.int32) + 2**30, "int32"))


LAYOUTS = {
    "row steps": lambda x: x[1::3],
    "column steps": lambda x: x[:, 1::2],
    "odd offset": lambda x: x[1:, 1:],
    "transposed": lambda x: x.reshape(12, 600).T,
    "three axes": lambda x: x.reshape(600, 3, 4)[:, :, ::3],
    "one axis": lambda x: x[:, 5],
}


@pytest.mark.parametrize("convert", FRAMEWORKS)
@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_strides(convert, dtype, layout):
    assert_reads_as(LAYOUTS[layout](convert(VALUES, dtype)), LAYOUTS[layout](VALUES))


def test_negative_strides():
    assert_reads_as(to_cupy(VALUES)[::-1, ::-1], VALUES[::-1, ::-1])


def test_zero_strides_gradients_and_managed_memory():
    assert_reads_as(to_torch(VALUES)[:, :1].expand(600, 4), 2 * VALUES[:, :1])
    assert_reads_as(to_torch(VALUES).requires_grad_() * 1)
    with cupy.cuda.using_allocator(cupy.cuda.malloc_managed):
        assert_reads_as(to_cupy(VALUES))


@pytest.mark.parametrize("convert", [to_torch, to_cupy])
def test_rows_are_read_where_they_lie(convert):
    # A search ends by reading the caller's values, so it sees a change that a copy would hide.
    train = convert(VALUES[:60])
    reference = hullscope.Reference(train)
    assert reference.knn(60, VALUES[:1]).distances[0, 0] == 0
    train[0, 0] += 1
    assert reference.knn(60, VALUES[:1]).distances[0, 0] == 1


@pytest.mark.parametrize("convert", FRAMEWORKS)
def test_the_library_gets_device_memory(convert):
    with pytest.raises(ValueError, match="is on cuda:0, but the requested device is cpu"):
        hullscope.knn(convert(VALUES), 5, device="cpu")


def test_host_pinned_and_device_rows_mix():
    train, test = VALUES[:500, :4], VALUES[500:, :4]
    expected = hullscope.hull_membership(train, test, device="cpu").inside
    pinned = torch.from_numpy(train).contiguous().pin_memory()
    for pair in (train, to_torch(test)), (to_cupy(train), test), (pinned, to_jax(test)):
        result = hullscope.hull_membership(*pair)
        assert result.device == "cuda:0"
        np.testing.assert_array_equal(result.inside, expected)
    assert len(result.plot(to_cupy(train), to_torch(test)).axes) == 1


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_a_slow_pytorch_producer_on_a_side_stream(dtype):
    source, side = to_torch(VALUES, dtype), torch.cuda.Stream()
    # The first pass loads kernels and allocates, which may wait for the whole device.
    for cycles in 1, DELAY_CYCLES:
        target = torch.zeros_like(source)
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            torch.cuda._sleep(cycles)
            target.copy_(source)
            assert cycles == 1 or not side.query()
            assert_reads_as(target)


def test_a_slow_cupy_producer_on_a_side_stream():
    spin = cupy.RawKernel(
        """extern "C" __global__ void spin(long long cycles) {
             const long long start = clock64();
             while (clock64() - start < cycles) {}
           }""",
        "spin",
    )
    source, side = to_cupy(VALUES), cupy.cuda.Stream(non_blocking=True)
    for cycles in 1, DELAY_CYCLES:
        target = cupy.zeros_like(source)
        cupy.cuda.Device().synchronize()
        with side:
            spin((1,), (1,), (np.int64(cycles),))
            cupy.copyto(target, source)
            assert cycles == 1 or not side.done
            assert_reads_as(target)


def test_a_slow_jax_producer():
    @jax.jit
    def produce(values, matrix):
        for _ in range(12):
            matrix = jnp.tanh(jnp.dot(matrix, matrix, precision="highest"))
        # The matrix is all ones, which the compiler cannot know.
        return values * jnp.round(matrix.min())

    matrix = jnp.ones((8192, 8192), jnp.float32)
    assert_reads_as(produce(to_jax(VALUES), matrix))
    # Other values, so that memory left from the first pass is wrong.
    later = produce(to_jax(2 * VALUES), matrix)
    assert not later.is_ready()
    assert_reads_as(later, 2 * VALUES)
