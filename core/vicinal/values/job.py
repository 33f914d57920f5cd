"""A handle by which long work is stopped."""

from vicinal.values.errors import Cancelled


class Job:
    """One call's work. Any thread may cancel it; the engine checks every few milliseconds."""

    _cancelled = False

    def cancel(self) -> None:
        self._cancelled = True

    @property
    def cancelled(self) -> bool:
        return self._cancelled

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled("the call was cancelled")
