"""Pretrained backbones and trained networks. All the PyTorch code is here, behind the `deep` extra."""
