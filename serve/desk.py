"""A call's requests, from their place in the backlog to their labels."""

from collections.abc import Awaitable

from ..core.labels import Labels
from .backlog import Account, Backlog
from .batcher import Batcher
from .gate import Call
from .limits import Limits
from .turns import Caller, Request


class Desk:
    def __init__(self, batcher: Batcher, limits: Limits) -> None:
        self.batcher, self.limits, self.backlog = batcher, limits, Backlog(limits)

    def account_for(self, call: Call) -> Account:
        """Open until the last reply has left, since a caller may be slow to take it."""
        account = Account(self.backlog)
        call.context.add_done_callback(account.close)  # type: ignore[arg-type]
        return account

    def label(self, call: Call, request: Request) -> Awaitable[Labels]:
        """A call's only request. It is refused if there is no room."""
        self.account_for(call).take(request.cost)
        return self.batcher.submit(Caller(), request)
