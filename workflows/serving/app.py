"""The web application. It takes a video's bytes, and nothing that could name a file or a host."""

import ipaddress
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from components import VERSION
from components.base.errors import InputError
from components.base.progress import note
from components.data.span import Footage
from components.settings.trees import Tree
from workflows.captioning.opening import open_model
from workflows.captioning.video_captioner import VideoCaptioner
from workflows.serving.batching import Batcher

_VIDEOS_PER_BATCH = 16
MOST_UPLOADS = 64  # under way at once, which bounds the disk that they take
_ADDRESS = re.compile(r"https?://\S+")
_HOW = "Send a video's bytes as the body, or as the one file of a form."


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def build_app(model: str, changes: Tree, host: str, most_megabytes: int) -> Starlette:
    """Loads the model. On a loopback `host`, it answers only to this machine's own names."""
    if most_megabytes < 1:
        raise InputError(f"--max-megabytes is {most_megabytes}. Give 1 or more.")
    service = _Service(VideoCaptioner(open_model(model, changes)), most_megabytes)
    # Another site's page could otherwise reach it under a name that points to loopback.
    hosts = ["localhost", "127.0.0.1", "[::1]", host] if is_loopback(host) else ["*"]
    routes = [
        Route("/", _page),
        Route("/health", service.health),
        Route("/caption", service.caption, methods=["POST"]),
    ]
    return Starlette(
        routes=routes,
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=hosts)],
        exception_handlers={HTTPException: _refusal},
    )


class _Service:
    def __init__(self, captioner: VideoCaptioner, most_megabytes: int) -> None:
        captioner.load_networks()
        self._captioner, self._most_megabytes, self._uploads = captioner, most_megabytes, 0
        self._batcher = Batcher(self._captions, _VIDEOS_PER_BATCH)

    async def health(self, _: Request) -> Response:
        return JSONResponse(
            {"status": "ok", "version": VERSION, "max_megabytes": self._most_megabytes}
        )

    async def caption(self, request: Request) -> Response:
        if self._uploads >= MOST_UPLOADS:
            raise HTTPException(
                503, "Too many videos are waiting. Try again.", {"Retry-After": "5"}
            )
        self._uploads += 1
        try:
            with tempfile.TemporaryDirectory(prefix="reelcap-") as folder:
                await _save(self._limited(request), file := Path(folder, "upload"))
                row = await self._batcher(file)
        except ClientDisconnect:
            raise HTTPException(400, "The upload broke off. Send it again.") from None
        except InputError as error:  # which may name the server's own files or addresses
            note(f"Error: {error}")
            raise HTTPException(502, "The model failed. The server's log says why.") from None
        finally:
            self._uploads -= 1
        row = {key: text.replace(str(file), "The upload") for key, text in row.items()}
        if "error" not in row:
            return JSONResponse(row)
        # A caller has no business with the address of a model that this server passes frames to.
        return JSONResponse(row | {"error": _ADDRESS.sub("The model's server", row["error"])}, 422)

    def _limited(self, request: Request) -> Request:
        """Returns the request with a body that refuses to grow past the limit."""
        most, received = self._most_megabytes * 10**6, 0
        too_large = HTTPException(
            413, f"The upload is over the limit of {self._most_megabytes} MB. Send a smaller video."
        )
        if int(request.headers.get("content-length", 0)) > most:
            raise too_large

        async def receive() -> Any:
            nonlocal received
            received += len((message := await request.receive()).get("body", b""))
            if received > most:
                raise too_large
            return message

        return Request(request.scope, receive)

    def _captions(self, files: list[Path]) -> list[dict[str, Any]]:
        found = dict(self._captioner.results(map(Footage, files), allow_ray=False))
        return [found[Footage(file)] for file in files]


async def _save(request: Request, path: Path) -> None:
    kind = request.headers.get("content-type", "").lower()
    if kind.startswith(("application/json", "text/")):
        raise HTTPException(415, _HOW)
    with path.open("wb") as file:
        if not kind.startswith("multipart/"):
            async for chunk in request.stream():
                file.write(chunk)
            return
        async with request.form(max_files=1) as form:
            if not (uploads := [part for part in form.values() if isinstance(part, UploadFile)]):
                raise HTTPException(400, f"The form has no file. {_HOW}")
            await run_in_threadpool(shutil.copyfileobj, uploads[0].file, file)


async def _page(_: Request) -> Response:
    return FileResponse(Path(__file__).with_name("upload.html"))


async def _refusal(_: Request, error: Any) -> Response:
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)
