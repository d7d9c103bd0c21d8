"""Int8 linear layers, which make a transformer about twice as fast on an x86 CPU.

Transformers have a few activation channels of very large magnitude, so one scale per tensor loses
most of the precision of the others. As in SmoothQuant (Xiao et al., 2023), part of each channel's
magnitude is moved into the weights, and each token has its own scale.
"""

from collections.abc import Callable
from functools import partial

import torch

_MAX_WEIGHT_LEVEL = 63  # With 7 bits, the 16-bit sums of AVX2's integer products cannot saturate.
_MAX_INPUT_LEVEL = 127
_INPUT_ZERO_POINT = 128


class Int8Linear(torch.nn.Module):
    """A replacement for `layer`, given the typical magnitude of each of its input channels."""

    def __init__(self, layer: torch.nn.Linear, input_magnitudes: torch.Tensor) -> None:
        super().__init__()
        weight = layer.weight.detach()
        smoothing = (input_magnitudes.clamp_min(1e-2) / weight.abs().amax(0).clamp_min(1e-3)).sqrt()
        weight = weight * smoothing
        self._input_scales = 1 / smoothing
        self._weight_scales = weight.abs().amax(1).clamp_min(1e-12) / _MAX_WEIGHT_LEVEL
        levels = (weight / self._weight_scales[:, None]).round().to(torch.int8)
        self._packed_weight = torch.ops.onednn.qlinear_prepack(levels, None)
        self._weight_zero_points = torch.zeros(len(weight), dtype=torch.int64)
        self._bias = torch.zeros(len(weight)) if layer.bias is None else layer.bias.detach()
        self._rounding_offset = torch.tensor(_INPUT_ZERO_POINT + 0.5)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """Return the approximate output of the original layer."""
        inputs = inputs * self._input_scales
        peaks = torch.maximum(inputs.amax(-1, keepdim=True), -inputs.amin(-1, keepdim=True))
        token_scales = peaks.clamp_min_(1e-6).div_(_MAX_INPUT_LEVEL)
        levels = torch.addcdiv(self._rounding_offset, inputs, token_scales, out=inputs).to(
            torch.uint8
        )
        products = torch.ops.onednn.qlinear_pointwise(
            *(levels, 1.0, _INPUT_ZERO_POINT),
            *(self._packed_weight, self._weight_scales, self._weight_zero_points),
            *(None, 1.0, 0, torch.float32, "none", [], ""),
        )
        return torch.addcmul(self._bias, products, token_scales, out=products)


def supports_int8() -> bool:
    """Return whether this CPU and this build of PyTorch have fast int8 matrix products."""
    has_instructions = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return has_instructions and torch.backends.mkldnn.is_available()


def quantize_model(model: torch.nn.Module, run_sample: Callable[[], object]) -> None:
    """Replace the linear layers that `run_sample` passes a token sequence through, in place."""
    magnitudes: dict[str, torch.Tensor] = {}

    def record_magnitudes(name: str, _: object, inputs: tuple[torch.Tensor, ...]) -> None:
        if inputs[0].dim() == 3:
            magnitudes[name] = inputs[0].square().mean((0, 1)).sqrt()

    layers = {name: m for name, m in model.named_modules() if isinstance(m, torch.nn.Linear)}
    hooks = [m.register_forward_pre_hook(partial(record_magnitudes, n)) for n, m in layers.items()]
    run_sample()
    for hook in hooks:
        hook.remove()
    for name, layer_magnitudes in magnitudes.items():
        model.set_submodule(name, Int8Linear(layers.pop(name), layer_magnitudes))
