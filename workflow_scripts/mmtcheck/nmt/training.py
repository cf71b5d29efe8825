"""Training as in the paper (section 3.3): early stopping, then the average of the last epochs' weights."""

import math
import time
from collections.abc import Iterable, Sequence
from statistics import median_low

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from mmtcheck.errors import StepError
from mmtcheck.nmt.batching import Batch, Example, make_batches
from mmtcheck.nmt.checkpoints import Checkpoints, Epoch, ModelCard
from mmtcheck.nmt.fast.gradients import BackwardPass, backward_passes, batch_loss, feed
from mmtcheck.nmt.fast.replay import Replay, can_replay
from mmtcheck.nmt.model import Transformer
from mmtcheck.nmt.recipe import Adam
from mmtcheck.runtime.progress import log, progress
from mmtcheck.settings.sections import Training
from mmtcheck.vision.features import ImageFeatures

LONG_WARMUP_EPOCHS = 50  # A longer warm-up gets a warning. The paper's takes 16 epochs.


def learn_from(passes: Iterable[BackwardPass], optimiser: Adam) -> float:
    """One update for each pass. Returns the mean loss."""
    total, all_tokens = torch.zeros(()), 0
    for loss, tokens in passes:
        optimiser.step(tokens)
        total, all_tokens = total + loss, all_tokens + tokens
        # Reading the loss would stall a GPU, so there a NaN is noticed only at the end of the epoch.
        if not total.is_cuda and not total.isfinite():
            break
    return total.item() / all_tokens


@torch.no_grad()
def mean_loss(batches: Iterable[Iterable[Batch]], network: Transformer, smoothing: float) -> float:
    network.eval()
    losses = [(batch_loss(network, part, smoothing).item(), len(part.target)) for parts in batches for part in parts]
    return sum(loss for loss, _ in losses) / sum(tokens for _, tokens in losses)


def _time_left(history: Sequence[Epoch], recipe: Training) -> str:
    """Empty until two epochs are done, because the first also loads and compiles, and can take many times as long."""
    if len(history) < 2:
        return ""
    seconds = median_low(epoch.seconds for epoch in history) * fewest_epochs_left(history, recipe)
    return f", {tqdm.format_interval(seconds)} or more left"


def fewest_epochs_left(history: Sequence[Epoch], recipe: Training) -> float:
    """Training stops once none is left. A better validation loss adds more."""
    if recipe.updates:
        return (recipe.updates - history[-1].updates) / history[0].updates
    since_best = len(history) - 1 - int(np.argmin([epoch.valid_loss for epoch in history]))
    return min(recipe.patience - since_best, (recipe.max_epochs or math.inf) - len(history))


def train(
    card: ModelCard,
    training: Sequence[Example],
    validation: Sequence[Example],
    images: ImageFeatures | None,
    checkpoints: Checkpoints,
    device: torch.device,
) -> tuple[dict[str, Tensor], list[Epoch]]:
    """The averaged weights and the learning curve. Goes on from the last checkpoint, if there is one."""
    recipe = card.training
    torch.manual_seed(card.seed)
    network = card.build().to(device)
    optimiser = Adam(network, recipe)
    batches = make_batches(training, recipe.batch_tokens, card.seed)
    held_out = make_batches(validation, recipe.batch_tokens, card.seed)
    size = sum(weight.numel() for weight in network.parameters())
    log.info(f"{size:,} parameters, {len(batches):,} updates an epoch, on {device}")
    if recipe.warmup_updates > (recipe.updates or len(batches) * (recipe.max_epochs or LONG_WARMUP_EPOCHS)):
        log.warning(
            f"At {len(batches):,} updates an epoch, the warm-up takes {recipe.warmup_updates / len(batches):,.0f} "
            "epochs, so the model may learn little. Lower `training: batch_tokens` and `warmup_updates`."
        )
    history: list[Epoch] = []
    if latest := checkpoints.latest():
        weights, moments, history = latest
        network.load_state_dict(weights)
        optimiser.restore(moments, history[-1].updates)
        log.info(f"Resuming after epoch {len(history)}")
    replay = Replay(batches, images, network, card.objective) if can_replay(network, batches) else None

    while not history or fewest_epochs_left(history, recipe) > 0:
        number, start = len(history) + 1, time.monotonic()
        # Each epoch is seeded by its number, so that a resumed training gives the same weights.
        rng = np.random.default_rng([card.seed, number])
        torch.manual_seed(int(rng.integers(2**32)))
        updates_left = recipe.updates and recipe.updates - optimiser.updates
        order = rng.permutation(len(batches)).tolist()[:updates_left]
        if replay:
            passes = replay.backward_passes(order)
        else:
            passes = backward_passes(feed([batches[index] for index in order], images, device), network, card.objective)
        train_loss = learn_from(progress(passes, f"epoch {number}", len(order)), optimiser)
        valid_loss = mean_loss(feed(held_out, images, device), network, recipe.label_smoothing)
        if not math.isfinite(train_loss + valid_loss):
            raise StepError(
                f"The loss turned NaN or infinite in epoch {number}, by update {optimiser.updates:,}. "
                "Lower `training: learning_rate`, or raise `warmup_updates`. No model was written."
            )
        history.append(Epoch(number, optimiser.updates, train_loss, valid_loss, time.monotonic() - start))
        checkpoints.save(network.state_dict(), optimiser.moments, history)
        log.info(f"epoch {number}: loss {train_loss:.3f}, validation {valid_loss:.3f}{_time_left(history, recipe)}")
    return checkpoints.average(len(history)), history
