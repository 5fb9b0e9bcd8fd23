"""A PyTorch model's weights give the same outputs in weft, and again once weft has saved them.

Usage: torch_weights.py PROGRAM SCRATCH, where PROGRAM is built from checkpoints.cpp.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.testing import assert_close

Tensors = dict[str, torch.Tensor]


class Model(nn.Module):
    """Takes channels last, as weft does."""

    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(3, 4, (3, 2))
        self.norm = nn.BatchNorm2d(4)
        self.up = nn.ConvTranspose2d(4, 5, 2, stride=2)
        self.fc = nn.Linear(5 * 6 * 10, 6)
        self.filter = nn.Conv1d(3, 5, 2)
        self.lstm = nn.LSTM(5, 4, num_layers=2, batch_first=True)
        self.gru = nn.GRU(4, 3, batch_first=True)
        self.head = nn.Linear(3, 2)
        for tensor in self.state_dict().values():
            if tensor.is_floating_point():
                tensor.uniform_(-0.7, 0.7)
        self.norm.running_var.uniform_(0.5, 2)
        self.eval()

    def forward(self, inputs: Tensors) -> Tensors:
        images = self.up(self.norm(self.conv(inputs["images"].permute(0, 3, 1, 2))).relu())
        sequences = self.filter(inputs["sequences"].transpose(1, 2)).transpose(1, 2)
        return {
            "images": self.fc(images.flatten(1)),
            "sequences": self.head(self.gru(self.lstm(sequences)[0])[0]),
        }


def check(program: str, folder: Path, stored_as: torch.dtype) -> None:
    model = Model().to(stored_as)
    save_file(model.state_dict(), folder / "torch.safetensors")
    passed_on = {
        "flags": torch.tensor([True, False, True]),
        '"张\n': torch.tensor(2**60 + 1),
        "empty": torch.zeros(0, 2, dtype=torch.float64),
    }
    inputs = {"images": torch.randn(2, 5, 6, 3), "sequences": torch.randn(2, 7, 3)}
    save_file(inputs | passed_on, folder / "inputs.safetensors")
    subprocess.run([program, "torch", folder], check=True)

    wanted = model.float()(inputs)
    assert_close(load_file(folder / "outputs.safetensors"), wanted | passed_on)
    returned = Model()
    returned.load_state_dict(load_file(folder / "weft.safetensors"))
    assert_close(returned(inputs), wanted)


def main(program: str, scratch: str) -> None:
    torch.manual_seed(1)
    Path(scratch).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch) as folder, torch.no_grad():
        for dtype in torch.float32, torch.float16, torch.bfloat16:
            check(program, Path(folder), dtype)


if __name__ == "__main__":
    main(*sys.argv[1:])
