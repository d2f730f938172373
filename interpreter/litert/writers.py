"""Notices when threads that share an Interpreter would get each other's results."""

from threading import get_ident

from motelite.schema.errors import UsageError


class Writers:
    """Threads may take turns, but one whose input another has overwritten must set it again."""

    def __init__(self, source: str) -> None:
        self._source = source
        self.latest: dict[int, int] = {}  # For each tensor, the thread that set it last.
        self.overwritten: set[tuple[int, int]] = set()  # A tensor, and a thread that lost it.

    def note(self, tensor: int) -> None:
        thread = get_ident()
        self.overwritten.add((tensor, self.latest.get(tensor, thread)))
        self.overwritten.discard((tensor, thread))
        self.latest[tensor] = thread

    def require_own_inputs(self) -> None:
        thread = get_ident()
        if self.overwritten and any(
            (tensor, thread) in self.overwritten for tensor in list(self.latest)
        ):
            raise UsageError(
                f"{self._source}: another thread has overwritten an input that this one set; make "
                "an Interpreter for each thread, or share a model from motelite.load()"
            )
