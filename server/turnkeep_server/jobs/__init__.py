"""Work that runs in the background: summaries, embeddings and retention."""
