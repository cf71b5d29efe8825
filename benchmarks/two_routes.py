"""How well the likelihoods of two checks of one test set agree, such as a server's and the local route's.

python benchmarks/two_routes.py local_out/ served_out/
"""

import sys
from pathlib import Path

import numpy as np

from mmtcheck.outputs.files import RunFiles
from mmtcheck.testsets.conditions import NO_PHOTO
from mmtcheck.testsets.saved import load_test


def main() -> None:
    folders = [Path(name) for name in sys.argv[1:3]]
    tests = [load_test(folder / "test") for folder in folders]
    if tests[0].draws != tests[1].draws or tests[0].references != tests[1].references:
        sys.exit("The two checks must have the same lines and photos.")
    runs = [RunFiles.at(folder / "translations").read(test) for folder, test in zip(folders, tests, strict=True)]
    with_photo = [draw for draw in tests[0].draws if not NO_PHOTO.covers(draw)]
    for name, draws in {"with a photo": with_photo, "without": [NO_PHOTO.name]}.items():
        first, second = (np.concatenate([run.losses[draw] for draw in draws]) for run in runs)
        scored = ~np.isnan(first + second).any(axis=1)
        first, second = first[scored], second[scored]
        margins = [losses[:, 1] - losses[:, 0] for losses in (first, second)]
        print(
            f"{name}: {scored.sum()} rankings, of which {np.mean((margins[0] > 0) == (margins[1] > 0)):.1%} are equal. "
            f"Correlation of the losses {np.corrcoef(first.ravel(), second.ravel())[0, 1]:.4f}, and of the margins "
            f"{np.corrcoef(*margins)[0, 1]:.4f}. Mean gap of the losses {np.abs(first - second).mean():.3f} nats."
        )


if __name__ == "__main__":
    main()
