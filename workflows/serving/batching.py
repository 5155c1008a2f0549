"""Sharing one model between requests that arrive at any time."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


class Batcher[Item, Result]:
    """Whatever arrives while one batch runs makes up the next, so a lone request never waits."""

    def __init__(self, work: Callable[[list[Item]], list[Result]], most: int) -> None:
        self._work, self._most = work, most
        self._thread = ThreadPoolExecutor(1)
        self._waiting: list[tuple[Item, asyncio.Future[Result]]] = []
        self._running: asyncio.Task[None] | None = None

    async def __call__(self, item: Item) -> Result:
        self._waiting.append((item, answer := asyncio.get_running_loop().create_future()))
        if self._running is None or self._running.done():
            self._running = asyncio.create_task(self._run())
        result: Result = await answer
        return result

    async def _run(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting[: self._most], self._waiting[self._most :]
            done = asyncio.wrap_future(self._thread.submit(self._work, [item for item, _ in batch]))
            await asyncio.wait([done])
            for place, (_, answer) in enumerate(batch):
                if answer.cancelled():
                    continue
                if error := done.exception():
                    answer.set_exception(error)
                else:
                    answer.set_result(done.result()[place])
