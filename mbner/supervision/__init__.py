"""Getting training data with little annotation: selection, distillation and seed lists."""
