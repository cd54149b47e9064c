"""What is computed from a graph without any label: encoded features, embeddings and edge properties."""
