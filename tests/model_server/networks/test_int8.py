import torch

from gistline.model_server.networks.int8 import Int8Linear


def test_the_output_and_the_gradient_stay_close_to_those_in_float():
    torch.manual_seed(0)
    layer = torch.nn.Linear(96, 48)
    row_scales = torch.tensor([1e-6, 1.0, 50.0, 0.0])[:, None, None]
    inputs = (row_scales * torch.randn(4, 5, 96)).requires_grad_()
    upstream = row_scales * torch.randn(4, 5, 48)
    exact, rounded = layer(inputs), Int8Linear(layer)(inputs)
    gradients = [torch.autograd.grad(outputs, inputs, upstream)[0] for outputs in (exact, rounded)]
    for expected, found in ((exact, rounded), gradients):
        assert ((found - expected).norm(dim=-1) <= 0.02 * expected.norm(dim=-1)).all()
