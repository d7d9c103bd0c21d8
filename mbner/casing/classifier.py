"""The neural classifier that combines the evidence for a word's case."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mbner.learners.adam import BETA1, AdamW
from mbner.learners.layers import apply_dense_layer, apply_softmax, compute_cross_entropy_gradient
from mbner.storage.state import State, StateReader
from mbner.utils.arrays import Float32Array, Int64Array

_HIDDEN_UNITS = 32
_MINIBATCH_SIZE = 256
_LEARNING_RATE = 0.02
_ADAM_EPSILON = 1e-3
_INITIAL_WEIGHT_STD = 0.2


@dataclass(frozen=True, eq=False)
class CaseClassifier:
    """A network with one hidden ReLU layer, whose output is added to count-based logits.

    The output weights start at 0 and the number of steps is proportional to the data, so with
    little text the counts alone determine the result.
    """

    hidden_weights: Float32Array
    output_weights: Float32Array

    @classmethod
    def fit(
        cls,
        inputs: Float32Array,
        base_logits: Float32Array,
        classes: Int64Array,
        epoch_count: int,
        seed: int,
    ) -> Self:
        """Minimise the cross-entropy with Adam. The examples must already be shuffled."""
        shapes = [(inputs.shape[1], _HIDDEN_UNITS), (_HIDDEN_UNITS, base_logits.shape[1])]
        optimiser = AdamW(shapes, epsilon=_ADAM_EPSILON)
        classifier, gradients = cls(*optimiser.parameters), cls(*optimiser.gradients)
        rng = np.random.default_rng(seed)
        classifier.hidden_weights[:] = rng.normal(0, _INITIAL_WEIGHT_STD, shapes[0])
        starts = [*range(0, classes.size - _MINIBATCH_SIZE + 1, _MINIBATCH_SIZE)] * epoch_count
        for step, start in enumerate(starts):
            rows = slice(start, start + _MINIBATCH_SIZE)
            classifier._compute_gradients(gradients, inputs[rows], base_logits[rows], classes[rows])
            warm_up, decay = 1 - BETA1 ** (step + 1), 1 - step / len(starts)
            optimiser.update_parameters(_LEARNING_RATE * warm_up * decay)
        return classifier

    def _compute_gradients(
        self, gradients: Self, inputs: Float32Array, base_logits: Float32Array, classes: Int64Array
    ) -> None:
        """Backpropagate the summed cross-entropy into `gradients`."""
        hidden = np.maximum(inputs @ self.hidden_weights, 0)
        logits = base_logits + hidden @ self.output_weights
        logit_gradients, _ = compute_cross_entropy_gradient(logits, classes)
        hidden_gradients = (logit_gradients @ self.output_weights.T) * (hidden > 0)
        gradients.hidden_weights[:] = inputs.T @ hidden_gradients
        gradients.output_weights[:] = hidden.T @ logit_gradients

    def predict_proba(self, inputs: Float32Array, base_logits: Float32Array) -> Float32Array:
        """Return the class probabilities, with shape (examples, classes)."""
        preactivations = apply_dense_layer(inputs, self.hidden_weights)
        outputs = apply_dense_layer(preactivations, self.output_weights, rectify_inputs=True)
        return apply_softmax(base_logits + outputs)

    def to_state(self) -> State:
        """Return the two weight matrices."""
        return {"first": self.hidden_weights, "second": self.output_weights}

    @classmethod
    def from_state(cls, stored: StateReader, input_count: int, class_count: int) -> Self:
        """Build the classifier from its stored weights, validating shapes and magnitudes."""
        return cls(
            stored.get_weights("first", (input_count, _HIDDEN_UNITS)),
            stored.get_weights("second", (_HIDDEN_UNITS, class_count)),
        )
