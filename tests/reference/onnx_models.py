"""Has both of PyTorch's exporters write small everyday models, with PyTorch's own answers.

Beside each NAME.onnx go NAME.inputs.npz, NAME.outputs.npz and NAME.gradients.npz. The gradients
are those of the sum of the squares of the first output, by the names of the file's weights. The
stored inputs have other sizes than those of the export, along every axis that is dynamic.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional as F


class ConvNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(3, 4, 3, stride=2, padding=1, bias=False),
            nn.BatchNorm2d(4),
            nn.ReLU6(),
            nn.MaxPool2d(3, stride=2, padding=1, ceil_mode=True),
            nn.Conv2d(4, 8, 3, padding=2, dilation=2, groups=4),
            nn.Hardswish(),
            nn.BatchNorm2d(8),
            nn.Conv2d(8, 6, 1, groups=2),
            nn.AvgPool2d(2, stride=1, padding=1),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Dropout(),
            nn.Linear(6, 3),
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x)


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Conv2d(2, 4, 3, padding=1)
        self.groups = nn.GroupNorm(2, 4)
        self.down = nn.Conv2d(4, 4, 3, stride=2, padding=1, bias=False)
        self.instances = nn.InstanceNorm2d(4, affine=True)
        self.up = nn.ConvTranspose2d(4, 2, 3, stride=2, padding=1, output_padding=1)
        self.last = nn.Conv2d(14, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        fine = F.silu(self.groups(self.first(x)))
        coarse = F.leaky_relu(self.instances(self.down(fine)))
        coarsest = F.max_pool2d(coarse, 2)
        parts = [
            fine,
            self.up(coarse),
            F.interpolate(coarse, scale_factor=2, mode="nearest"),
            F.interpolate(coarsest, size=x.shape[2:], mode="bilinear"),
        ]
        return self.last(torch.cat(parts, 1))


class Recurrent(nn.Module):
    def __init__(self, kind: type[nn.LSTM] | type[nn.GRU]) -> None:
        super().__init__()
        self.rnn = kind(3, 4, num_layers=2, bidirectional=True, batch_first=True)
        self.head = nn.Linear(8, 2)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.rnn(x)[0])


class Encoder(nn.Module):
    """It spells its attention out, since TorchScript fixes the length in nn.MultiheadAttention."""

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(11, 8)
        self.places = nn.Embedding(7, 8)
        self.project = nn.Linear(8, 24)
        self.norm = nn.LayerNorm(8)
        self.mix = nn.Sequential(nn.Linear(8, 12), nn.GELU(), nn.Linear(12, 8))
        self.head = nn.Sequential(nn.LayerNorm(8), nn.Linear(8, 3))

    def forward(self, x: Tensor) -> Tensor:
        batch, length = x.shape
        h = self.words(x) + self.places(torch.arange(length))
        query, key, value = self.project(h).view(batch, length, 3, 2, 4).permute(2, 0, 3, 1, 4)
        seen = (x != 0)[:, None, None, :].expand(batch, 1, length, length)
        mixed = F.scaled_dot_product_attention(query, key, value, seen)
        h = self.norm(h + mixed.transpose(1, 2).reshape(batch, length, 8))
        return self.head(h + self.mix(h))


class LoopAndBranch(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.even = nn.Linear(3, 3)
        self.odd = nn.Linear(3, 3)

    def forward(self, x: Tensor) -> Tensor:
        h = torch.zeros_like(x[:, 0])
        for step in range(x.size(1)):
            if step % 2 == 0:
                h = torch.tanh(self.even(h + x[:, step]))
            else:
                h = h * torch.sigmoid(self.odd(x[:, step]))
        return h


class Warp(nn.Module):
    """A spatial transformer, and the rarer options of pooling and resizing."""

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Conv2d(2, 3, (2, 3), padding=1)
        self.locate = nn.Linear(3, 6)
        self.up = nn.ConvTranspose2d(3, 3, 4, stride=2, padding=1, groups=3)
        self.volumes = nn.Conv3d(3, 3, 2, groups=3)
        self.sequences = nn.Conv1d(3, 2, 3, stride=2, padding=2, dilation=2)

    def forward(self, x: Tensor) -> Tensor:
        x = self.features(x)
        grid = 2 * F.affine_grid(self.locate(x.mean((2, 3))).view(-1, 2, 3), x.size(), False)
        x = F.grid_sample(x, grid, "bilinear", "reflection", False) + F.grid_sample(
            x, grid, "bicubic", "zeros", True
        )
        x = F.interpolate(self.up(x), scale_factor=0.75, mode="bicubic")
        x = F.avg_pool2d(x, 3, stride=2, padding=1, ceil_mode=True)
        x = F.max_pool2d(x, 2, stride=1, padding=1, dilation=2)
        x = self.volumes(torch.stack([x, x * x], 2))
        return self.sequences(x.flatten(2))


def tokens(*shape: int) -> Tensor:
    """The last sequence ends in padding."""
    ids = torch.randint(1, 11, shape)
    ids[-1, -2:] = 0
    return ids


@dataclass
class Case:
    name: str
    model: Callable[[], nn.Module]
    exported_shape: tuple[int, ...]
    stored_shape: tuple[int, ...]
    draw: Callable[..., Tensor] = torch.randn
    is_scripted: bool = False
    # torch.export takes no scripted model, and fixes the size of a grid.
    suits_dynamo: bool = True


CASES = [
    Case("convnet", ConvNet, (2, 3, 16, 16), (3, 3, 19, 14)),
    Case("unet", UNet, (3, 2, 16, 16), (2, 2, 8, 12)),
    Case("lstm", lambda: Recurrent(nn.LSTM), (2, 4, 3), (3, 5, 3)),
    Case("gru", lambda: Recurrent(nn.GRU), (2, 4, 3), (3, 5, 3)),
    Case("encoder", Encoder, (2, 4), (3, 6), tokens),
    Case("warp", Warp, (3, 2, 8, 8), (2, 2, 7, 6), suits_dynamo=False),
    Case("loop", LoopAndBranch, (2, 4, 3), (3, 5, 3), is_scripted=True, suits_dynamo=False),
]


def drawn_model(case: Case) -> nn.Module:
    """No two weights are equal, or else an exporter would store them once."""
    model = case.model().eval()
    with torch.no_grad():
        for tensor in [*model.parameters(), *model.buffers()]:
            if tensor.is_floating_point():
                tensor += 0.4 * torch.rand_like(tensor) - 0.2
    return model


def export(case: Case, model: nn.Module, path: Path, dynamo: bool) -> onnx.ModelProto:
    """Nothing is folded, so that the file's weights are the model's."""
    sizes = enumerate(zip(case.exported_shape, case.stored_shape))
    dynamic = [axis for axis, (exported, stored) in sizes if exported != stored]
    if dynamo:
        options = {
            "dynamic_shapes": [dict.fromkeys(dynamic, torch.export.Dim.DYNAMIC)],
            "opset_version": 23,
            "optimize": False,
            "external_data": False,
            "verbose": False,
        }
    else:
        options = {
            "dynamic_axes": {"x": {axis: f"size_{axis}" for axis in dynamic}},
            "opset_version": 20,
            "do_constant_folding": False,
        }
    source = torch.jit.script(model) if case.is_scripted else model
    example = (case.draw(*case.exported_shape),)
    torch.onnx.export(
        source, example, path, input_names=["x"], output_names=["y"], dynamo=dynamo, **options
    )
    stored = onnx.load(path)
    # Most of a small file is the exporter's notes, which also name paths of this machine.
    graph = stored.graph
    for part in [graph, *graph.node, *graph.value_info, *graph.input, *graph.output]:
        del part.metadata_props[:]
        part.ClearField("doc_string")
    onnx.save(stored, path)
    return stored


def write(case: Case, folder: Path, dynamo: bool, seed: int) -> None:
    torch.manual_seed(seed)
    name = f"{case.name}_{'dynamo' if dynamo else 'torchscript'}"
    model = drawn_model(case)
    stored = export(case, model, folder / f"{name}.onnx", dynamo)
    x = case.draw(*case.stored_shape)
    y = model(x)
    y.square().sum().backward()
    gradients = {key: weight.grad.numpy() for key, weight in model.named_parameters()}
    if missing := gradients.keys() - {weight.name for weight in stored.graph.initializer}:
        raise RuntimeError(f"{name} lacks the weights {sorted(missing)}")
    np.savez(folder / f"{name}.inputs.npz", x=x.numpy())
    np.savez(folder / f"{name}.outputs.npz", y=y.detach().numpy())
    np.savez(folder / f"{name}.gradients.npz", **gradients)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for case in CASES:
        for dynamo in [False, True] if case.suits_dynamo else [False]:
            write(case, arguments.out, dynamo, arguments.seed)


if __name__ == "__main__":
    main()
