import os
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
import scipy.linalg
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

from components.base.errors import InputError
from components.data.feature_set import FeatureSet, Stream
from components.extractors import running
from components.extractors.running import NetworkRunner, precision_for
from components.hardware.devices import cpu_has, full_precision, gains_from_bf16, runs_int8
from components.int8.attention import attention
from components.int8.inference import Int8Inference
from components.int8.product import PackedMatrix, _signs
from components.int8.training import int8_step
from components.training.loop import Trainer
from components.training.precision import training_precision
from reelcap.testing import CPU, QUICK, make_clips, whole_batch
from tests.helpers import make_model
from tests.variants import make_variant

pytestmark = pytest.mark.skipif(not runs_int8(CPU), reason="the kernels need AVX2")
needs_bf16 = pytest.mark.skipif(not gains_from_bf16(CPU), reason="this CPU has no bf16")
SIGLIP = "google/siglip-base-patch16-224"


def laid_out(values, layout):
    if layout == "columns":
        return values.T.contiguous().T
    if layout == "apart":  # with NaN between the values, and so on every side
        spaced = torch.full((2 * len(values) + 1, 2 * values.shape[1] + 1), torch.nan)
        return spaced[1::2, 1::2].copy_(values)
    return values


def without_amx(monkeypatch):
    capabilities = {**torch.cpu.get_capabilities(), "amx_tile": False}
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)


def error(found, exact):
    return float((found - exact).norm() / exact.norm())


LAYOUTS = st.sampled_from(["rows", "columns", "apart"])


@settings(max_examples=150)
@given(
    st.integers(1, 150), st.integers(1, 200), st.integers(1, 300), LAYOUTS, LAYOUTS, st.booleans()
)
def test_any_shape_and_layout_is_near_the_exact_product(rows, depth, columns, a, b, balanced):
    torch.manual_seed(rows)
    left = torch.randn(rows, depth) * 10 ** (12 * torch.rand(rows, 1) - 6)
    right, bias = torch.randn(depth, columns), 1e-3 * torch.randn(columns)
    found = PackedMatrix(laid_out(right, b), balanced).after(laid_out(left, a), bias)
    most = left.norm(dim=1, keepdim=True) * right.norm(dim=0)
    assert ((found - left @ right - bias).abs() <= 0.05 * most + 1e-9).all()


def test_the_usual_error_is_under_2_percent_even_with_outliers():
    torch.manual_seed(0)
    left, right = torch.randn(100, 768), torch.randn(768, 100)
    left[:, [3, 500]] *= 300
    assert 0.005 < error(PackedMatrix(right).after(left), left @ right) < 0.02


@pytest.mark.parametrize("live", [1, 2, 4, 8, 32, 64])
def test_the_largest_possible_sums_do_not_overflow(live):
    """Rows that the turn makes into a few equal values, or many, each times itself."""
    turned = torch.zeros(2, 64)
    turned[:, torch.argsort(torch.arange(64) % 4 // 2, stable=True)[:live]] = torch.tensor(
        [[1.0], [-1.0]]
    )
    rows = turned @ torch.tensor(scipy.linalg.hadamard(64)).float() * torch.from_numpy(_signs(1))
    assert error(PackedMatrix(rows.T).after(rows), rows @ rows.T) < 0.04


def test_zeros_stay_zero_and_a_nan_is_not_hidden():
    right = PackedMatrix(torch.randn(128, 20))
    for place in range(128):
        left = torch.zeros(3, 128)
        left[1, place], left[2, place] = torch.nan, torch.inf
        found = right.after(left)
        assert not found[0].any() and not found[1:].isfinite().any()


def test_a_row_does_not_depend_on_its_batch_or_the_threads():
    left, right, threads = torch.randn(70, 200), torch.randn(200, 300), torch.get_num_threads()
    alone = torch.cat([PackedMatrix(right).after(row[None]) for row in left])
    torch.set_num_threads(3)
    try:
        assert torch.equal(PackedMatrix(right).after(left), alone)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(threads)


@pytest.mark.skipif(not cpu_has("avx512_bw"), reason="the other tests ran on AVX2")
def test_avx2_gives_the_same_product_as_avx512(tmp_path):
    left, right = torch.randn(70, 200), torch.randn(200, 300)
    torch.save((left, right), file := tmp_path / "matrices.pt")
    script = f"""if True:
        import torch
        torch.cpu.get_capabilities = lambda: {{"avx2": True}}
        from components.int8.product import LANES, PackedMatrix
        left, right = torch.load({str(file)!r})
        torch.save((LANES, PackedMatrix(right).after(left)), {str(file)!r})"""
    apart = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=apart, check=True)
    lanes, found = torch.load(file)
    assert lanes == 16 and error(found, PackedMatrix(right).after(left)) < 1e-6


