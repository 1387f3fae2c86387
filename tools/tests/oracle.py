"""What PyTorch makes of a checkpoint, in f32 and with none of the trainer's code.

Usage: oracle.py CHECKPOINT SENTENCE PHOTO...
Prints the sentence's DMSM vector and each photo's results, as JSON.
"""

import json
import sys

import numpy as np
import timm
import torch
import torch.nn.functional as F
from PIL import Image

torch.set_grad_enabled(False)
checkpoint = torch.load(sys.argv[1], weights_only=True)
config, tensors = checkpoint["config"], checkpoint["state_dict"]
backbone = timm.create_model(config["architecture"]).eval()
own = {k.removeprefix("backbone."): v for k, v in tensors.items() if k.startswith("backbone.")}
assert not backbone.load_state_dict(own, strict=False).unexpected_keys


def conv(name, x):
    return F.conv2d(x, tensors[f"{name}.weight"], tensors[f"{name}.bias"])


def see(path):
    size = (config["input_size"],) * 2
    pixels = np.asarray(Image.open(path).convert("RGB").resize(size, Image.Resampling.BILINEAR))
    x = torch.tensor((pixels / 255 - config["mean"]) / config["deviation"]).float()
    x = backbone.blocks[:6](backbone.bn1(backbone.conv_stem(x.permute(2, 0, 1)[None])))
    x = F.avg_pool2d(F.hardswish(conv("detector.fc6", x)), config["region_cells"], stride=1)
    fc7 = F.hardswish(conv("detector.fc7", x))
    words = 1 - (1 - conv("detector.fc8", fc7).double().sigmoid()).flatten(2).prod(2)
    embedding = fc7.mean((2, 3), keepdim=True)
    for layer in (0, 2, 4):
        embedding = conv(f"image_tower.{layer}", embedding).tanh()
    return {"words": words.flatten().tolist(), "embedding": embedding.flatten().tolist()}


def read(sentence):
    trigrams, words = config["trigrams"], sentence.split()
    counts = torch.zeros(len(trigrams), len(words))
    for position, word in enumerate(words):
        for start in range(len(word)):
            counts[trigrams.index(f"#{word}#"[start : start + 3]), position] += 1
    kernel = tensors["text_tower.convolution"].view(len(trigrams), 3, -1).permute(2, 0, 1)
    hidden = F.conv1d(counts, kernel, tensors["text_tower.convolution_bias"], padding=1).tanh()
    projected = hidden.amax(1) @ tensors["text_tower.projection"]
    return (projected + tensors["text_tower.projection_bias"]).tanh().tolist()


print(json.dumps({"sentence": read(sys.argv[2]), "photos": [see(path) for path in sys.argv[3:]]}))
