"""Real HTTP servers on loopback, which misbehave as the web does."""

import json
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from support.files import photo


class Server(ThreadingHTTPServer):
    """`answer(request)` replies to each request. `seen` counts them by `request.key`."""

    request_queue_size = 512

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), Request)
        self.answer, self.seen, self.lock = answer, Counter(), threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # A client that hangs up is what some tests are about.


class Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.query = dict(parse_qsl(urlsplit(self.path).query))
        self.sent = json.loads(body) if body.startswith(("[", "{")) else dict(parse_qsl(body))
        self.fields = (self.sent[0] if isinstance(self.sent, list) else self.sent) | self.query
        text = self.fields.get("q") or self.fields.get("text") or self.fields.get("texts")
        self.key = (text[0] if isinstance(text, list) else text) or (body if body.startswith("{") else self.path)
        with self.server.lock:
            self.server.seen[self.key] += 1
            self.tries = self.server.seen[self.key]
        with suppress(OSError):
            self.server.answer(self)

    def do_HEAD(self):
        self.do_GET()

    def do_POST(self):
        self.do_GET()

    def reply(self, body=b"", status=200, **headers):
        body = body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            if value is not None:
                self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def photos(request):
    """/KIND/N.jpg"""
    _, kind, name = request.path.split("/")
    picture = photo(name)
    match kind:
        case "ok":
            request.reply(picture, Content_Type="image/jpeg")
        case "mislabelled":
            request.reply(photo(name, "PNG"), Content_Type="text/html")
        case "html":
            request.reply("<html>Buy this domain</html>", Content_Type="image/jpeg")
        case "removed":
            request.reply(photo("image removed"))
        case "half":
            request.reply(picture[: len(picture) // 2])
        case "huge":
            request.reply(photo(name, size=(400, 400)))
        case "hangs_up":
            request.reply(picture[:100], Content_Length=len(picture))
            request.close_connection = True
        case "endless" | "drips":
            request.reply(picture[:100], Content_Length=None)
            while True:
                request.wfile.write(bytes(2**16 if kind == "endless" else 1))
                time.sleep(0 if kind == "endless" else 0.1)
        case "drips_headers":
            request.wfile.write(b"HTTP/1.1 200 OK\r\nX: ")
            while True:
                request.wfile.write(b"x")
                time.sleep(0.1)
        case "moved" | "loop":
            request.reply(status=302, Location=f"/{'ok' if kind == 'moved' else kind}/{name}")
        case "to_file":
            request.reply(status=302, Location="file:///no/such/photo.jpg")
        case "busy_once" | "down_once" if request.tries > 1:
            request.reply(picture)
        case "busy_once":
            request.reply(status=429, Retry_After=1)
        case "down_once" | "down":
            request.reply(status=503)
        case "noai" | "noimageai" | "noindex" | "noimageindex":
            request.reply(picture, X_Robots_Tag=f"nofollow, {kind}")
        case _:
            request.reply(status=404)