@pytest.mark.parametrize(
    ("options", "is_rounded"),
    [
        ({}, True),
        ({"scale": 0.05}, True),
        ({"is_causal": True}, False),
        ({"attn_mask": torch.arange(9.0).expand(9, 9)}, False),
    ],
)
@needs_bf16
def test_only_plain_attention_is_rounded(options, is_rounded):
    def attend(x):
        return torch.nn.functional.scaled_dot_product_attention(*x.unbind(1), **options)

    values = np.random.default_rng(0).standard_normal((2, 3, 4, 9, 64), np.float32)
    [found] = NetworkRunner(attend, CPU, "int8")([values])
    off = error(found, attend(torch.from_numpy(values)))
    assert 1e-4 < off < 0.01 if is_rounded else off < 1e-6


@needs_bf16
@given(*[st.integers(1, most) for most in (2, 3, 70, 70)], st.sampled_from([0.0, 1.0, 30.0]))
def test_attention_of_any_shape_is_pytorchs_on_rounded_inputs(batch, heads, queries, keys, size):
    torch.manual_seed(queries)
    query, key, value = (torch.randn(batch, heads, count, 64) for count in (queries, keys, keys))
    parts = [part.bfloat16().float() for part in (size * query, key, value)]
    expected = torch.nn.functional.scaled_dot_product_attention(*parts)
    assert error(attention(*parts), expected) < 0.004


@pytest.fixture(scope="module")
def embed():
    torch.manual_seed(0)
    sizes = {"hidden_size": 384, "intermediate_size": 512, "num_hidden_layers": 2}
    network = transformers.SiglipVisionModel(
        transformers.SiglipVisionConfig(**sizes, image_size=32)
    )
    network.eval()
    return lambda images: network(pixel_values=images).pooler_output


CLIPS = [np.random.default_rng(n).standard_normal((n, 3, 32, 32), np.float32) for n in (3, 1, 5)]


def test_a_network_in_8_bits_keeps_its_features(embed):
    exact, rounded = (NetworkRunner(embed, CPU, own)(CLIPS) for own in ("fp32", "int8"))
    assert [len(own) for own in rounded] == [3, 1, 5]
    alike = torch.cosine_similarity(torch.cat(exact), torch.cat(rounded))
    assert alike.min() > 0.999 and alike.max() < 0.999999


def test_inference_mode_is_rounded_alike():
    layer, inputs = torch.nn.Linear(400, 400), torch.randn(2, 3, 400)
    with torch.inference_mode(), Int8Inference():
        whole = layer(inputs)
    with torch.no_grad():
        assert 0.005 < error(whole, layer(inputs)) < 0.02
        with Int8Inference():
            assert torch.equal(layer(inputs), whole)


def test_the_quick_gelu_is_pytorchs():
    values = np.linspace(-12, 12, 4001, dtype=np.float32)[None]
    gelu = torch.nn.GELU("tanh")
    [found] = NetworkRunner(gelu, CPU, "int8")([values])
    torch.testing.assert_close(found, gelu(torch.from_numpy(values)), atol=3e-4, rtol=0)


def test_a_compiled_network_takes_any_batch_and_a_failure_loses_nothing(embed, monkeypatch, capsys):
    monkeypatch.setattr(running, "_IMAGE_VALUES", 3 * 32 * 32)
    exact, graphs = torch.cat(NetworkRunner(embed, CPU, "fp32")(CLIPS)), []
    for backend in (lambda graph, _: graphs.append(graph) or graph.forward, lambda *_: 1 / 0):
        torch.compiler.reset()
        (runner := NetworkRunner(embed, CPU, "fp32")).compile(backend=backend)
        torch.testing.assert_close(torch.cat(runner(CLIPS)), exact, atol=1e-4, rtol=1e-4)
    assert graphs and capsys.readouterr().err.count("could not be compiled") == 1


