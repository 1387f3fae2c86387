"""Saves small detectors as training scripts do, with what PyTorch makes of a photo.

Usage: make_checkpoints.py PHOTO FOLDER
Prints each file's name, the converter's options for it, and its word probabilities, as JSON.
"""

import copy
import json
import sys
from pathlib import Path

import numpy as np
import timm
import torch
import torch.nn.functional as F
import torchvision
from PIL import Image
from safetensors.torch import save_file
from torch import nn

torch.manual_seed(0)
torch.set_grad_enabled(False)
photo, folder = Image.open(sys.argv[1]).convert("RGB"), Path(sys.argv[2])
WORDS, WIDTH, SIDE = ["a", "cat", "dog", "red", "grass", "fat", "table", "on"], 48, 290
cases = []


def narrowed(model, names, convolutional=False):
    """With fc6 to fc8 small, and weights that keep the activations alive."""
    cells, kernel = (512, 7) if len(model.features) > 13 else (256, 6)
    sizes = [(cells, WIDTH, kernel), (WIDTH, WIDTH, 1), (WIDTH, len(WORDS), 1)]
    for name, (inputs, outputs, side) in zip(names, sizes, strict=True):
        is_conv = convolutional and name != "head.fc"
        layer = (
            nn.Conv2d(inputs, outputs, side) if is_conv else nn.Linear(inputs * side**2, outputs)
        )
        model.set_submodule(name, layer)
    model.to_empty(device="cpu").names, model.kernel = names, kernel
    for weights in model.parameters():
        nn.init.kaiming_normal_(weights) if weights.dim() > 1 else weights.normal_(0, 0.1)
    model.get_submodule(names[2]).weight.mul_(0.3)
    model.get_submodule(names[2]).bias.sub_(3)
    return model


def probabilities(model, options):
    caffe, stretch = "--caffe" in options, "--stretch" in options
    mean = np.array([123.68, 116.779, 103.939] if caffe else [123.675, 116.28, 103.53])
    size = (SIDE, SIDE if stretch else round(SIDE * photo.height / photo.width))
    pixels = np.tile(mean.round(), (SIDE, SIDE, 1))
    pixels[: size[1]] = photo.resize(size, Image.Resampling.BILINEAR)
    pixels = (pixels - mean)[..., ::-1] if caffe else (pixels - mean) / [58.395, 57.12, 57.375]
    for layer in model.features:
        layer.ceil_mode = "--floor-pooling" not in options
    x = model.features(torch.tensor(pixels.copy()).float().permute(2, 0, 1)[None])
    for name, side in zip(model.names, (model.kernel, 1, 1), strict=True):
        layer = model.get_submodule(name)
        logits = F.conv2d(x, layer.weight.reshape(len(layer.bias), -1, side, side), layer.bias)
        x = logits.relu()
    return (1 - (1 - logits.sigmoid()).flatten(2).prod(2)).flatten().tolist()


def save(name, model, wrap=lambda weights: weights, options="", **settings):
    contents = wrap(model.state_dict())
    if name.endswith(".safetensors"):
        save_file(contents, folder / name)
    else:
        torch.save(contents, folder / name, **settings)
    options = f"{options} --input-size {SIDE}"
    cases.append([name, options, probabilities(copy.deepcopy(model).float(), options)])


def prefixed(prefix, weights):
    return {prefix + name: tensor for name, tensor in weights.items()}


def in_one_storage(weights):
    flat = torch.cat([torch.zeros(5), *(tensor.flatten() for tensor in weights.values())])
    parts = flat[5:].split([tensor.numel() for tensor in weights.values()])
    return {name: part.view_as(weights[name]) for name, part in zip(weights, parts, strict=True)}


with torch.device("meta"):
    networks = torchvision.models.alexnet(), torchvision.models.vgg16(), timm.create_model("vgg16")
alexnet = narrowed(networks[0], ["classifier.1", "classifier.4", "classifier.6"])
optimiser = torch.optim.Adam(alexnet.parameters(), lr=0)
for parameter in alexnet.parameters():
    parameter.grad = torch.ones_like(parameter)
optimiser.step()
state = optimiser.state_dict()

save("bare.pt", alexnet)
save("floor.pt", alexnet, options="--floor-pooling --stretch")
save("old.pth", alexnet, in_one_storage, _use_new_zipfile_serialization=False)
save("shared.pt", alexnet, in_one_storage)
save("ddp.pt", alexnet, lambda w: {"model_state_dict": prefixed("module.", w), "optimizer": state})
lightning = {"epoch": 3, "optimizer_states": [state], "hyper_parameters": {"rate": 0.1}}
save("lightning.ckpt", alexnet, lambda w: lightning | {"state_dict": prefixed("net._orig_mod.", w)})
save(
    "two.pt", alexnet, lambda w: {"ema": w, "model": {k: -v for k, v in w.items()}}, "--weights ema"
)
for dtype in (torch.float16, torch.bfloat16, torch.float64):
    for extension in ("pt", "safetensors"):
        save(f"{str(dtype)[6:]}.{extension}", copy.deepcopy(alexnet).to(dtype))
last = copy.deepcopy(alexnet).to(memory_format=torch.channels_last)
save("channels-last.pt", last)
save("channels-last.pth", last, _use_new_zipfile_serialization=False)
caffe = narrowed(copy.deepcopy(alexnet), alexnet.names, convolutional=True)
caffe.features[0].weight.div_(58)
save("caffe.pt", caffe, options="--caffe")
save("vgg.pt", narrowed(networks[1], ["classifier.0", "classifier.3", "classifier.6"]))
save(
    "timm.safetensors", narrowed(networks[2], ["pre_logits.fc1", "pre_logits.fc2", "head.fc"], True)
)

weights = alexnet.state_dict()
torch.save(weights | prefixed("module.", weights), folder / "collision.pt")
torch.save(weights | {"features.6.weight": torch.zeros(384, 7, 3, 3)}, folder / "misshapen.pt")
torch.save(weights | {"classifier.4.bias": torch.full([WIDTH], torch.nan)}, folder / "nan.pt")
torch.save(weights | {"classifier.4.weight": torch.full([WIDTH] * 2, 1e5)}, folder / "large.pt")
torch.save({k: v for k, v in weights.items() if k != "features.8.bias"}, folder / "missing.pt")
(folder / "words.txt").write_text("\ufeff" + "".join(f"{word}, NN\r\n" for word in WORDS) + "\r\n")
print(json.dumps({"words": WORDS, "cases": cases}))
