"""`differentiable_dimension` has the library's value, and the gradient of that value."""

import pytest
import torch

import hullscope
from hullscope.torch import differentiable_dimension

METHODS = ["mle", "mom", "twonn"]


def gaussian(*shape, seed=0):
    return torch.randn(*shape, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))


def with_gradient(x, *arguments, **options):
    x = x.detach().requires_grad_()
    value = differentiable_dimension(x, *arguments, **options)
    return value.detach(), torch.autograd.grad(value, x)[0]


def brute_force_gradient(x, k):
    """That of the harmonic MLE, from all the distances in float64."""
    x = x.detach().double().requires_grad_()
    distances = torch.cdist(x, x, compute_mode="donot_use_mm_for_euclid_dist")
    nearest = distances.topk(k + 1, largest=False).values[:, 1:]
    return torch.autograd.grad((k - 1) / (nearest[:, -1:] / nearest).log().sum(1).mean(), x)[0]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    ("method", "pooling"),
    [("twonn", "harmonic"), *((m, p) for m in METHODS[:2] for p in ("harmonic", "mean", "median"))],
)
def test_the_value_and_its_gradient(method, pooling, metric):
    x, options = gaussian(30, 2, 2).requires_grad_(), (5, method, pooling, metric)
    value = differentiable_dimension(x, *options)
    assert value.shape == ()
    assert value.item() == pytest.approx(hullscope.intrinsic_dimension(x, *options).value, 1e-14)
    assert torch.autograd.gradcheck(lambda rows: differentiable_dimension(rows, *options), x)


def test_second_derivatives():
    x = gaussian(15, 3).requires_grad_()
    assert torch.autograd.gradgradcheck(lambda rows: differentiable_dimension(rows, 4), x)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1, 1000), (1e-16, 0), (1e16, 0)])
def test_float32_at_any_scale_or_offset(scale, offset):
    x = (gaussian(300, 8) * scale + offset).float()
    value, gradient = with_gradient(x)
    assert value.dtype == gradient.dtype == torch.float32
    expected = brute_force_gradient(x, 20)
    assert (gradient - expected).norm() < 1e-4 * expected.norm()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("jitter", [0, 1e-7])
def test_repeats_change_neither_the_value_nor_the_gradient(method, jitter):
    x = gaussian(200, 6)
    repeats = torch.cat([x[:40], x[7:8].expand(30, -1)]) + jitter * gaussian(70, 6, seed=1)
    value, gradient = with_gradient(torch.cat([x, repeats]), method=method)
    torch.testing.assert_close((value, gradient[:200]), with_gradient(x, method=method))
    assert not gradient[200:].any()


@pytest.mark.parametrize("method", METHODS)
def test_a_batch_that_has_collapsed_stays_finite(method):
    few = gaussian(10, 4)
    value, gradient = with_gradient(few.repeat(8, 1), method=method)
    torch.testing.assert_close((value, gradient[:10]), with_gradient(few, 9, method))
    for rows in torch.ones(50, 4), torch.eye(50):
        value, gradient = with_gradient(rows, method=method)
        assert value == 0
        assert not gradient.any()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_under_autocast(method, dtype):
    weight = gaussian(5, 16).float().requires_grad_()
    with torch.autocast("cpu", dtype):
        rows = gaussian(300, 5).float() @ weight
        value = differentiable_dimension(rows, method=method)
        value.backward()
    assert (rows.dtype, value.dtype) == (dtype, torch.float32)
    assert value.item() == pytest.approx(hullscope.intrinsic_dimension(rows, method=method).value)
    assert weight.grad.isfinite().all()
    assert weight.grad.any()


def test_rows_on_a_grid_have_the_corrected_value():
    x = (gaussian(3000, 3) * 5).round()
    value, gradient = with_gradient(x)
    assert value.item() == pytest.approx(hullscope.intrinsic_dimension(x).value)
    assert gradient.isfinite().all()


def test_nothing_larger_than_the_rows_or_their_lists_is_kept():
    sizes = []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda x: sizes.append(x.numel()) or x, lambda x: x
    ):
        with_gradient(gaussian(1000, 30))
    assert max(sizes) == 1000 * 30


@pytest.mark.parametrize("alive", [50, 10, 0])
def test_under_cosine_the_zero_rows_of_a_relu_are_left_out(alive):
    x = torch.cat([torch.zeros(30, 4), gaussian(50, 4)[:alive]]).requires_grad_()
    value, expected = differentiable_dimension(x, metric="cosine"), x[:0].sum()
    if alive:
        expected = differentiable_dimension(x[30:], min(20, alive - 1), metric="cosine")
    torch.testing.assert_close(*((v, torch.autograd.grad(v, x)) for v in (value, expected)))


def test_in_a_compiled_function():
    x = gaussian(60, 4).requires_grad_()
    value = torch.compile(lambda rows: differentiable_dimension(rows.tanh()), backend="aot_eager")(
        x
    )
    expected = differentiable_dimension(x.tanh())
    torch.testing.assert_close(*((v, torch.autograd.grad(v, x)) for v in (value, expected)))


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (gaussian(50, 3), {"method": "gride"}, "to have a gradient"),
        (gaussian(50, 3), {"pooling": "max"}, "pooling must be"),
        (gaussian(50, 3), {"k": 1}, "k must be at least 2"),
        (gaussian(20, 3), {}, "k = 20 is too large"),
        (gaussian(50, 3).log(), {}, "row"),
        (gaussian(50, 3).long(), {}, "floating-point rows, not torch.int64"),
        (gaussian(50, 3).numpy(), {}, "not ndarray"),
    ],
)
def test_bad_input_says_why(x, options, message):
    with pytest.raises(ValueError, match=message):
        differentiable_dimension(x, **options)
