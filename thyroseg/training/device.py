"""Picks CUDA with mixed precision, MPS or the CPU, and says which."""

import ctypes
import platform
import re
from pathlib import Path

import torch
from accelerate import Accelerator, AutocastKwargs

from thyroseg.common.errors import UserError

FIRST_GENERATION_WITH_BF16 = 8
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def start_accelerator() -> Accelerator:
    """Picks the device and its precision. Only a CPU repeats a run bit for bit."""
    # On a GPU, deterministic mode swaps in a slow way of upsampling.
    on_gpu = torch.cuda.is_available() or torch.backends.mps.is_available()
    torch.use_deterministic_algorithms(not on_gpu, warn_only=True)
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    if not torch.cuda.is_available():
        _keep_freed_memory()
        # Without `cpu`, accelerate takes each process of a group for a run of its own.
        return Accelerator(mixed_precision="no", cpu=torch.distributed.is_initialized())
    require_kernels()
    has_bf16 = torch.cuda.get_device_capability()[0] >= FIRST_GENERATION_WITH_BF16
    # A CUDA graph cannot hold weights that were cast outside it.
    uncached = AutocastKwargs(cache_enabled=False)
    return Accelerator(mixed_precision="bf16" if has_bf16 else "fp16", kwargs_handlers=[uncached])


def require_kernels() -> None:
    """Names a card that this torch cannot run on, of which torch itself only warns."""
    try:
        torch.ones(1, device="cuda").sum().item()
    except RuntimeError as error:
        major, minor = torch.cuda.get_device_capability()
        cause = str(error).strip().partition("\n")[0]
        raise UserError(
            f"torch {torch.__version__} cannot run on the {torch.cuda.get_device_name()} "
            f"(sm_{major}{minor}): {cause}. It was built for "
            f"{' '.join(torch.cuda.get_arch_list())}. Install a torch for this card, or set "
            "CUDA_VISIBLE_DEVICES to nothing to use the CPU"
        ) from None


def place(model: torch.nn.Module, device: torch.device) -> None:
    """Moves a model to the device, in the layout that suits its convolutions."""
    layout = torch.contiguous_format if device.type == "mps" else torch.channels_last
    model.to(device, memory_format=layout)  # type: ignore[call-overload]


def has_cpu_bf16(device: torch.device) -> bool:
    """Tells whether this CPU has bf16 instructions. Emulating them is slower than float32."""
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def autocast_on_cpu(enabled: bool) -> torch.autocast:
    """Turns bf16 on for one recipe. accelerate's precision is fixed for the whole process."""
    return torch.autocast("cpu", torch.bfloat16, enabled=enabled)


def describe(accelerator: Accelerator, cpu_bf16: bool = False) -> str:
    """Words the hardware and its precision, for the run's record."""
    count = accelerator.num_processes
    one = _describe_one(accelerator) + (", bf16" if cpu_bf16 else "")
    return f"{count} x {one}" if count > 1 else one


def _describe_one(accelerator: Accelerator) -> str:
    """Words one process's device."""
    if accelerator.device.type == "cuda":
        return f"{torch.cuda.get_device_name()}, {accelerator.mixed_precision}"
    if accelerator.device.type == "mps":
        return "Apple GPU (MPS)"
    cpuinfo = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else []
    name, threads = names[0] if names else platform.machine(), torch.get_num_threads()
    return f"{name} CPU, {threads} thread{'s' if threads > 1 else ''}"


def _keep_freed_memory() -> None:
    """Stops glibc from handing large blocks back, which each step would fault in again."""
    if platform.libc_ver()[0] == "glibc":
        for option in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 2**31 - 1)