def test_only_measured_networks_are_rounded_unasked(monkeypatch):
    without_amx(monkeypatch)
    assert precision_for(Stream(SIGLIP), CPU) == "int8"
    assert precision_for(Stream(SIGLIP, precision="fp32"), CPU) == "fp32"
    assert precision_for(Stream("any/other"), CPU) != "int8"
    assert precision_for(Stream("any/other", precision="int8"), CPU) == "int8"
    monkeypatch.setenv("NUMBA_CPU_NAME", "generic")
    assert precision_for(Stream(SIGLIP), CPU) != "int8"
    with pytest.raises(InputError, match="AVX2"):
        precision_for(Stream(SIGLIP, precision="int8"), CPU)


def test_a_stated_precision_has_its_own_place_in_the_store():
    sets = (FeatureSet("s", {"s": Stream(SIGLIP, precision=own)}) for own in (None, "fp32", "int8"))
    assert len({own.key("s") for own in sets}) == 3


WIDE = {
    "multi-attention/paper": {"encoder_width": 192},
    "stacked-lstm/paper": {"width": 256},
    "bottleneck-fusion/paper": {"width": 256},
    "semantic-guidance/paper": {"width": 256, "init_range": 0.0},
    "retrieval-guided/paper": {"width": 256},
}


@pytest.mark.parametrize("name", WIDE)
def test_a_steps_gradient_points_the_same_way(name):
    model = make_variant(name, **WIDE[name]).eval()

    def gradient():
        parts = torch.autograd.grad(
            model.loss(whole_batch(model)), [*model.parameters()], allow_unused=True
        )
        return torch.cat([part.flatten() for part in parts if part is not None])

    exact = gradient()
    with int8_step():
        rounded = gradient()
    assert 1e-4 < error(rounded, exact) < 0.1
    torch.testing.assert_close(gradient(), exact)


def test_a_step_rounds_only_its_own_large_products():
    left, right, elsewhere = torch.randn(8, 400), torch.randn(400, 400), []
    exact = left @ right
    with int8_step():
        assert 0.005 < error(left @ right, exact) < 0.02
        assert error(left @ right[:, :100], exact[:, :100]) < 1e-6
        assert error(torch.addmm(exact, left, right, alpha=2), 3 * exact) < 1e-6
        with full_precision(CPU):
            assert torch.equal(left @ right, exact)
        (thread := threading.Thread(target=lambda: elsewhere.append(left @ right))).start()
        thread.join()
        assert error(left @ right.mul_(2), 2 * exact) < 0.02
        with pytest.raises(RuntimeError, match="cannot be multiplied"):
            left[:, 1:] @ right
    assert error(elsewhere[0], exact) < 1e-6


def test_dropout_keeps_its_share_and_follows_the_seed():
    def dropped(seed, share):
        torch.manual_seed(seed)
        with int8_step():
            return torch.nn.functional.dropout(torch.ones(301, 333).T, share)

    for share in (0.1, 0.5):
        assert float((dropped(0, share) == 0).float().mean()) == pytest.approx(share, abs=0.01)
    assert torch.equal(dropped(0, 0.3), dropped(0, 0.3))
    assert not torch.equal(dropped(0, 0.3), dropped(1, 0.3))


def test_only_a_large_model_trains_in_8_bits_unasked_and_it_learns_as_well(monkeypatch):
    without_amx(monkeypatch)
    clips, auto, last = make_clips(), replace(QUICK, precision="auto"), {}
    assert training_precision(make_model(clips), auto) == "fp32"
    assert training_precision(make_model(clips, encoder_width=400), auto) == "int8"
    for precision in ("fp32", "int8"):
        config, events = replace(QUICK, epochs=12, precision=precision), []
        Trainer(make_model(clips, encoder_width=192), clips, None, config, 0).run(
            None, events.append
        )
        last[precision] = events[-1].losses[-1]
    assert last["int8"] != last["fp32"]
    assert last["int8"] == pytest.approx(last["fp32"], rel=0.05)
