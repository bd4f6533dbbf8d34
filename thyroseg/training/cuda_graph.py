"""Replays a function's kernels as one CUDA graph. Launching them from Python is the slow part."""

from collections.abc import Callable

import torch
from torch import Tensor

# These compile the function, choose its kernels and make the optimiser's state.
PLAIN_CALLS = 3


class Captured:
    """Each call does `work` once, which must read no value back from the GPU.

    An input of a new shape is captured anew.
    """

    def __init__(self, work: Callable[[Tensor], Tensor], device: torch.device) -> None:
        self.work, self.device, self.calls = work, device, 0
        self.stream, self.input = torch.cuda.Stream(), torch.empty(0)

    def __call__(self, given: Tensor) -> Tensor:
        if given.shape != self.input.shape:
            self.input, self.calls = torch.empty_like(given, device=self.device), 0
            self.graph = torch.cuda.CUDAGraph()
        self.input.copy_(given, non_blocking=True)
        self.calls += 1
        if self.calls <= PLAIN_CALLS:
            return self._run_on_side_stream()
        if self.calls == PLAIN_CALLS + 1:
            self._capture()
        self.graph.replay()
        return self.output.clone()

    def _capture(self) -> None:
        """Records the kernels, and runs none. A failure leaves CUDA fit for eager work."""
        stream = torch.cuda.current_stream()
        generator = torch.cuda.default_generators[torch.cuda.current_device()]
        random_state = generator.clone_state()
        try:
            # Other threads, such as the loader's, may go on using CUDA.
            with torch.cuda.graph(
                self.graph, stream=self.stream, capture_error_mode="thread_local"
            ):
                self.output = self.work(self.input)
        except Exception:
            # torch leaves both as they were during the capture.
            torch.cuda.set_stream(stream)
            generator.graphsafe_set_state(random_state)
            raise

    def _run_on_side_stream(self) -> Tensor:
        """Does the work plainly, on the stream that will be captured."""
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            output = self.work(self.input)
        torch.cuda.current_stream().wait_stream(self.stream)
        return output.clone()
