"""Downloads three pretrained models into a folder, as ONNX files with the answers to check.

The outputs are ONNX Runtime's. The gradients are PyTorch's, of the sum of the first output's
squares, under the names and in the layouts of the ONNX file.
"""

import argparse
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import timm
import torch
import transformers
from huggingface_hub import hf_hub_download
from torch.fx.experimental.optimization import fuse

Inputs = dict[str, torch.Tensor]
BATCH, LENGTH = torch.export.Dim("batch"), torch.export.Dim("length")


class Classifier(torch.nn.Module):
    """Also gives what the head reads, so that a new one can find it by name."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        features = self.network.forward_head(self.network.forward_features(image), pre_logits=True)
        return features, self.network.fc(features)


class LanguageModel(torch.nn.Module):
    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.network(input_ids, attention_mask=attention_mask, use_cache=False).logits


class Decoder(torch.nn.Module):
    """One step of greedy decoding. After the logits it gives the next value of each input."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, input_ids: torch.Tensor, *cache: torch.Tensor) -> tuple[torch.Tensor, ...]:
        past = transformers.DynamicCache()
        for layer, (keys, values) in enumerate(zip(cache[::2], cache[1::2])):
            past.update(keys, values, layer)
        logits = self.network(input_ids, past_key_values=past, use_cache=True).logits
        grown = [tensor for layer in past.layers for tensor in (layer.keys, layer.values)]
        return logits, logits.argmax(-1), *grown


def padded_tokens(batch: int, length: int) -> Inputs:
    mask = torch.arange(length) < torch.arange(length, length - 3 * batch, -3)[:, None]
    return {"input_ids": torch.randint(1000, 20000, (batch, length)), "attention_mask": mask.long()}


def minilm(path: Path) -> tuple[torch.nn.Module, Inputs]:
    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)
    inputs = padded_tokens(3, 19)
    inputs["token_type_ids"] = torch.zeros_like(inputs["input_ids"])
    return transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2"), inputs


def resnet18(path: Path) -> tuple[torch.nn.Module, Inputs]:
    model = Classifier(timm.create_model("resnet18.a1_in1k", pretrained=True)).eval()
    torch.onnx.export(
        model,
        (torch.randn(2, 3, 224, 224),),
        path,
        input_names=["image"],
        output_names=["features", "logits"],
        dynamic_shapes=[{0: BATCH, 2: torch.export.Dim.DYNAMIC, 3: torch.export.Dim.DYNAMIC}],
    )
    # The exporter folds each batch norm into its convolution, and so must the reference.
    return fuse(model).requires_grad_(), {"image": torch.randn(3, 3, 160, 208)}


def distilgpt2(path: Path) -> tuple[torch.nn.Module, Inputs]:
    network = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    model = LanguageModel(network).eval()
    torch.onnx.export(
        model,
        tuple(padded_tokens(2, 8).values()),
        path,
        output_names=["logits"],
        dynamic_shapes=[{0: BATCH, 1: LENGTH}] * 2,
    )
    return model, padded_tokens(3, 11)


def distilgpt2_decoder(path: Path) -> tuple[torch.nn.Module, Inputs]:
    network = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    model, prompt = Decoder(network).eval(), torch.randint(1000, 20000, (1, 50))
    with torch.no_grad():
        _, tokens, *cache = model(prompt)
    inputs = {"input_ids": tokens[:, -1:], **{f"cache_{i}": x for i, x in enumerate(cache)}}
    torch.onnx.export(
        model,
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        output_names=["logits", *(f"next_{name}" for name in inputs)],
        dynamic_shapes=[None, ({2: LENGTH},) * len(cache)],
    )
    return model, inputs


def gradients_by_initializer(path: Path, model: torch.nn.Module) -> dict[str, np.ndarray]:
    """Exporters rename and transpose weights, so each is recognized by its values."""
    unmatched = [
        (p.detach().numpy(), p.grad.numpy()) for p in model.parameters() if p.grad is not None
    ]
    gradients = {}
    for tensor in onnx.load(path).graph.initializer:
        stored = onnx.numpy_helper.to_array(tensor)
        for i, (value, gradient) in enumerate(unmatched):
            for turn in (np.asarray, np.transpose):
                if turn(value).shape == stored.shape and np.allclose(
                    turn(value), stored, 1e-4, 1e-5
                ):
                    gradients[tensor.name] = np.ascontiguousarray(turn(gradient), np.float32)
            if tensor.name in gradients:
                del unmatched[i]
                break
    if unmatched:
        raise ValueError(f"{path} lacks weights of the shapes {[v.shape for v, _ in unmatched]}")
    return gradients


def prepare(make: Callable[[Path], tuple[torch.nn.Module, Inputs]], folder: Path) -> None:
    stem = folder / make.__name__
    path = stem.with_suffix(".onnx")
    if stem.with_suffix(".outputs.npz").exists():
        return
    torch.manual_seed(0)
    model, inputs = make(path)
    arrays = {name: tensor.numpy() for name, tensor in inputs.items()}
    np.savez(stem.with_suffix(".inputs.npz"), **arrays)

    # In double, so that the reference's own rounding does not count.
    wide = [x.double() if x.is_floating_point() else x for x in inputs.values()]
    result = model.eval().double()(*wide)
    first = result if isinstance(result, torch.Tensor) else result[0]
    first.square().sum().backward()
    gradients = gradients_by_initializer(path, model)
    np.savez(stem.with_suffix(".gradients.npz"), allow_pickle=False, **gradients)

    session = onnxruntime.InferenceSession(path)
    names = [output.name for output in session.get_outputs()]
    outputs = session.run(names, arrays)
    if not np.allclose(outputs[0], first.detach(), atol=1e-3):
        raise ValueError(f"{path} is not PyTorch's model; onnxscript 0.5 merges some biases")
    np.savez(stem.with_suffix(".outputs.npz"), **dict(zip(names, outputs)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for make in (minilm, resnet18, distilgpt2, distilgpt2_decoder):
        prepare(make, folder)


if __name__ == "__main__":
    main()
