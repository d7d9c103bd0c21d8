"""The dense layer, softmax and cross-entropy gradient that the neural and linear models share."""

import numpy as np

from mbner.utils.arrays import Float32Array, Int64Array
from mbner.utils.kernels import kernel
from mbner.utils.simd import VECTOR_LANES, add, load_vector, multiply, multiply_add, store_vector

_UNROLL_BLOCK_INPUTS = 32  # Fixes the order of summation: a change alters the rounding of scores.
_MIN_TRAINING_LOGIT = -30.0  # Keeps slow denormal numbers out of the gradients.


def apply_dense_layer(
    inputs: Float32Array,
    weights: Float32Array,
    bias: Float32Array | None = None,
    *,
    rectify_inputs: bool = False,
) -> Float32Array:
    """Return ``inputs @ weights + bias`` in float32. Each row is independent of all other rows.

    Use this at tagging time: BLAS rounds differently for different batch sizes, and leaves its
    threads spinning.

    Parameters
    ----------
    inputs : ndarray, shape (examples, inputs)
    weights : ndarray, shape (inputs, outputs)
    bias : ndarray, shape (outputs,), optional
    rectify_inputs : bool
        Apply ReLU to `inputs` first, without making a copy.
    """
    (example_count, input_count), output_count = inputs.shape, weights.shape[1]
    if bias is None:
        bias = np.zeros(output_count, np.float32)
    if len(weights) != input_count or bias.shape != (output_count,):
        raise ValueError(
            f"The shapes of `inputs` {inputs.shape}, `weights` {weights.shape} and "
            f"`bias` {bias.shape} are incompatible."
        )
    padding = -output_count % VECTOR_LANES
    outputs = np.empty(example_count * output_count + padding, np.float32)
    _multiply_rows(
        np.ascontiguousarray(inputs, np.float32),
        _flatten_and_pad(weights, padding),
        _flatten_and_pad(bias, padding),
        output_count,
        np.float32(0 if rectify_inputs else -np.inf),
        outputs,
    )
    return outputs[: outputs.size - padding].reshape(example_count, output_count)


def apply_softmax(logits: Float32Array, min_logit: float = -np.inf) -> Float32Array:
    """Return the class probabilities for `logits` of shape (examples, classes).

    Each row is shifted to a maximum of 0 and then clipped at `min_logit`.
    """
    # numpy reduces a short last axis slowly, so the work is done in class-major order.
    shifted = np.ascontiguousarray(logits.T)
    shifted = shifted - shifted.max(axis=0)
    probabilities = np.exp(np.maximum(shifted, min_logit, out=shifted), out=shifted)
    probabilities /= probabilities.sum(axis=0)
    return probabilities.T


def compute_cross_entropy_gradient(
    logits: Float32Array, classes: Int64Array
) -> tuple[Float32Array, Float32Array]:
    """Return the gradient of the summed cross-entropy with respect to `logits`, and the softmax.

    `logits` and both results have shape (examples, classes). `classes` has the true class of each
    example.
    """
    probabilities = apply_softmax(logits, _MIN_TRAINING_LOGIT)
    gradient = probabilities.copy(order="K")
    gradient[np.arange(classes.size), classes] -= 1
    return gradient, probabilities


def _flatten_and_pad(array: Float32Array, padding: int) -> Float32Array:
    flat = np.ascontiguousarray(array, np.float32).ravel()
    return np.concatenate([flat, np.zeros(padding, np.float32)]) if padding else flat


@kernel
def _multiply_rows(
    inputs: Float32Array,
    weights: Float32Array,
    bias: Float32Array,
    output_count: int,
    min_input: np.float32,
    outputs: Float32Array,
) -> None:
    """Write ``maximum(inputs, min_input) @ weights + bias`` to `outputs`, with SIMD.

    `weights`, `bias` and `outputs` are flat and padded. The surplus lanes of a row's last vector
    spill into the following rows, which are written later, or into the padding.
    """
    input_count = inputs.shape[1]
    unrolled_count = input_count - input_count % _UNROLL_BLOCK_INPUTS
    for i in range(inputs.shape[0]):
        for column in range(0, output_count, VECTOR_LANES):
            # Four accumulators, so that no addition waits for the previous one.
            a = load_vector(bias, column, VECTOR_LANES)
            b = c = d = multiply(a, np.float32(0))
            offset = column
            for block in range(unrolled_count // 4):
                j = 4 * block
                a = multiply_add(
                    load_vector(weights, offset, VECTOR_LANES), max(inputs[i, j], min_input), a
                )
                offset += output_count
                b = multiply_add(
                    load_vector(weights, offset, VECTOR_LANES), max(inputs[i, j + 1], min_input), b
                )
                offset += output_count
                c = multiply_add(
                    load_vector(weights, offset, VECTOR_LANES), max(inputs[i, j + 2], min_input), c
                )
                offset += output_count
                d = multiply_add(
                    load_vector(weights, offset, VECTOR_LANES), max(inputs[i, j + 3], min_input), d
                )
                offset += output_count
            total = add(add(a, b), add(c, d))
            for j in range(np.uint64(unrolled_count), np.uint64(input_count)):
                value = max(inputs[i, j], min_input)
                total = multiply_add(load_vector(weights, offset, VECTOR_LANES), value, total)
                offset += output_count
            store_vector(outputs, i * output_count + column, total)
