"""Runs on fairseq's Python: its logits, loss and gradients on one batch, and its learning rates.

inside_fairseq.py FOLDER FAIRSEQ_TRAIN_ARGUMENT...
"""

import sys

import numpy as np
import torch
from fairseq import optim, options, tasks
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.optim.lr_scheduler import build_lr_scheduler

folder = sys.argv.pop(1)
config = convert_namespace_to_omegaconf(options.parse_args_and_arch(options.get_training_parser()))
task = tasks.setup_task(config.task)
model = task.build_model(config.model)
spreads = {f"spread.{name}": weight.std().item() for name, weight in model.named_parameters()}
model.load_state_dict(torch.load(f"{folder}/model.pt")["model"])
task.load_dataset("train")
data = task.dataset("train")
batch = data.collater([data[number] for number in range(len(data))])

order = batch["id"].argsort()
logits = model(**batch["net_input"])[0][order][batch["target"][order] != task.target_dictionary.pad()]
loss = task.build_criterion(config.criterion)(model, batch)[0]
loss.backward()
schedule = build_lr_scheduler(config.lr_scheduler, optim.build_optimizer(config.optimizer, list(model.parameters())))
np.savez(
    f"{folder}/found.npz",
    logits=logits.detach().numpy(),
    loss=loss.item(),
    rates=[schedule.step_update(update) for update in range(10_000)],
    **{name: weight.grad.numpy() for name, weight in model.named_parameters()},
    **spreads,
)
