"""The small head that tells a usable photo from a screenshot, a chart or a spoilt frame."""

import json
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from . import checkpoint, files
from .descent import Chunk, Recipe, descend
from .detector import pointwise
from .features import Features
from .job import Job
from .photos import Input
from .training import run_detector
from .workers import DEVICE, progress, report

HIDDEN = 64
PHOTO = 0
# The captioned photos all count as usable, so there are many examples of those for nothing.
MAX_PHOTOS = 8000
# The share of the validation photos that may be declined. A few of any real set deserve it.
DECLINED_SHARE = 0.005
# How far the logit of a photo may be moved for that, since a small set cannot place it.
MAX_SHIFT = 2.5


class Tones(nn.Conv2d):
    """Measures the shares of a picture that are brighter than some levels, or that have edges.

    A backbone has learnt to see through bad exposure, so it cannot be asked about that.
    """

    LEVELS = (18, 32, 50, 85, 150, 190, 215, 245)
    EDGES = (3, 7, 16, 40)

    @torch.no_grad()
    def __init__(self, reader: Input) -> None:
        super().__init__(3, len(self.LEVELS) + 2 * len(self.EDGES), kernel_size=3, stride=4)
        mean, edge = torch.ones(3, 3) / 9, torch.tensor([-1.0, 0, 1]).expand(3, 3) / 3
        kernels = [mean] * len(self.LEVELS) + [edge, edge.T] * len(self.EDGES)
        steps = torch.tensor([*self.LEVELS, *sorted(2 * self.EDGES)])
        # Each step rises over a few levels, so that a slight change moves a share only slightly.
        slopes = 6 / steps.clamp(max=12)
        luma = torch.tensor([0.299, 0.587, 0.114])[:, None, None] * 255
        weight = (torch.stack(kernels) * slopes[:, None, None])[:, None] * luma
        offset, scale = torch.tensor([reader.mean, reader.deviation])[..., None, None]
        self.weight = nn.Parameter((weight * scale).half().float(), requires_grad=False)
        self.bias = nn.Parameter((weight * offset).sum((1, 2, 3)) - slopes * steps, False)

    def measure(self, pixels: Tensor) -> Tensor:
        return F.hardsigmoid(self(pixels)).mean((2, 3))


class Judge(nn.Module):
    """From one view of a picture to its say in each kind's logit."""

    def __init__(self, views: Tensor, kinds: int, dropout: float) -> None:
        super().__init__()
        self.hidden, self.logits = nn.Conv2d(views.shape[1], HIDDEN, 1), nn.Conv2d(HIDDEN, kinds, 1)
        # What marks a screenshot is often a channel that hardly stirs for photos.
        self.mean, self.deviation = views.mean(0), views.std(0) + views.std(0).mean() / 4 + 1e-4
        self.dropout = dropout

    def forward(self, views: Tensor) -> Tensor:
        standard = F.dropout((views - self.mean) / self.deviation, self.dropout, self.training)
        return pointwise(self.logits, F.relu(pointwise(self.hidden, standard)))

    @torch.no_grad()
    def fold_in_standardisation(self) -> None:
        assert self.hidden.bias is not None
        self.hidden.weight.div_(self.deviation[:, None, None])
        self.hidden.bias.sub_(self.hidden.weight.flatten(1) @ self.mean)
        self.mean.zero_()
        self.deviation.fill_(1)


def fit(
    scenes: Tensor, shares: Tensor, labels: Tensor, kinds: int, seed: int, path: Path
) -> nn.ModuleDict:
    torch.manual_seed(seed)
    by_scene, by_tones = Judge(scenes, kinds, dropout=0.3), Judge(shares, kinds, dropout=0)
    head = nn.ModuleDict({"by_scene": by_scene, "by_tones": by_tones})

    def losses_of(chunk: Chunk) -> Tensor:
        first, second = by_scene(scenes[chunk.examples]), by_tones(shares[chunk.examples])
        # The tones are also judged alone, or the scene, which learns sooner, would leave them idle.
        joint, alone = (
            F.cross_entropy(logits, labels[chunk.examples], reduction="none")
            for logits in (first + second, second)
        )
        return joint + alone

    recipe = Recipe(epochs=8, batch_size=128, learning_rate=3e-3, weight_decay=0.3, seed=seed)
    descend(head, losses_of, torch.arange(len(labels)), recipe, path)
    by_scene.fold_in_standardisation()
    by_tones.fold_in_standardisation()
    return head


@torch.no_grad()
def set_strictness(head: nn.ModuleDict, scenes: Tensor, shares: Tensor) -> float:
    """Moves the odds of a photo, as validation photos allow. Returns the share then declined."""
    logits = head["by_scene"](scenes) + head["by_tones"](shares)
    log_odds = logits[:, PHOTO] - logits[:, PHOTO + 1 :].logsumexp(1)
    shift = -log_odds.quantile(DECLINED_SHARE, interpolation="midpoint").clamp(
        -MAX_SHIFT, MAX_SHIFT
    )
    head.get_parameter("by_scene.logits.bias")[PHOTO] += shift
    return float((log_odds + shift < 0).float().mean())


def train(networks: Path, folder: Path, feature_cache: Path) -> None:
    """Turns trained networks and `kinds.json` into a `networks.pt` that has the head too."""
    job, trained = Job.load(networks / "job.json"), files.load(networks / "networks.pt")
    request = json.loads((folder / "kinds.json").read_bytes())
    backbone, detector = checkpoint.restore(trained, job)
    paths, labels = map(list, zip(*request["pictures"], strict=True))

    tones = Tones(backbone.input).to(DEVICE)

    def look(listed: list[str], chosen: Tensor) -> tuple[Tensor, Tensor]:
        scenes = run_detector(detector, Features(backbone, listed, feature_cache), chosen)[1]
        pixels = (backbone.input.read([listed[each]]) for each in progress(chosen, "tones"))
        return scenes, torch.cat([tones.measure(picture) for picture in pixels])

    torch.manual_seed(job.seed)
    photos = torch.randperm(len(job.photos))[:MAX_PHOTOS]
    seen = zip(look(paths, torch.arange(len(paths))), look(job.photos, photos), strict=True)
    scenes, shares = map(torch.cat, seen)
    kinds = torch.tensor(labels + [PHOTO] * len(photos), device=DEVICE)
    head = fit(scenes, shares, kinds, request["kinds"], job.seed, folder / "kinds.pt")

    unseen = look(job.validation_photos, torch.arange(len(job.validation_photos)))
    report(f"kinds: {set_strictness(head, *unseen):.1%} of the validation photos are declined")
    head["tones"] = tones
    trained["state_dict"] |= head.cpu().state_dict(prefix="kind_head.")
    files.save(folder / "networks.pt", trained)
