"""The one training loop: PyTorch, on a GPU if there is one. It resumes from its checkpoint, and logs its curve."""

import io
import logging
import multiprocessing
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias, cast

import numpy as np
import torch
from torch import Tensor, nn

from arasid.util.arrays import Array
from arasid.util.files import atomic_file

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS, CURVE_POINTS = 120, 50
WARM_UP_STEPS = 60
WEIGHT_DECAY = 0.1

Batch: TypeAlias = Callable[[int], tuple[Array, ...]]


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    checkpoint: Path
    threads: int = 1
    """Above one, other processes make the batches meanwhile."""
    cooling_share: float = 0.5

    def rate(self, step: int) -> float:
        """A short warm-up, a plateau, and a straight line to zero."""
        return self.learning_rate * min((step + 1) / WARM_UP_STEPS, 1, (1 - step / self.steps) / self.cooling_share)


class _FullPrecision(torch.overrides.TorchFunctionMode):
    """Muon works in bfloat16, which most processors emulate a hundred times too slowly."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return args[0].clone() if func is Tensor.bfloat16 else func(*args, **kwargs or {})


def _as_matrix(weights: Tensor) -> Tensor:
    """A view with a row for each output, which Muon needs. Convolutions must be stored channels last."""
    return weights.movedim(1, -1).view(len(weights), -1)


def _end_with_parent(_worker: int) -> None:
    """A worker that outlived a killed run would hold the step's lock for ever."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _batches(batch: Batch, first: int, schedule: Schedule, device: torch.device) -> Iterable[Sequence[Tensor]]:
    """On a processor, making a batch takes a fifth of the time that learning from it does."""
    workers = schedule.threads - 1 if device.type == "cuda" else (schedule.threads + 3) // 5
    steps: Any = range(first, schedule.steps)
    loader = torch.utils.data.DataLoader(
        steps, None, collate_fn=cast(Any, batch), num_workers=workers, worker_init_fn=_end_with_parent
    )
    return (tuple(map(torch.from_numpy, arrays)) for arrays in loader)


def fit(
    network: nn.Module,
    loss: nn.Module,
    batch: Batch,
    schedule: Schedule,
) -> None:
    """`batch` gives the network's input, and then what `loss` takes after the network's output.

    It must depend on the step's number alone, so that a run that was interrupted ends as one that was not.
    """
    torch.set_num_threads(schedule.threads)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    whole = nn.ModuleList([network, loss]).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    matrices = {own: _as_matrix(own.detach()) for own in network.parameters() if own.ndim > 1 and len(own) > 8}
    # Muon (Jordan et al., 2024) needs under half of Adam's examples here.
    muon = torch.optim.Muon(
        matrices.values(), weight_decay=WEIGHT_DECAY, momentum=0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw"
    )
    others = [own for own in whole.parameters() if own not in matrices]
    adam = torch.optim.AdamW([{"params": [p], "weight_decay": WEIGHT_DECAY * (p.ndim > 1)} for p in others], fused=True)
    parts, first = (whole, muon, adam), 0
    if schedule.checkpoint.exists():
        first, *states = torch.load(schedule.checkpoint, device, weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
        log.info("resuming at step %d", first)
    losses, saved = list[float](), time.monotonic()
    for step, tensors in enumerate(_batches(batch, first, schedule, device), first):
        inputs, *targets = (own.to(device) for own in tensors)
        whole.zero_grad()
        (value := loss(network(inputs), *targets)).backward()
        for weights, matrix in matrices.items():
            assert weights.grad is not None
            matrix.grad = _as_matrix(weights.grad)
        for group in (*muon.param_groups, *adam.param_groups):
            group["lr"] = schedule.rate(step)
        with _FullPrecision():
            muon.step()
        adam.step()
        losses.append(value.item())
        if (step + 1) % -(-schedule.steps // CURVE_POINTS) == 0:
            log.info("step %d of %d: loss %.3f", step + 1, schedule.steps, np.mean(losses))
            losses.clear()
        if time.monotonic() - saved > CHECKPOINT_SECONDS or step + 1 == schedule.steps:
            with atomic_file(schedule.checkpoint) as partial:
                torch.save([step + 1, *(part.state_dict() for part in parts)], partial)
            saved = time.monotonic()
    network.cpu().eval()


def to_onnx(network: nn.Module, features: int) -> Array:
    """The bytes of an ONNX file that takes `x`, shaped (clips, time, `features`)."""
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        # The newer exporter writes this machine's paths into the file.
        torch.onnx.export(
            network,
            (torch.zeros(2, 200, features),),
            file,  # type: ignore[arg-type]
            input_names=["x"],
            dynamic_axes={"x": {0: "clips", 1: "time"}},
            dynamo=False,
        )
    return np.frombuffer(file.getvalue(), np.uint8)
