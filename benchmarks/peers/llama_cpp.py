"""llama.cpp's server, started for the job: MODEL.gguf TOWER.gguf PROMPT MOST_TOKENS VIDEO..."""

import base64
import io
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import cv2
import urllib3
from PIL import Image

SLOTS, SIDE = 8, 512


@contextmanager
def server(model: str, tower: str) -> Iterator[str]:
    """Yields its address, once it is ready."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    threads = len(os.sched_getaffinity(0))
    options = f"--host 127.0.0.1 --port {port} --offline -t {threads} -np {SLOTS} -c {SLOTS * 1024}"
    command = ["llama-server", "-m", model, "--mmproj", tower, *options.split()]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as running:
        try:
            patient = urllib3.Retry(
                600, backoff_factor=0.1, backoff_max=0.1, status_forcelist=[503]
            )
            urllib3.request("GET", f"http://127.0.0.1:{port}/health", retries=patient)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            running.terminate()


def caption(address: str, prompt: str, most: int, video: str) -> str:
    capture = cv2.VideoCapture(video)
    capture.set(cv2.CAP_PROP_POS_FRAMES, capture.get(cv2.CAP_PROP_FRAME_COUNT) // 2)
    picture = Image.fromarray(cv2.cvtColor(capture.read()[1], cv2.COLOR_BGR2RGB))
    picture.resize((SIDE, SIDE), Image.Resampling.LANCZOS).save(file := io.BytesIO(), "BMP")
    url = f"data:image/bmp;base64,{base64.b64encode(file.getvalue()).decode()}"
    content = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": prompt}]
    body = {"messages": [{"role": "user", "content": content}], "max_tokens": most}
    body |= {"temperature": 0, "stop": ["."]}
    answer = urllib3.request("POST", f"{address}/chat/completions", json=body, timeout=3600)
    if answer.status != 200:
        raise SystemExit(answer.data.decode())
    return str(answer.json()["choices"][0]["message"]["content"])


if __name__ == "__main__":
    model, tower, prompt, most, *videos = sys.argv[1:]
    with server(model, tower) as address, ThreadPoolExecutor(SLOTS) as pool:
        started = time.perf_counter()
        written = list(pool.map(lambda video: caption(address, prompt, int(most), video), videos))
        print(json.dumps({"captions": written, "seconds": time.perf_counter() - started}))
