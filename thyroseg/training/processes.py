"""Starts one training process for each device, and joins them in a DDP group."""

import logging
import os
import socket
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import distributed
from torch.distributed.elastic.multiprocessing import DefaultLogsSpecs, SignalException
from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
from torch.distributed.launcher import LaunchConfig, elastic_launch

from thyroseg.common.errors import UserError
from thyroseg.settings.train import Parallelism

RENDEZVOUS = ("MASTER_ADDR", "MASTER_PORT", "NODE_RANK")


def run_in_processes[T](work: Callable[[], T], parallelism: Parallelism) -> T:
    """Runs `work` in each process, and gives what this machine's first one returned."""
    if parallelism.total == 1:
        return work()
    if 0 < (gpus := torch.cuda.device_count()) < parallelism.processes:
        raise UserError(f"train.processes={parallelism.processes}, but there are {gpus} GPUs")
    for library in ("torch.distributed.elastic", "torch.multiprocessing.spawn"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    alone, threads = parallelism.machines == 1, torch.get_num_threads() // parallelism.processes
    with tempfile.TemporaryDirectory() as scratch:
        config = LaunchConfig(
            min_nodes=parallelism.machines,
            max_nodes=parallelism.machines,
            nproc_per_node=parallelism.processes,
            run_id="thyroseg",
            max_restarts=0,
            logs_specs=DefaultLogsSpecs(scratch),
            **(_meet_by_file(Path(scratch)) if alone else _meet_by_address(parallelism.machines)),
        )
        group_file = Path(scratch, "group") if alone else None
        try:
            results: dict[int, T] = elastic_launch(config, _join_and_work)(
                work, threads, group_file
            )
        except ChildFailedError as error:
            raise UserError(_find_cause(error)) from None
        except SignalException:
            raise KeyboardInterrupt from None
    return results[min(results)]


def _meet_by_file(scratch: Path) -> dict[str, Any]:
    """Has the processes meet through a file. torch's TCP store listens on every interface."""
    os.environ["TORCH_DISABLE_SHARE_RDZV_TCP_STORE"] = "1"
    os.environ.setdefault("GLOO_SOCKET_IFNAME", socket.if_nameindex()[0][1])  # The loopback.
    return {
        "rdzv_backend": "c10d",
        "rdzv_endpoint": str(scratch / "rendezvous"),
        "rdzv_configs": {"store_type": "file"},
        "local_addr": "localhost",
    }


def _meet_by_address(machines: int) -> dict[str, Any]:
    """Has the machines meet at the address that the environment names."""
    if missing := [name for name in RENDEZVOUS if name not in os.environ]:
        raise UserError(f"train.machines={machines} needs {missing[0]} to be set")
    address, port, rank = (os.environ[name] for name in RENDEZVOUS)
    if rank not in map(str, range(machines)):
        raise UserError(f"NODE_RANK should be 0 to {machines - 1}")
    return {
        "rdzv_backend": "static",
        "rdzv_endpoint": f"[{address}]:{port}" if ":" in address else f"{address}:{port}",
        "rdzv_configs": {"rank": int(rank)},
    }


def _join_and_work[T](work: Callable[[], T], threads: int, group_file: Path | None) -> T:
    """Joins this process to the group, and does the work."""
    rank, processes = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    os.environ["OMP_NUM_THREADS"] = str(max(1, threads))  # Or accelerate would choose its own.
    torch.set_num_threads(max(1, threads))
    if rank:
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group(
        "nccl" if torch.cuda.is_available() else "gloo",
        # Not a file:// address, whose escapes torch leaves in the path. Without one it is env://.
        store=distributed.FileStore(str(group_file), processes) if group_file else None,
        rank=rank,
        world_size=processes,
    )
    try:
        result = work()
    except OSError as error:
        raise UserError(str(error)) from None
    distributed.destroy_process_group()
    return result


def _find_cause(error: ChildFailedError) -> str:
    """Picks the cause out of the failures, since one breaks the others' connections."""
    reports = [failure.message for failure in error.failures.values()]
    messages = [each["message"] if isinstance(each, dict) else each for each in reports]
    ours = f"{UserError.__name__}: "
    causes = [message.removeprefix(ours) for message in messages if message.startswith(ours)]
    return causes[0] if causes else f"training stopped: {messages[0].splitlines()[0]}"
