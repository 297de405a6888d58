"""Orrery's default network, trained by PyTorch on the CPU with kooplearn's loss.

Batches are cut from tensors, which is faster than a DataLoader. Argument: FILE.
"""

import json
import sys
import time
from pathlib import Path

import torch
from kooplearn.torch.nn import VampLoss
from torch import nn

from bench.cases import snapshots

BATCH = 128
EPOCHS = 50


def main() -> None:
    torch.manual_seed(0)
    angles = 2 * torch.pi * torch.tensor(snapshots(Path(sys.argv[1]))).float()
    inputs = torch.cat([angles.sin(), angles.cos()], dim=1)
    layers = []
    for shape in ((2, 64), (64, 128), (128, 64)):
        layers += [nn.Linear(*shape, bias=False), nn.LeakyReLU()]
    network = nn.Sequential(*layers, nn.Linear(64, 8))
    head = nn.Linear(8, 8, bias=False)
    adam = torch.optim.Adam([*network.parameters(), *head.parameters()], lr=2e-4)
    vamp = VampLoss(center_covariances=False)

    def loss(starts: torch.Tensor) -> torch.Tensor:
        x, y = (nn.functional.normalize(network(inputs[starts + i])) for i in (0, 1))
        return vamp(x, head(y))

    training = len(inputs) * 4 // 5
    start = time.perf_counter()
    validation = []
    for _ in range(EPOCHS):
        for batch in torch.randperm(training).split(BATCH)[: training // BATCH]:
            adam.zero_grad()
            loss(batch).backward()
            adam.step()
        with torch.no_grad():
            validation.append(loss(torch.arange(training, len(inputs) - 1)).item())
    print(json.dumps({"seconds": time.perf_counter() - start, "loss": min(validation)}))


if __name__ == "__main__":
    main()
