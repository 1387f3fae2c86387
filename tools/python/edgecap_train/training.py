"""From a job to trained networks, and to the scores that the language stages learn from."""

import copy
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from . import backbones, checkpoint, dmsm, files, workers
from .descent import Chunk, Recipe, descend
from .detector import Detector, cross_entropy, logit
from .features import Features
from .fine_tuning import fine_tune
from .job import Job
from .labels import Labels, Lessons
from .workers import DEVICE, mixed_precision

FOLDS = 3
BATCH_PHOTOS = 64


def train(folder: Path, feature_cache: Path) -> None:
    """Turns `job.json` into `networks.pt` and `scores.pt`, all in one folder."""
    job = Job.load(folder / "job.json")
    lessons = Lessons.load(Path(job.teacher), job) if job.teacher else None
    labels, photos = Labels.of(job, lessons), torch.arange(len(job.photos))
    folds = [photos[photos % FOLDS == fold] for fold in range(FOLDS)]

    def without(fold: Tensor) -> Tensor:
        return photos[~torch.isin(photos, fold)]

    backbone = backbones.BY_NAME[job.backbone](job.input_size)
    torch.manual_seed(job.seed)
    start = backbone.new_detector(len(job.words))
    start.is_whole_image = job.is_whole_image
    start.start_from_priors(labels.rates.mean(0))
    if job.tuning_epochs and lessons:
        # It sees only the teacher's held-out scores, so every photo's captions stay unseen.
        taught = photos[lessons.is_known]
        fine_tune(backbone, start, job, taught, lessons, folder / "fine-tuning.pt")
    elif job.tuning_epochs:
        # A backbone that has seen a photo's captions cannot give that photo an honest score.
        folds = folds[:1]
        fine_tune(backbone, start, job, without(folds[0]), labels, folder / "fine-tuning.pt")
    backbone.round_as_in_pack()
    features = Features(backbone, job.photos, feature_cache)
    validation = Features(backbone, job.validation_photos, feature_cache)

    def fit(photos: Tensor, name: str) -> Detector:
        return fit_detector(copy.deepcopy(start), features, labels, photos, job, folder / name)

    held_out = [
        run_detector(fit(without(fold), f"fold-{number}.pt"), features, fold)[0]
        for number, fold in enumerate(folds, 1)
    ]
    detector = fit(photos, "detector.pt")
    towers = dmsm.train(run_detector(detector, features, photos)[1], job, folder)
    logits, scenes = run_detector(detector, validation, torch.arange(len(validation)))
    if workers.IS_LEADER:
        scored = torch.cat(folds)
        summaries = [backbone.summarise(features[batch]) for batch in scored.split(BATCH_PHOTOS)]
        scores = {
            "words": job.words,
            "photos": scored.double(),
            "paths": [job.photos[photo] for photo in scored.tolist()],
            "logits": torch.cat(held_out).half().cpu(),
            "summaries": torch.cat(summaries).half().cpu(),
            "validation_logits": logits.cpu(),
            "validation_embeddings": dmsm.embed(towers, scenes).detach().cpu(),
        }
        files.save(folder / "scores.pt", scores)
        files.save(folder / "networks.pt", checkpoint.assemble(job, backbone, detector, towers))


def train_towers(folder: Path, seen: Path) -> None:
    """The same, from what a detector that was trained elsewhere made of the photos."""
    job, results = Job.load(folder / "job.json"), load_file(seen)
    logits, scenes, count = results["probabilities"].logit(1e-7), results["scenes"], len(job.photos)
    # Caffe's activations are large enough to saturate the tower.
    size = scenes.square().mean().sqrt().clamp(min=1e-6)
    scenes = (scenes / size).to(DEVICE)
    towers = dmsm.train(scenes[:count], job, folder)
    scores = {
        "photos": torch.arange(count).double(),
        "logits": logits[:count].half(),
        "validation_logits": logits[count:].clone(),
        "validation_embeddings": dmsm.embed(towers, scenes[count:]).detach().cpu(),
    }
    files.save(folder / "scores.pt", scores)
    weights = towers.cpu().state_dict()
    weights["image_tower.0.weight"] /= size
    files.save(
        folder / "networks.pt", {"config": {"trigrams": job.trigrams}, "state_dict": weights}
    )


def fit_detector(
    detector: Detector, features: Features, labels: Labels, photos: Tensor, job: Job, path: Path
) -> Detector:
    def losses_of(chunk: Chunk) -> Tensor:
        with mixed_precision():
            evidence, _ = detector(features[chunk.examples])
        return (
            cross_entropy(evidence, labels.rates[chunk.examples]) * labels.weights[chunk.examples]
        )

    # A detector that fine-tuning has trained needs only to settle.
    rate = detector.LEARNING_RATE / (3 if job.tuning_epochs else 1)
    recipe = Recipe(job.epochs, BATCH_PHOTOS, rate, weight_decay=0.05, seed=job.seed)
    descend(detector, losses_of, photos, recipe, path)
    return detector


@torch.no_grad()
def run_detector(detector: Detector, features: Features, photos: Tensor) -> tuple[Tensor, Tensor]:
    """Each photo's logits and scene vector. The processes share the work, and each gets it all."""
    logits, scenes = (
        torch.zeros(len(photos), width, device=DEVICE) for width in detector.fc8.weight.shape[:2]
    )
    for batch in workers.share(torch.arange(len(photos))).split(BATCH_PHOTOS):
        with mixed_precision():
            evidence, scenes[batch] = detector(features[photos[batch]])
        logits[batch] = logit(evidence)
    workers.add_up([logits, scenes])
    return logits, scenes
