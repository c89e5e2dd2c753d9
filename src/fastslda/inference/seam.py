"""What a fit is handed: somewhere to run chunks, and someone to tell how far it is."""

from collections.abc import Callable, Iterable
from typing import Protocol

from fastslda._kernels.team import Team
from fastslda.data.chunks import Batch, Chunk


class Backend(Protocol):
    """Where chunks run."""

    # This machine's threads, which run the M-steps.
    team: Team

    def reduce[State, Result](
        self, step: Callable[[Iterable[Chunk], State, Team], Result], batch: Batch, state: State
    ) -> Result:
        """Run ``step`` on the chunks of the batch, in one group or several, and add the results in order."""


class Monitor:
    """Follows the loops of a fit. Each loop has a name of its own and keeps all its progress in one state."""

    def begin[State](self, name: str, state: State, n_steps: int) -> State:
        """A loop of at most ``n_steps`` starts. Returns the state from which to go on."""
        return state

    def advance(self, name: str, state: object) -> None:
        """The loop has taken a step."""

    def end(self, name: str, state: object) -> None:
        """The loop has taken its last step."""
