"""A model behind an OpenAI-compatible address, such as vLLM's, llama.cpp's or Ollama's."""

import base64
import io
import json
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlsplit

import urllib3
from PIL import Image

from components.base.errors import InputError, VideoError, name_some
from components.prompting.config import PromptedDecode
from components.prompting.styles import TOKENS_PER_WORD, Request

KEY_VARIABLE = "REELCAP_API_KEY"
RETRIES = urllib3.Retry(
    total=5,
    backoff_factor=0.5,
    backoff_jitter=0.2,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    allowed_methods=None,
    raise_on_status=False,
)
_MOST_FAILURES_RUNNING = 12  # after these, it is the server that fails and not the videos
_MOST_ANSWER_BYTES = 2**22


class Server:
    """It follows no redirect and uses no proxy, so frames and the key go to this address alone."""

    def __init__(self, address: str, decode: PromptedDecode) -> None:
        parts = urlsplit(address)
        if "@" in parts.netloc or parts.query or not parts.hostname:
            raise InputError(
                "The model's address must have a host, and no credentials or query, which would "
                f"end up in logs. Write it as http://HOST:PORT/v1, and put a key in {KEY_VARIABLE}."
            )
        path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self.address = f"{parts.scheme}://{parts.netloc}{path}"
        self._key = _key_for(self.address)
        self._pool = urllib3.PoolManager(maxsize=decode.requests, timeout=decode.timeout)

    def only_model(self) -> str:
        try:
            names = [str(model["id"]) for model in self.ask("models")["data"]]
        except (VideoError, KeyError, TypeError) as error:
            reason = error if isinstance(error, VideoError) else f"{self.address} lists no models."
            raise InputError(f"{reason} Check it, or name one with model.network=NAME.") from None
        if len(names) != 1:
            raise InputError(
                f"{self.address} has {len(names)} models ({name_some(names)}). "
                "Name one with model.network=NAME."
            )
        return names[0]

    def ask(self, path: str, body: Any = None) -> Any:
        """Raises `VideoError` where another request may yet succeed."""
        try:
            answer = self._pool.request(
                "POST" if body else "GET",
                f"{self.address}/{path}",
                json=body,
                headers={"Authorization": f"Bearer {self._key}"} if self._key else None,
                retries=RETRIES,
                redirect=False,
                preload_content=False,
            )
            text = answer.read(_MOST_ANSWER_BYTES).decode(errors="replace")
        except urllib3.exceptions.HTTPError as error:
            cause = type(getattr(error, "reason", error)).__name__
            raise VideoError(f"{self.address} doesn't answer ({cause}).") from None
        if answer.status == 200:
            try:
                return json.loads(text)
            except ValueError:
                raise VideoError(f"{self.address} doesn't answer in JSON.") from None
        text = " ".join((text.replace(self._key, "[the key]") if self._key else text).split())[:300]
        if answer.status in (401, 403):  # whose text may quote a part of the key
            raise InputError(f"{self.address} refuses the request. Set {KEY_VARIABLE} to its key.")
        if 300 <= answer.status < 400:
            raise InputError(f"{self.address} redirects elsewhere. Give the address that it names.")
        if answer.status in (404, 405):
            raise InputError(f"{self.address}/{path}: {text}. Check the address and model.network.")
        raise VideoError(f"{self.address} answers {answer.status}: {text}.")


class RemoteModel:
    def __init__(
        self, address: str, name: str, request: Request, decode: PromptedDecode, seed: int
    ) -> None:
        self._server, self._name, self._request = Server(address, decode), name, request
        self._decode, self._seed, self._failures = decode, seed, 0

    def __call__(self, clips: Sequence[list[Image.Image]]) -> Iterator[list[str] | VideoError]:
        """Yields each clip's draws, or its one caption."""
        with ThreadPoolExecutor(self._decode.requests) as pool:
            for result in pool.map(self._caption, clips):
                self._failures = self._failures + 1 if isinstance(result, VideoError) else 0
                if self._failures == _MOST_FAILURES_RUNNING:
                    raise InputError(
                        f"{result} So it did for {self._failures} videos running. Check the "
                        "server, and run the same command again: what is done is kept."
                    )
                yield result

    def _caption(self, pictures: list[Image.Image]) -> list[str] | VideoError:
        question = {"type": "text", "text": self._request.rule.prompt}
        content = [*map(_picture_part, pictures), question]
        try:
            draws = range(max(1, self._decode.samples))
            return [self._answer(content, self._seed + draw) for draw in draws]
        except VideoError as error:
            return error

    def _answer(self, content: list[dict[str, Any]], seed: int) -> str:
        body = {
            "model": self._name,
            "messages": [{"role": "user", "content": content}],
            "max_tokens": self._decode.max_words * TOKENS_PER_WORD,
            "temperature": self._decode.sample_temperature if self._decode.samples else 0,
            "seed": seed,
        }
        answer = self._server.ask("chat/completions", body)
        try:
            choice = answer["choices"][0]
            text, is_cut_off = choice["message"]["content"], choice.get("finish_reason") == "length"
        except (LookupError, TypeError):
            text = None
        if not (isinstance(text, str) and (text := self._request.caption_from(text, is_cut_off))):
            raise VideoError(f"{self._server.address} answers with no caption.")
        return text


def _key_for(address: str) -> str:
    """OpenAI's variable serves only the address that it is meant for."""
    meant_for = os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com"
    is_meant = urlsplit(meant_for)[:2] == urlsplit(address)[:2]
    key = os.environ.get(KEY_VARIABLE) or (os.environ.get("OPENAI_API_KEY", "") if is_meant else "")
    if not ((key := key.strip()).isascii() and key.isprintable()):  # or an error would quote it
        raise InputError(f"The key holds a line break or an odd character. Correct {KEY_VARIABLE}.")
    return key


def _picture_part(picture: Image.Image) -> dict[str, Any]:
    picture.save(file := io.BytesIO(), "JPEG", quality=90)
    url = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}
