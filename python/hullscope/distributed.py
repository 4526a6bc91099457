"""The measures of rows that are divided among the ranks of a torch.distributed job.

    torch.distributed.init_process_group()
    result = hullscope.distributed.intrinsic_dimension(own_rows)

Each function takes the arguments of the one with the same name in `hullscope`, and `group`.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from . import _core, _functions
from ._answers import Result
from ._arrays import as_rows
from ._errors import DeviceError
from ._inputs_across_ranks import compare_after_failure, read_inputs
from ._progress import Progress, polled
from ._transport import Transport, own_gpu, own_threads

__all__ = ["analyze", "hull_membership", "hull_volume", "intrinsic_dimension", "knn"]

_ACROSS_RANKS = """

Every rank of `group`, by default the whole job, makes this call with the same options and its own
shard, which may be empty. All get the result for the shards in the order of their ranks. Test rows
or queries count once if they are the same on every rank, and are otherwise shards too. Training
files that every rank names are divided among them. Labels are those of the rank's own rows."""


def _why_unusable(device: str) -> str | None:
    try:
        _core.Source(as_rows([0.0], "probe"), {"device": device, "threads": 1})
    except DeviceError as error:
        return str(error)
    return None


def _place(options: dict[str, Any], inputs: list[_core.Rows]) -> str | None:
    """Gives this rank its own cores and GPU by default. Returns why it takes the CPU instead."""
    if options.get("threads") is None:
        options["threads"] = own_threads()
    asked = str(options.get("device") or "auto")
    if asked not in ("auto", "cuda"):
        return None
    holders = [rows.cuda_device for rows in inputs if rows.cuda_device >= 0]
    options["device"] = f"cuda:{holders[0] if holders else own_gpu()}"
    if asked == "auto" and not holders and (reason := _why_unusable(options["device"])):
        options["device"] = "cpu"
        return reason
    return None


def _measure(
    function: Callable[..., Result], transport: Transport, call: inspect.BoundArguments
) -> Result:
    options = call.kwargs
    inputs = read_inputs(call.arguments, options, transport)
    call.arguments.update(inputs)
    options["_fallback_reason"] = _place(options, list(inputs.values()))
    progress = options.get("progress")
    if transport.rank > 0 and not callable(progress):
        progress = False
    with polled({"progress": progress}) as keywords:

        def may_continue(state: Progress) -> bool:
            poll = keywords["poll"]
            return (not poll or poll(*state) is not False) and transport.interrupted_at is None

        return function(*call.args, **options | {"progress": may_continue, "_ranks": transport})


def _across_ranks(function: Callable[..., Result]) -> Callable[..., Result]:
    signature = inspect.signature(function)

    @functools.wraps(function, assigned=("__name__", "__qualname__"))
    def call(*arguments: Any, group: Any = None, **keywords: Any) -> Result:
        transport = Transport(group)
        with transport.deferring_ctrl_c():
            try:
                return _measure(function, transport, signature.bind(*arguments, **keywords))
            except BaseException as error:
                # Once the library has exchanged a message, it reports failures to the other ranks.
                if not transport.used:
                    compare_after_failure(transport)
                    reason = str(error) or type(error).__name__
                    _core.refuse(transport, reason.encode(errors="replace").decode())
                raise

    *named, rest = signature.parameters.values()
    group = inspect.Parameter("group", inspect.Parameter.KEYWORD_ONLY, default=None)
    vars(call)["__signature__"] = signature.replace(parameters=[*named, group, rest])
    call.__doc__ = inspect.cleandoc(function.__doc__ or "") + _ACROSS_RANKS
    return call


knn = _across_ranks(_functions.knn)
intrinsic_dimension = _across_ranks(_functions.intrinsic_dimension)
hull_membership = _across_ranks(_functions.hull_membership)
hull_volume = _across_ranks(_functions.hull_volume)
analyze = _across_ranks(_functions.analyze)
