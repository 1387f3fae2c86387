"""What PyTorch makes of a checkpoint, in f32, with timm's and transformers' own networks.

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


def loaded(model, prefix="backbone."):
    own = {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}
    assert not model.load_state_dict(own, strict=False).unexpected_keys
    return model.eval()


def conv(name, x, stride=1):
    return F.conv2d(x, tensors[f"{name}.weight"], tensors[f"{name}.bias"], stride)


def mobilenet():
    model = loaded(timm.create_model("mobilenetv3_large_100"))

    def fc7(x):
        x = F.hardswish(conv("detector.fc6", model.blocks[:6](model.bn1(model.conv_stem(x)))))
        return F.hardswish(conv("detector.fc7", F.avg_pool2d(x, config["region_cells"], stride=1)))

    return fc7


def siglip():
    from transformers import SiglipVisionConfig, SiglipVisionModel

    model = SiglipVisionModel(SiglipVisionConfig())
    model = loaded(getattr(model, "vision_model", model), "backbone.vision_model.")

    def fc7(x):
        output = model(x)
        cells = F.avg_pool2d(output.last_hidden_state.mT.unflatten(2, (14, 14)), 2)
        regions = conv("detector.fc6", F.avg_pool2d(cells, config["region_cells"], stride=1)).relu()
        norm = (tensors[f"detector.summary_norm.{part}"] for part in ("weight", "bias"))
        summary = F.layer_norm(output.pooler_output, [768], *norm, eps=1e-6)
        return conv("detector.fc7", regions + summary[..., None, None]).relu()

    return fc7


def vgg16():
    model = loaded(timm.create_model("vgg16"))
    for layer in model.features:
        layer.ceil_mode = True
    return lambda x: model.pre_logits(model.features(x))


def kinds_of(x, scene):
    shares = F.hardsigmoid(conv("kind_head.tones", x, stride=4)).mean((2, 3), keepdim=True)
    logits = sum(
        conv(f"kind_head.{judge}.logits", conv(f"kind_head.{judge}.hidden", view).relu())
        for judge, view in [("by_scene", scene), ("by_tones", shares)]
    )
    return logits.flatten().tolist()


def see(path, fc7_of):
    photo, side = Image.open(path).convert("RGB"), config["input_size"]
    size = (side, side)
    if config["fit"] == "corner":
        size = tuple(round(length * side / max(photo.size)) for length in photo.size)
    pixels = np.tile(np.round(np.array(config["mean"]) * 255), (side, side, 1))
    pixels[: size[1], : size[0]] = photo.resize(size, Image.Resampling.BILINEAR)
    x = torch.tensor((pixels / 255 - config["mean"]) / config["deviation"]).float()
    x = x.permute(2, 0, 1)[None]
    fc7 = fc7_of(x)
    embedding = fc7.mean((2, 3), keepdim=True)
    logits = conv("detector.fc8", embedding if config["is_whole_image"] else fc7)
    words = 1 - (1 - logits.double().sigmoid()).flatten(2).prod(2)
    kinds = kinds_of(x, embedding) if "kind_head.tones.weight" in tensors else []
    for layer in (0, 2, 4):
        embedding = conv(f"image_tower.{layer}", embedding).tanh()
    return {
        "words": words.flatten().tolist(),
        "embedding": embedding.flatten().tolist(),
        "kinds": kinds,
    }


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


network = {"mobilenet": mobilenet, "siglip": siglip, "vgg16": vgg16}[config["backbone"]]()
photos = [see(path, network) for path in sys.argv[3:]]
print(json.dumps({"sentence": read(sys.argv[2]), "photos": photos}))
