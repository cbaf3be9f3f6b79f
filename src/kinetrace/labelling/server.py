"""The page's routes: its files, the results, and a socket over which each tab asks and is told."""

import asyncio
import logging
import mimetypes
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import msgspec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket, WebSocketDisconnect

from kinetrace.errors import KinetraceError
from kinetrace.labelling import requests as ask
from kinetrace.labelling.guard import PUBLIC, Guard
from kinetrace.labelling.study import Study
from kinetrace.labelling.tab import Tab
from kinetrace.text import printable

_log = logging.getLogger("kinetrace")

_PAGE = Path(__file__).with_name("page")
_NEWS_SECONDS = 0.1  # between two, at least


def application(study: Study) -> Guard:
    def page(_: Request) -> Response:
        return FileResponse(_PAGE / "index.html")

    def result(request: Request) -> Response:
        name = request.path_params["name"]
        if name not in study.results.written or not (path := study.results.path_of(name)).is_file():
            return PlainTextResponse("That has not been saved.", 404)
        return FileResponse(path, filename=name)

    async def socket(connection: WebSocket) -> None:
        await connection.accept()
        await _Conversation(study, connection).hold()

    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say otherwise, and no module would then run
    routes = [Route("/", page), Route("/results/{name}", result), WebSocketRoute("/socket", socket)]
    return Guard(Starlette(routes=[*routes, Mount(PUBLIC, StaticFiles(directory=_PAGE))]))


class _Conversation:
    """Requests are answered in order, but frames have a queue of their own, so that no edit holds up the player."""

    def __init__(self, study: Study, connection: WebSocket) -> None:
        self._study, self._connection, self._tab = study, connection, Tab(study)
        self._loop, self._has_news, self._telling = asyncio.get_running_loop(), asyncio.Event(), asyncio.Lock()
        self._for_frames, self._for_others = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    async def hold(self) -> None:
        self._study.listeners.add(self._wake)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._keep_telling())
                while text := (await self._connection.receive()).get("text"):
                    tasks.create_task(self._answer(msgspec.json.decode(text, type=ask.Request)))
                raise WebSocketDisconnect
        except* (WebSocketDisconnect, msgspec.DecodeError):  # it has left, or is not our page
            pass
        finally:
            self._study.listeners.discard(self._wake)
            self._for_frames.submit(self._tab.close)
            for threads in (self._for_frames, self._for_others):
                threads.shutdown(wait=False)

    def _wake(self) -> None:
        with suppress(RuntimeError):  # the server has stopped
            self._loop.call_soon_threadsafe(self._has_news.set)

    async def _keep_telling(self) -> None:
        while True:
            self._has_news.clear()
            await self._tell()
            await asyncio.sleep(_NEWS_SECONDS)
            await self._has_news.wait()

    async def _tell(self) -> None:
        async with self._telling:
            for view in await asyncio.to_thread(list, self._tab.news()):
                await self._send(text=view.decode())

    async def _answer(self, request: ask.Request) -> None:
        """What a request has changed is told before its answer is. An edit is made even if the tab closes meanwhile."""
        if isinstance(request, ask.Frame):
            answer = await self._loop.run_in_executor(self._for_frames, _tried, lambda: self._tab.picture(request))
        else:
            answer = await asyncio.shield(
                self._loop.run_in_executor(self._for_others, _tried, lambda: self._tab.answer(request))
            )
            await self._tell()
        if isinstance(answer, bytes):
            await self._send(bytes=answer)
        else:
            await self._send(text=msgspec.json.encode({"type": "answer", "id": request.id, **answer}).decode())

    async def _send(self, **content: str | bytes) -> None:
        with suppress(RuntimeError):  # the tab has just left
            await self._connection.send({"type": "websocket.send", **content})


def _tried(job: Callable[[], bytes | dict[str, object]]) -> bytes | dict[str, object]:
    try:
        return job()
    except KinetraceError as error:
        return {"error": printable(error)}
    except Exception as error:  # the tab must hear that it was not done
        _log.error("a request has failed: %r", error)
        return {"error": f"that has failed: {error!r}"}
