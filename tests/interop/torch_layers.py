"""Each layer gives PyTorch's outputs with PyTorch's weights, and the other way round.

Usage: torch_layers.py PROGRAM SCRATCH, where PROGRAM is built from checkpoints.cpp.
The weights go to weft as shards. It takes a step of gradient descent, and sends them back.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.testing import assert_close

Tensors = dict[str, Tensor]
SEQUENCES, IMAGES, VOLUMES = (2, 7, 4), (2, 6, 8, 4), (2, 5, 4, 3, 4)


class GroupedAttention(nn.Module):
    """Four heads of queries share two of keys and values."""

    def __init__(self) -> None:
        super().__init__()
        self.q, self.k, self.v = nn.Linear(4, 12), nn.Linear(4, 6), nn.Linear(4, 6)
        self.o = nn.Linear(12, 4)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = (f(x).unflatten(-1, (-1, 3)).transpose(1, 2) for f in (self.q, self.k, self.v))
        mixed = nn.functional.scaled_dot_product_attention(q, k, v, enable_gqa=True)
        result: Tensor = self.o(mixed.transpose(1, 2).flatten(2))
        return result


def channels_first_layers() -> dict[str, tuple[nn.Module, tuple[int, ...]]]:
    return {
        "conv1d": (nn.Conv1d(4, 3, 4, 2, 3, dilation=2), SEQUENCES),
        "conv2d": (nn.Conv2d(4, 3, 3, 2, 1), IMAGES),
        "conv2d_wide": (nn.Conv2d(4, 3, (1, 2), (2, 1), (1, 3)), IMAGES),
        "conv3d": (nn.Conv3d(4, 3, (3, 2, 1), (2, 1, 2), (1, 1, 0)), VOLUMES),
        "transposed1d": (nn.ConvTranspose1d(4, 3, 5, 3, 2, output_padding=2), SEQUENCES),
        "transposed2d": (nn.ConvTranspose2d(4, 3, 3, 2, 1, output_padding=1), IMAGES),
        "transposed2d_narrow": (nn.ConvTranspose2d(4, 3, 2, 3, (0, 2)), IMAGES),
        "transposed3d": (nn.ConvTranspose3d(4, 2, 3, 2, 1, (1, 0, 1), dilation=(2, 1, 1)), VOLUMES),
        "depthwise1d": (nn.Conv1d(4, 4, 3, padding=1, groups=4), SEQUENCES),
        "depthwise2d": (nn.Conv2d(4, 8, (3, 2), 2, 1, groups=4), IMAGES),
        "subpixel": (nn.Sequential(nn.Conv2d(4, 12, 3, padding=1), nn.PixelShuffle(2)), IMAGES),
        "shuffle": (
            nn.Sequential(nn.PixelUnshuffle(2), nn.Conv2d(16, 18, 1), nn.PixelShuffle(3)),
            IMAGES,
        ),
        "max1d": (nn.MaxPool1d(3, 2, 1), SEQUENCES),
        "max2d": (nn.MaxPool2d(3, 2, 1), IMAGES),
        "max3d": (nn.MaxPool3d((3, 2, 2), 2, (1, 0, 1)), VOLUMES),
        "average1d": (nn.AvgPool1d(4, 2, 2), SEQUENCES),
        "average2d": (nn.AvgPool2d(3, 2, 1, count_include_pad=False), IMAGES),
        "average3d": (nn.AvgPool3d(3, 2, 1), VOLUMES),
        "group_norm": (nn.GroupNorm(2, 4), IMAGES),
    }


def sequence_layers() -> dict[str, nn.Module]:
    blocks = [nn.TransformerEncoderLayer(4, 2, 5, 0, "gelu", batch_first=True) for _ in range(2)]
    return {
        "attention": nn.MultiheadAttention(4, 2, batch_first=True),
        "cross_attention": nn.MultiheadAttention(
            4, 2, bias=False, kdim=3, vdim=2, batch_first=True
        ),
        "grouped_attention": GroupedAttention(),
        "transformer": nn.Sequential(*blocks),
        "lstm": nn.LSTM(4, 3, bias=False, batch_first=True),
        "gru": nn.GRU(4, 3, bias=False, batch_first=True),
        "rms_norm": nn.RMSNorm(4, eps=1e-6),
        "halved": nn.Linear(4, 3, bias=False),
    }


def apply(name: str, module: nn.Module, x: Tensor, channels_first: bool) -> Tensor:
    result: Tensor
    if channels_first:
        result = module(x.movedim(-1, 1)).movedim(1, -1)
    elif name == "attention":
        result = module(x, x, x, attn_mask=torch.ones(7, 7, dtype=torch.bool).triu(1))[0]
    elif name == "cross_attention":
        result = module(x, x[:, 2:, :3], x[:, 2:, 2:])[0]
    elif isinstance(module, nn.RNNBase):
        result = module(x)[0]
    else:
        result = module(x) / (2 if name == "halved" else 1)
    return result


def save_shards(tensors: Tensors, folder: Path) -> None:
    shard_of = {name: f"model-{i % 3 + 1}-of-3.safetensors" for i, name in enumerate(tensors)}
    for shard in set(shard_of.values()):
        save_file({k: v for k, v in tensors.items() if shard_of[k] == shard}, folder / shard)
    index = {"metadata": {"total_size": sum(t.nbytes for t in tensors.values())}}
    text = json.dumps(index | {"weight_map": shard_of}, indent=2)
    (folder / "model.safetensors.index.json").write_text(text)


def check(program: str, folder: Path) -> None:
    spatial, others = channels_first_layers(), sequence_layers()
    model = nn.ModuleDict({name: module for name, (module, _) in spatial.items()} | others)
    for tensor in model.state_dict().values():
        tensor.uniform_(-0.7, 0.7)
    inputs = {
        name: torch.randn(spatial[name][1] if name in spatial else SEQUENCES) for name in model
    }

    def outputs() -> Tensors:
        return {name: apply(name, m, inputs[name], name in spatial) for name, m in model.items()}

    save_shards(model.state_dict(), folder)
    save_file(inputs, folder / "inputs.safetensors")
    subprocess.run([program, "layers", folder], check=True)
    assert_close(load_file(folder / "restored.safetensors"), outputs())

    before = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    model.load_state_dict(load_file(folder / "weft.safetensors"))
    unchanged = [name for name, tensor in model.state_dict().items() if tensor.equal(before[name])]
    assert not unchanged, unchanged
    assert_close(load_file(folder / "trained.safetensors"), outputs())


def main(program: str, scratch: str) -> None:
    torch.manual_seed(1)
    Path(scratch).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch) as folder, torch.no_grad():
        check(program, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
