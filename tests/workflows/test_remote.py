"""An OpenAI-compatible address as the model, against a server on loopback that fails on demand."""

import base64
import io
import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import Mock

import pytest
from PIL import Image
from starlette.testclient import TestClient

import reelcap
from components.prompting import remote
from reelcap.serving import asgi_app
from tests.helpers import reelcap as run

KEY = "sk-very-secret"


def said(text, reason="stop"):
    return 200, {"choices": [{"message": {"content": text}, "finish_reason": reason}]}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, {"data": [{"id": name} for name in self.server.models]})

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append((self.path, self.headers["Authorization"], body))
            server.busy += 1
            server.most = max(server.most, server.busy)
            reply = server.replies.pop(0) if server.replies else server.usual
        time.sleep(0.05)
        with server.lock:
            server.busy -= 1
        self.answer(*reply)

    def answer(self, status, body, headers=()):
        self.send_response(status)
        for header in (*headers, ("Content-Length", len(text := json.dumps(body).encode()))):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(requests=[], replies=[], usual=said("a shape moves"), models=["only"])
        vars(server).update(lock=threading.Lock(), busy=0, most=0)
        server.address = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(remote, "RETRIES", remote.RETRIES.new(backoff_factor=0, backoff_jitter=0))
    monkeypatch.setenv(remote.KEY_VARIABLE, KEY)
    with serving() as server:
        yield server


@pytest.fixture
def video(shapes):
    return shapes / "videos" / "clip000.mp4"


def test_frames_and_the_prompt_are_sent_a_few_requests_at_a_time_and_only_once(server, shapes):
    settings = ["prompt=Say: what? #1", "frames.count=2", "decode.requests=3"]
    for _ in range(2):
        rows = reelcap.caption(server.address, shapes / "videos", settings=settings).as_json()
        assert [row["caption"] for row in rows] == ["a shape moves"] * 12
    assert (len(server.requests), server.most) == (12, 3)
    path, authorization, body = server.requests[0]
    assert (path, authorization, body["model"]) == ("/v1/chat/completions", f"Bearer {KEY}", "only")
    *frames, question = body["messages"][0]["content"]
    assert (len(frames), question["text"]) == (2, "Say: what? #1")
    jpeg = base64.b64decode(frames[0]["image_url"]["url"].partition(",")[2])
    assert Image.open(io.BytesIO(jpeg)).size == (128, 128)


def test_a_busy_server_is_asked_again_and_a_cut_off_answer_is_ended(server, video):
    server.replies = [(429, {}), (503, {}), said("A disc grows. It is a", "length")]
    assert reelcap.load(server.address, "style=detailed").caption(video) == ["A disc grows."]


@pytest.mark.parametrize("reply", [(400, {"error": f"bad {KEY}"}), (200, {}), said(None), said("")])
def test_one_failed_request_is_that_videos_error_and_is_tried_again_later(server, shapes, reply):
    server.replies = [reply]
    rows = reelcap.caption(server.address, shapes / "videos").as_json()
    [error] = [row["error"] for row in rows if "error" in row]
    assert server.address in error and "clip0" in error and KEY not in error
    assert all(
        "caption" in row for row in reelcap.caption(server.address, shapes / "videos").as_json()
    )
    assert len(server.requests) == 13


def test_a_server_that_always_fails_stops_the_command(server, shapes):
    server.usual = 500, {}
    with pytest.raises(reelcap.InputError, match="12 videos running"):
        reelcap.caption(server.address, shapes / "videos")


def test_the_key_is_in_no_output_and_no_file(server, shapes, home):
    server.usual = 401, {"error": f"{KEY} is wrong"}
    done = run("caption", server.address, shapes / "videos", "--verbose", status=2)
    assert remote.KEY_VARIABLE in done.stderr and KEY not in done.stdout + done.stderr
    assert not any(KEY.encode() in f.read_bytes() for f in home.rglob("*") if f.is_file())


def test_nothing_goes_to_a_redirect_or_a_proxy_and_openais_key_stays_home(
    server, video, monkeypatch
):
    monkeypatch.delenv(remote.KEY_VARIABLE)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with serving() as other:
        monkeypatch.setenv("http_proxy", other.address.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        server.replies = [(307, {}, [("Location", f"{other.address}/chat/completions")])]
        with pytest.raises(reelcap.InputError, match="redirects"):
            reelcap.caption(server.address, video)
    assert (other.requests, server.requests[0][1]) == ([], None)
    monkeypatch.setenv("OPENAI_BASE_URL", server.address)
    reelcap.caption(server.address, video)
    assert server.requests[1][1] == f"Bearer {KEY}"


def test_an_address_is_checked_before_any_video_is_read(server, video):
    server.models = ["big", "small"]
    with pytest.raises(reelcap.InputError, match=r"2 models \(big, small\)"):
        reelcap.load(server.address)
    assert reelcap.load(server.address, "model.network=big").caption(video) == ["A shape moves."]
    with pytest.raises(reelcap.InputError, match="no credentials") as refused:
        reelcap.load(server.address.replace("//", f"//me:{KEY}@"))
    assert KEY not in str(refused.value)
    with serving() as gone:
        pass
    with pytest.raises(reelcap.InputError, match="doesn't answer"):
        reelcap.load(gone.address)


def test_an_address_is_evaluated_like_any_model(server, shapes):
    report = reelcap.evaluate(server.address, shapes).as_json()
    assert (report["clips"], report["failed"]) == (2, 0) and report["scores"]["BLEU-1"] > 0


def test_a_caller_of_serve_is_not_told_the_models_address(server, video):
    client = TestClient(asgi_app(server.address), base_url="http://localhost")
    server.usual = 400, {"error": "no"}
    answer = client.post("/caption", content=video.read_bytes())
    assert answer.status_code == 422 and "answers 400" in answer.text
    assert "127.0.0.1" not in answer.text


def test_captions_are_written_even_if_their_matching_fails(server, video, tmp_path, monkeypatch):
    matcher = Mock(add_matches=Mock(side_effect=KeyboardInterrupt), reusable=lambda _: None)
    monkeypatch.setattr("workflows.commands.caption.CaptionMatcher", lambda *_: matcher)
    with pytest.raises(KeyboardInterrupt):
        reelcap.caption(server.address, video, out=tmp_path / "out.csv", match=True)
    assert "shape moves" in (tmp_path / "out.csv").read_text()
