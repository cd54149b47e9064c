"""What the methods written in torch share: sparse products, receptive fields, and the training loop."""
