"""The Adam optimiser with decoupled weight decay (Loshchilov and Hutter, 2019)."""

import math
from collections.abc import Sequence

import numpy as np

from mbner.learners.alignment import allocate_aligned
from mbner.utils.arrays import Float32Array, compute_bounds
from mbner.utils.kernels import kernel

BETA1 = 0.9
"""The decay rate of the moving average of the gradient."""

BETA2 = 0.99
"""The decay rate of the moving average of the squared gradient."""


class AdamW:
    """The parameters of a model, their gradients and their moment estimates.

    Each of these is one flat float32 vector, so an update is a single pass. Initialise
    `parameters` in place. Then, for each minibatch, write or add to `gradients` and call
    `update_parameters`.

    Parameters
    ----------
    shapes : sequence of tuple of int
        The shape of each parameter array.
    epsilon : float
        Added to the square root of the second moment, before its bias correction.
    weight_decay : float
        Each update multiplies the parameters by ``1 - learning_rate * weight_decay``.

    Attributes
    ----------
    parameters, gradients : list of ndarray of float32
        One view of the flat vector per shape, initially 0.
    step_count : int
        The number of updates so far.

    Examples
    --------
    >>> optimiser = AdamW([(2,)], epsilon=1e-8)
    >>> optimiser.gradients[0][:] = 3, -5
    >>> optimiser.update_parameters(learning_rate=0.5)
    >>> optimiser.parameters[0].round(3).tolist()
    [-0.5, 0.5]
    """

    def __init__(
        self, shapes: Sequence[tuple[int, ...]], *, epsilon: float, weight_decay: float = 0.0
    ) -> None:
        bounds = compute_bounds([math.prod(shape) for shape in shapes]).tolist()
        self._flat_parameters = allocate_aligned(bounds[-1])
        self._flat_gradients = allocate_aligned(bounds[-1])
        self._first_moments = allocate_aligned(bounds[-1])
        self._second_moments = allocate_aligned(bounds[-1])
        self._epsilon, self._weight_decay = epsilon, weight_decay
        self.parameters, self.gradients = (
            [flat[bounds[i] : bounds[i + 1]].reshape(shape) for i, shape in enumerate(shapes)]
            for flat in (self._flat_parameters, self._flat_gradients)
        )
        self.step_count = 0

    def update_parameters(self, learning_rate: float) -> None:
        """Apply one bias-corrected update in place, and reset `gradients` to 0."""
        self.step_count += 1
        step = self.step_count
        _update_parameters(
            self._flat_parameters,
            self._flat_gradients,
            self._first_moments,
            self._second_moments,
            np.float32(learning_rate * math.sqrt(1 - BETA2**step) / (1 - BETA1**step)),
            np.float32(1 - learning_rate * self._weight_decay),
            np.float32(self._epsilon),
        )


@kernel
def _update_parameters(
    parameters: Float32Array,
    gradients: Float32Array,
    first_moments: Float32Array,
    second_moments: Float32Array,
    step_size: np.float32,
    decay_factor: np.float32,
    epsilon: np.float32,
) -> None:
    for i in range(parameters.size):
        # The constant keeps the moments from decaying to denormal numbers, which are slow.
        gradient = gradients[i] + np.float32(1e-15)
        gradients[i] = 0
        first_moments[i] += np.float32(1 - BETA1) * (gradient - first_moments[i])
        second_moments[i] += np.float32(1 - BETA2) * (gradient * gradient - second_moments[i])
        update = step_size * first_moments[i] / (np.sqrt(second_moments[i]) + epsilon)
        parameters[i] = decay_factor * parameters[i] - update
