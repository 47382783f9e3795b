"""Which models are in memory, and what happens when memory runs out. Only code that loads a model imports this."""

import gc
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, TypeVar, cast

import torch
import transformers

from crossworld.errors import ImageError, ModelError
from crossworld.imaging.photos import unreadable
from crossworld.models import on_cpu
from crossworld.models.model import Model
from crossworld.reasons import Stop
from crossworld.system.parallel import batches, threaded_map
from crossworld.system.progress import note

T = TypeVar("T")
R = TypeVar("R")

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_USABLE_SHARE = 0.8  # of the free memory, which comes in pieces
_TOO_LARGE = "it does not fit in the GPU's memory even alone; docs/gpu.md has settings for 24 GB"

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def auto_dtype() -> str:
    # A CPU without these instructions emulates bfloat16, many times slower than float32.
    return "bfloat16" if DEVICE == "cuda" or torch.cpu._is_avx512_bf16_supported() else "float32"


def dtype_of(model: Model) -> torch.dtype:
    if model.settings.dtype != "auto":
        return getattr(torch, model.settings.dtype)
    return getattr(torch, model.auto_dtype or auto_dtype())


def batch_size_of(model: Model, on_gpu: int) -> int:
    """The size of its batches. A CPU gains little from them, and an item alone has no neighbours to sway it."""
    return model.settings.batch_size or (on_gpu if DEVICE == "cuda" else 1)


def how_many_fit(bytes_each: int) -> int:
    """How many items of this size the GPU has room for now, and at least one."""
    unused = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()  # which the driver counts as taken
    return max(1, int(_USABLE_SHARE * (torch.cuda.mem_get_info()[0] + unused) / bytes_each))


def pretrained(model_class: Any, model: Model) -> Any:
    """A transformers model on the device. Weights that are missing from the files would silently be random."""
    network, report = model_class.from_pretrained(
        **model.location, dtype=dtype_of(model), device_map=DEVICE, trust_remote_code=False, output_loading_info=True
    )
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"its files lack {len(missing)} weights, such as {missing[0]}")
    on_cpu.tune(network)
    return network.eval()


def _copy_of(model: Model) -> Hashable:
    """Equal for two roles that can share one loaded copy."""
    return model.weights, dtype_of(model), bool(model.settings.compile)


class Memory:
    """Keeps every model loaded until one does not fit, and from then on one at a time."""

    def __init__(self) -> None:
        self._loaded: dict[Hashable, Any] = {}
        self._one_at_a_time = False
        self._largest_batch: dict[Hashable, int] = {}  # for each kind of work that has run out of memory

    def hold(self, model: Model, load: Callable[[Model], T]) -> T:
        """The loaded model. `load` is called if it is not in memory."""
        key = _copy_of(model)
        while key not in self._loaded:
            if self._one_at_a_time:
                self.release()
            note(f"Loading {model.name}")
            try:
                self._loaded[key] = load(model)
            except torch.OutOfMemoryError:
                if not self._loaded:
                    raise model.failure(_TOO_LARGE) from None
                self._one_at_a_time = True
            except ModelError:
                raise
            except Exception as error:  # whatever a library raises, the remedy is another model
                raise model.failure(error) from error
        return self._loaded[key]

    def release(self, keep: Model | None = None) -> None:
        """Unload every model but `keep`."""
        kept = keep and _copy_of(keep)
        self._loaded = {key: held for key, held in self._loaded.items() if key == kept}
        gc.collect()
        torch.cuda.empty_cache()
        on_cpu.return_freed_memory()

    def free(self) -> None:
        """Unload every model and forget what did not fit, so that a later job starts afresh."""
        if self._loaded:
            self.release()
        self._one_at_a_time = False
        self._largest_batch.clear()

    def run(
        self,
        model: Model,
        work: Callable[[list[T]], list[R]],
        items: Iterable[T | Stop],
        size: int | Callable[[T], int],
        alike: Callable[[T], Hashable] = lambda _: None,
    ) -> Iterator[R | Stop]:
        """`work` over batches of `items`. Running out of memory halves the batch, then unloads the other models.

        The size can depend on a batch's first item.
        An item that is a `Stop` could not be prepared, and is its own result.
        """
        for is_stopped, run in groupby(items, lambda item: isinstance(item, Stop)):
            if is_stopped:
                yield from cast(Iterable[Stop], run)
            else:
                yield from self._run(model, work, batches(cast(Iterable[T], run), size, alike))

    def run_singly(
        self, model: Model, work: Callable[[list[T]], list[R]], items: Iterable[T], count: int
    ) -> Iterator[R | Stop]:
        """`run` for `count` items, each alone. `work` must be safe on two threads.

        A CPU takes two at once, each on half of its cores, since much of a small model's time is spent on one core.
        """
        threads = torch.get_num_threads()
        if DEVICE != "cpu" or min(threads, count) < 2:
            yield from self.run(model, work, items, size=1)
            return

        def alone(item: T) -> R | Stop:
            if torch.get_num_threads() != threads // 2:
                torch.set_num_threads(threads // 2)
            torch.set_flush_denormal(True)  # for this thread only. A softmax of tiny numbers is slow without it.
            return next(self.run(model, work, [item], size=1))

        try:
            yield from threaded_map(alone, items, workers=2)
        finally:
            torch.set_num_threads(threads)  # which threads that start later take over

    def _run(self, model: Model, work: Callable[[list[T]], list[R]], todo: Iterable[list[T]]) -> Iterator[R | Stop]:
        for batch in todo:
            suspect = False  # once a batch has failed, its items go one by one, so that only the culprit is lost
            while batch:
                size = 1 if suspect else self._largest_batch.get((model.weights, work.__name__), len(batch))
                part = batch[:size]
                try:
                    with torch.inference_mode():
                        results: Sequence[R | Stop] = work(part)
                except torch.OutOfMemoryError:
                    self._largest_batch[model.weights, work.__name__] = self._shrink(model, len(part))
                    continue
                except Exception as error:
                    if len(part) > 1:
                        suspect = True
                        continue
                    if isinstance(error, ImageError):
                        results = [unreadable(error)]
                    else:
                        results = [model.error(f"{type(error).__name__}: {error}"[:300])]
                yield from results
                batch = batch[len(part) :]

    def _shrink(self, model: Model, size: int) -> int:
        if size > 1:
            note(f"{model.name} ran out of memory; going on in batches of {size // 2}")
            return size // 2
        if len(self._loaded) <= 1:
            raise model.failure(_TOO_LARGE) from None
        self._one_at_a_time = True
        self.release(keep=model)
        return 1


memory = Memory()
