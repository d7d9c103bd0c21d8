"""Resources besides the labelled corpus: gazetteers, mined data and word vectors."""
