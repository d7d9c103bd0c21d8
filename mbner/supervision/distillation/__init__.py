"""Training a fast model on the raw text that a slow one has labelled."""

from mbner.supervision.distillation.distiller import Distillation, distill
from mbner.supervision.distillation.labelling import LabellingProgress

__all__ = ["Distillation", "LabellingProgress", "distill"]
