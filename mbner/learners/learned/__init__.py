"""k-NN under a learned metric: candidate filter, input encoder, projection network and index."""
