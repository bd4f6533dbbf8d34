"""Replays a function's kernels as one CUDA graph. Launching them from Python is the slow part."""

from collections.abc import Callable

import torch
from torch import Tensor

# These compile the function, choose its kernels and make the optimiser's state.
PLAIN_CALLS = 3


class Captured:
    """Each call does `work` once. It must take one shape, and read no value back from the GPU."""

    def __init__(self, work: Callable[[Tensor], Tensor], device: torch.device) -> None:
        self.work, self.device, self.calls = work, device, 0
        self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def __call__(self, given: Tensor) -> Tensor:
        if not self.calls:
            self.input = torch.empty_like(given, device=self.device)
        self.input.copy_(given, non_blocking=True)
        self.calls += 1
        if self.calls <= PLAIN_CALLS:
            return self._on_the_side_stream()
        if self.calls == PLAIN_CALLS + 1:
            # Capturing runs nothing. Other threads, such as the loader's, may go on using CUDA.
            with torch.cuda.graph(
                self.graph, stream=self.stream, capture_error_mode="thread_local"
            ):
                self.output = self.work(self.input)
        self.graph.replay()
        return self.output.clone()

    def _on_the_side_stream(self) -> Tensor:
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            output = self.work(self.input)
        torch.cuda.current_stream().wait_stream(self.stream)
        return output.clone()
