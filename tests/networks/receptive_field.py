import torch


def reach(module, side, width, row, column):
    """Which input tokens one output token depends on."""
    tokens = torch.randn(1, side, side, width, requires_grad=True)
    module(tokens)[0, row, column, 0].backward()
    return tokens.grad[0].abs().sum(-1) > 1e-20
