"""The open lines to agents. They connect out and wait, so the app can only answer them."""

import asyncio
import time
import uuid
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress

from hepdeck_model.errors import CacheError
from hepdeck_server.facility.agents.messages import Answer, Question
from hepdeck_server.facility.caches.messages import MappedFile

LONGEST_WAIT = 15.0
_ANSWER_SECONDS = 60


class Agents:
    def __init__(self, scan_seconds: float) -> None:
        self._wait = min(scan_seconds, LONGEST_WAIT)
        self._began = time.monotonic()
        self._heard: dict[str, float] = {}
        self._news: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self._asked: dict[str, tuple[str, Question, asyncio.Future[Answer]]] = {}
        self._handed_out: set[str] = set()

    def is_silent(self, agent: str) -> bool:
        return time.monotonic() - self._heard.get(agent, self._began) > 2 * self._wait + 5

    def wake(self, agent: str) -> None:
        self._news.pop(agent, asyncio.Event()).set()

    async def waiting_for[T](self, agent: str, look: Callable[[], Awaitable[T]]) -> T:
        """What `look` finds, at once or after the agent's next news."""
        self._heard[agent] = time.monotonic()
        news = self._news[agent]
        if found := await look():
            return found
        with suppress(TimeoutError):
            await asyncio.wait_for(news.wait(), self._wait)
        return await look()

    async def ask(self, agent: str, tier: int, url: str, tree: str | None) -> MappedFile:
        if self.is_silent(agent):
            raise CacheError("The agent of this cache is silent.")
        question = Question(id=uuid.uuid4().hex, tier=tier, url=url, tree=tree)
        future: asyncio.Future[Answer] = asyncio.Future()
        self._asked[question.id] = (agent, question, future)
        self.wake(agent)
        try:
            answer = await asyncio.wait_for(future, _ANSWER_SECONDS)
        except TimeoutError:
            raise CacheError(f"The agent of this cache has not answered in {_ANSWER_SECONDS} s.") from None
        finally:
            del self._asked[question.id]
            self._handed_out.discard(question.id)
        if not answer.mapped:
            raise CacheError(answer.error or "The agent of this cache gave no map.")
        return answer.mapped

    def take_questions(self, agent: str) -> list[Question]:
        new = [each for whose, each, _ in self._asked.values() if whose == agent and each.id not in self._handed_out]
        self._handed_out.update(each.id for each in new)
        return new

    def hear(self, agent: str, answer: Answer) -> None:
        whose, _, future = self._asked.get(answer.id, (None, None, None))
        if whose == agent and future and not future.done():
            future.set_result(answer)
