"""Recognising a lack of memory, which is recorded and never ends training."""

import torch


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return True
    # PyTorch's allocators for the host and for Apple's GPUs raise a plain `RuntimeError`.
    signs = "can't allocate memory", "out of memory"
    return isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)
