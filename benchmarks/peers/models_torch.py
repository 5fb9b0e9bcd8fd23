"""The model families in PyTorch, eager or with the network compiled by Inductor."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

import harness
import networks
import workloads as wl
from run_torch import MODES, compiled, datum, device_for, fed_from_host

ACTIVATIONS = {"relu": torch.relu_, "relu6": lambda x: F.relu6(x, inplace=True), "gelu": F.gelu}


class TorchLayers(networks.Layers):
    """The first pass through a network makes its variables, and later ones find them in order."""

    def __init__(self, training: bool, device: torch.device) -> None:
        super().__init__()
        self.training = training
        self.device = device
        self.made: list[list[Tensor]] = []
        self.position = 0

    def tensors(self, draw: Callable[[], list[np.ndarray]], trained: int = 4) -> list[Tensor]:
        if self.position == len(self.made):
            made = [torch.tensor(np.ascontiguousarray(a), device=self.device) for a in draw()]
            made = [t.to(memory_format=torch.channels_last) if t.ndim == 4 else t for t in made]
            for tensor in made[:trained]:
                tensor.requires_grad_(self.training)
            self.made.append(made)
        self.position += 1
        return self.made[self.position - 1]

    def variable(self, draw: Callable[[], np.ndarray]) -> Tensor:
        return self.tensors(lambda: [draw()])[0]

    def add(self, a: Tensor, b: Tensor) -> Tensor:
        return a + b

    def activate(self, x: Tensor, activation: networks.Activation) -> Tensor:
        return ACTIVATIONS[activation](x)

    def mean(self, x: Tensor, axes: tuple[int, ...]) -> Tensor:
        return x.mean(axes)

    def lookup(self, table: Tensor, tokens: Tensor) -> Tensor:
        return F.embedding(tokens, table)

    def dense(self, x: Tensor, inputs: int, units: int) -> Tensor:
        return F.linear(x, *self.tensors(lambda: [a.T for a in self.draw_dense(inputs, units)]))

    def layer_norm(self, x: Tensor, width: int) -> Tensor:
        gamma, beta = self.tensors(lambda: self.draw_affine(width))
        return F.layer_norm(x, (width,), gamma, beta, networks.EPSILON)

    def max_pool(self, x: Tensor) -> Tensor:
        return F.max_pool2d(x, 3, 2, 1)

    def conv(self, x: Tensor, inputs: int, channels: int, window: int, stride: int) -> Tensor:
        made = self.tensors(lambda: self.draw_conv(inputs, channels, window), trained=3)
        kernel, gamma, beta, mean, variance = made
        x = F.conv2d(x, kernel, None, stride, window // 2, groups=1 if channels else inputs)
        return F.batch_norm(x, mean, variance, gamma, beta, self.training, 0.1, networks.EPSILON)

    def attention(self, q: Tensor, k: Tensor, v: Tensor, heads: int, causal: bool) -> Tensor:
        q, k, v = [x.unflatten(2, (heads, -1)).transpose(1, 2) for x in (q, k, v)]
        return F.scaled_dot_product_attention(q, k, v, is_causal=causal).transpose(1, 2).flatten(2)

    def gru(self, x: Tensor, inputs: int, units: int) -> Tensor:
        def reset_first() -> list[np.ndarray]:
            gates = [np.split(array, 3) for array in self.draw_gru(inputs, units)]
            return [np.concatenate([r, z, n]) for z, r, n in gates]

        # What nn.GRU calls: one layer with biases, no dropout, one direction, the batch first.
        state, weights = x.new_zeros(1, len(x), units), self.tensors(reset_first)
        return torch.gru(x, state, weights, True, 1, 0.0, self.training, False, True)[0]


def build(model: networks.Model, data: list[wl.Batch], options: harness.Options) -> harness.Program:
    torch.set_flush_denormal(True)
    torch.set_num_threads(options.threads)
    torch.set_grad_enabled(model.update is not None)
    batches = [[datum(array) for array in batch] for batch in data]
    device = device_for(options.device, options.mode)
    layers = TorchLayers(model.update is not None, device)

    def network(x: Tensor) -> Tensor:
        layers.position = 0
        return model.network(layers, x)

    def loss_of(x: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(network(x).flatten(0, -2), labels)

    network(batches[0][0].to(device))
    forward: Callable[..., Any] = loss_of if model.update else network
    # Inductor has no kernel for a GRU, and would unroll its steps.
    if options.mode == "compile" and not options.workload.startswith("gru"):
        forward = compiled(forward, freezing=model.update is None)
    if model.update is None:
        infer = networks.checked_inference(lambda x: forward(x).cpu())
        return harness.Program(fed_from_host(infer, device), batches)

    trained = [tensor for made in layers.made for tensor in made if tensor.requires_grad]
    optimizer = (
        torch.optim.Adam(trained, wl.ADAM_RATE, (wl.BETA1, wl.BETA2), wl.EPSILON, fused=True)
        if model.update == "adam"
        else torch.optim.SGD(trained, networks.RATES[model.update], networks.MOMENTUM, fused=True)
    )

    def step(x: Tensor, labels: Tensor) -> harness.Result:
        optimizer.zero_grad()
        loss = forward(x, labels)
        loss.backward()
        optimizer.step()
        return loss.item(), ()

    return harness.Program(fed_from_host(step, device), batches)


if __name__ == "__main__":
    harness.main_for_models("torch", build, MODES)
