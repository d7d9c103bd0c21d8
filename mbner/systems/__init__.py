"""The systems, each a choice of features, learner and decoder. `registry` lists them."""
