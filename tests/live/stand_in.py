"""Stands in for a daemon, to show its real page what is slow or costly to bring about."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

COST = "/v1/cost?by=day&since=30d"


class StandIn:
    """Answers a GET from `replies`, which a test may change, and notes each POST."""

    def __init__(self, page: str, status: dict[str, Any]) -> None:
        self.status = status
        self.replies: dict[str, Any] = {
            "/v1/status": status,
            "/v1/history": {"samples": []},
            "/v1/nodes": {"nodes": []},
            COST: {"total": 0, "rows": [], "estimated_savings": {"total": 0, "rows": []}},
        }
        self.posts: list[str] = []
        self.token_for_posts: str | None = None
        daemon = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.reply(200, page if self.path == "/" else json.dumps(daemon.replies[self.path]))

            def do_POST(self) -> None:
                if daemon.token_for_posts and self.headers["Authorization"] != f"Bearer {daemon.token_for_posts}":
                    return self.reply(401, "{}")
                daemon.posts.append(self.path)
                reply = daemon.replies.get(self.path, {})
                self.reply(409 if "error" in reply else 200, json.dumps(reply))

            def reply(self, code: int, body: str) -> None:
                self.send_response(code)
                self.send_header("Content-Type", "text/html" if self.path == "/" else "application/json")
                self.end_headers()
                self.wfile.write(body.encode())

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self.server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.server.shutdown()
        self.server.server_close()
