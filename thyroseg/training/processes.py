"""Starts one training process for each device, and joins them in a DDP group."""

import logging
import os
import pickle
import socket
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import torch
from torch import distributed, multiprocessing
from torch.multiprocessing.spawn import ProcessException

from thyroseg.errors import UserError
from thyroseg.training.settings import Parallelism

T = TypeVar("T")
RENDEZVOUS = ("MASTER_ADDR", "MASTER_PORT", "NODE_RANK")


def in_processes(work: Callable[[], T], parallelism: Parallelism) -> T:
    """What `work` returned in this machine's first process."""
    if parallelism.total == 1:
        return work()
    _check_machine(parallelism)
    logging.getLogger("torch.multiprocessing.spawn").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            multiprocessing.spawn(
                _worker, (work, parallelism, Path(scratch)), parallelism.processes
            )
        except ProcessException as error:
            # One process's failure breaks the others' connections, which say nothing of the cause.
            causes = [file.read_text() for file in sorted(Path(scratch).glob("*.error"))]
            last_line = str(error).strip().splitlines()[-1]
            raise UserError(causes[0] if causes else f"training stopped: {last_line}") from None
        result: T = pickle.loads((Path(scratch) / "result").read_bytes())
    return result


def _check_machine(parallelism: Parallelism) -> None:
    if 0 < (gpus := torch.cuda.device_count()) < parallelism.processes:
        raise UserError(f"train.processes={parallelism.processes}, but there are {gpus} GPUs")
    if parallelism.machines > 1:
        if missing := [name for name in RENDEZVOUS if name not in os.environ]:
            raise UserError(f"train.machines={parallelism.machines} needs {missing[0]} to be set")
        if os.environ["NODE_RANK"] not in map(str, range(parallelism.machines)):
            raise UserError(f"NODE_RANK should be 0 to {parallelism.machines - 1}")


def _worker(
    local_rank: int, work: Callable[[], object], parallelism: Parallelism, scratch: Path
) -> None:
    alone = parallelism.machines == 1
    rank = local_rank + (0 if alone else int(os.environ["NODE_RANK"]) * parallelism.processes)
    threads = max(1, torch.get_num_threads() // parallelism.processes)
    torch.set_num_threads(threads)
    # accelerate reads its place in the group from these.
    os.environ |= {
        "RANK": str(rank),
        "WORLD_SIZE": str(parallelism.total),
        "LOCAL_RANK": str(local_rank),
        "LOCAL_WORLD_SIZE": str(parallelism.processes),
        "OMP_NUM_THREADS": str(threads),
    }
    if alone:  # Nothing should listen beyond the loopback interface, which is the first.
        os.environ.setdefault("GLOO_SOCKET_IFNAME", socket.if_nameindex()[0][1])
    if rank:
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115
    if torch.cuda.is_available():
        torch.cuda.set_device(local_rank)
    distributed.init_process_group(
        "nccl" if torch.cuda.is_available() else "gloo",
        # Not a file:// address, whose escapes torch leaves in the path. Without one it is env://.
        store=distributed.FileStore(str(scratch / "group"), parallelism.total) if alone else None,
        rank=rank,
        world_size=parallelism.total,
    )
    try:
        result = work()
    except (UserError, OSError) as error:
        (scratch / f"{rank}.error").write_text(str(error))
        raise
    if local_rank == 0:
        (scratch / "result").write_bytes(pickle.dumps(result))
    distributed.destroy_process_group()
