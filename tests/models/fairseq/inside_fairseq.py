"""Runs on fairseq's Python: its logits, loss and gradients on one batch, its learning rates and its initial spreads.

inside_fairseq.py FOLDER DRAWS FAIRSEQ_TRAIN_ARGUMENT...
"""

import sys

import numpy as np
import torch
from fairseq import optim, options, tasks
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.optim.lr_scheduler import build_lr_scheduler

folder, draws = sys.argv.pop(1), int(sys.argv.pop(1))
config = convert_namespace_to_omegaconf(options.parse_args_and_arch(options.get_training_parser()))
task = tasks.setup_task(config.task)
torch.manual_seed(config.common.seed)
initial = [task.build_model(config.model).state_dict() for _ in range(draws)]
spreads = {f"spread.{name}": np.std([weights[name].numpy() for weights in initial]) for name in initial[0]}
model = task.build_model(config.model)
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
