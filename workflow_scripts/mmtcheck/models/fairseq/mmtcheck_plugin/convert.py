"""Between fairseq's checkpoints and plain arrays, so that no pickle leaves fairseq's environment.

convert.py average OUT.npz CHECKPOINT...
convert.py checkpoint IN.npz OUT.pt FAIRSEQ_TRAIN_ARGUMENT...
"""

import sys
from typing import Any

import numpy as np
import torch
from fairseq import options, tasks
from fairseq.dataclass.utils import convert_namespace_to_omegaconf


def average(output: str, *checkpoints: str) -> None:
    states = [torch.load(path, map_location="cpu")["model"] for path in checkpoints]
    means: dict[str, Any] = {name: torch.stack([state[name] for state in states]).mean(0).numpy() for name in states[0]}
    np.savez(output, **means)


def checkpoint(weights: str, output: str, *arguments: str) -> None:
    sys.argv[1:] = arguments  # fairseq looks for --user-dir there
    config = convert_namespace_to_omegaconf(options.parse_args_and_arch(options.get_training_parser()))
    model = tasks.setup_task(config.task).build_model(config.model)
    arrays = np.load(weights)
    for name, parameter in model.named_parameters():
        parameter.data.copy_(torch.from_numpy(arrays[name]))
    history = [{"criterion_name": "", "optimizer_name": "", "lr_scheduler_state": {}, "num_updates": 0}]
    extra = {"train_iterator": {"epoch": 1, "iterations_in_epoch": 0}}
    torch.save({"cfg": config, "model": model.state_dict(), "optimizer_history": history, "extra_state": extra}, output)


if __name__ == "__main__":
    if sys.argv[1] == "average":
        average(*sys.argv[2:])
    else:
        checkpoint(*sys.argv[2:])
