"""The training loop: seeded by step and checkpointed, so that a killed run resumes where it stopped."""

import logging
from collections.abc import Callable
from pathlib import Path

import torch
from torch import nn
from tqdm import tqdm

from hoi_perception.system.atomic import write_atomically
from hoi_perception.training.checkpoint import load_state
from hoi_perception.training.distributed import DistributedContext
from hoi_perception.training.optimizer import Optimizer
from hoi_perception.training.recipe import Schedule
from hoi_perception.training.tasks.base import Task, Tensors

logger = logging.getLogger(__name__)

CHECKPOINT_INTERVAL_STEPS = {"cpu": 250, "cuda": 2000}
REPORT_INTERVAL_STEPS = 25  # reading a loss synchronizes with the GPU
MAX_GRADIENT_NORM = 5.0
GRAPH_WARM_UP_COUNT = 2
OPTIMIZER_KEY = "optimiser"  # stored in checkpoints


def _capture_cuda_graph(compute_gradients: Callable[[], Tensors]) -> Callable[[], Tensors]:
    """Record sampling and both passes once. Launching their thousands of small kernels would take most of a step."""
    stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(GRAPH_WARM_UP_COUNT):
            compute_gradients()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        losses = compute_gradients()

    def replay_graph() -> Tensors:
        graph.replay()
        return losses

    return replay_graph


def _resume(network: nn.Module, optimizer: Optimizer, path: Path, context: DistributedContext) -> int:
    """Load the checkpoint at `path` if it exists, and return the number of completed steps."""
    exists = context.is_main_process and path.exists()
    checkpoint = context.broadcast_object(torch.load(path, "cpu", weights_only=True) if exists else None)
    if checkpoint is None:
        return 0
    load_state(network, checkpoint["network"], path)
    optimizer.load_state_dict(checkpoint[OPTIMIZER_KEY])
    logger.info("%s: resuming from step %d; delete this file to start again", path, checkpoint["step"])
    return int(checkpoint["step"])


def fit_network(
    network: nn.Module, task: Task, schedule: Schedule, checkpoint_path: Path, context: DistributedContext
) -> None:
    """Train on `task.device` up to `schedule.steps`. Each process samples a whole batch of its own."""
    network.to(task.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimizer = Optimizer(network, schedule.weight_decay)
    first_step = _resume(network, optimizer, checkpoint_path, context)
    context.synchronize_weights(network)

    def compute_gradients() -> Tensors:
        network.zero_grad()
        losses = task.compute_losses(network, task.sample_batch(schedule.batch_size))
        torch.stack(list(losses.values())).sum().backward()  # type: ignore[no-untyped-call]
        return {name: value.detach() for name, value in losses.items()}

    steps = range(first_step, schedule.steps)
    run_step = _capture_cuda_graph(compute_gradients) if task.device.type == "cuda" and steps else compute_gradients
    recent_losses = []
    progress = tqdm(
        steps,
        checkpoint_path.stem,
        schedule.steps,
        initial=first_step,
        mininterval=2,
        disable=not context.is_main_process,
    )
    for step in progress:
        torch.manual_seed(step * context.world_size + context.rank)
        losses = run_step()
        context.average_gradients(network)
        is_last = step + 1 == schedule.steps
        should_report = is_last or (step + 1) % REPORT_INTERVAL_STEPS == 0  # and so before each checkpoint
        nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM, error_if_nonfinite=should_report)
        optimizer.step(schedule.get_learning_rate(step))

        recent_losses.append(torch.stack(list(losses.values())))
        if should_report:
            progress.set_postfix(
                dict(zip(losses, torch.stack(recent_losses).mean(0).tolist(), strict=True)), refresh=False
            )
            recent_losses.clear()
        if context.is_main_process and (is_last or (step + 1) % CHECKPOINT_INTERVAL_STEPS[task.device.type] == 0):
            checkpoint = {"network": network.state_dict(), OPTIMIZER_KEY: optimizer.state_dict(), "step": step + 1}
            with write_atomically(checkpoint_path) as temporary_path:
                torch.save(checkpoint, temporary_path)
    network.zero_grad()
    network.eval()
