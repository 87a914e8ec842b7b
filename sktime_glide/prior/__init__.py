"""The pretrained prior: its inputs, network, generator, pretraining command and weights."""
