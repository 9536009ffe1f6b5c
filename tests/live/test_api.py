"""Who may use the API, and what it does with bad input. The daemons here have no cluster."""

import http.client
import json
import pickle
import select
import socket
from contextlib import ExitStack, closing

import pytest
from trimtab import Client, TrimtabError

from harness import Trimtab, free_port, wait_until

TYPES = "[node_types.small]\nresources = { CPU = 1 }\n"
GOOD = {"resources": [{"CPU": 1}], "expire_after_s": 600}
REQUEST, PLACEMENTS = "/v1/requests/job", "/v1/placements"
GUARDED = [
    ("PUT", REQUEST, GOOD),
    ("GET", REQUEST, None),
    ("DELETE", REQUEST, None),
    ("POST", PLACEMENTS, {"requests": []}),
    ("GET", "/v1/status", None),
    ("GET", "/v1/history", None),
    ("GET", "/metrics", None),
]
TOKEN = "correct-horse"


def make(lab, name, toml="", env=None):
    return Trimtab(lab, f"127.0.0.1:{free_port()}", toml + TYPES, env, name)


@pytest.fixture(scope="module")
def daemon(module_lab):
    made = make(module_lab, "open")
    made.start().wait_for("Started")
    return made


def call(address, method, path, body=None, headers=None):
    """The status, and the message of a refusal."""
    with closing(http.client.HTTPConnection(address, timeout=60)) as connection:
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers or {})
        reply = connection.getresponse()
        text = reply.read()
        return reply.status, json.loads(text)["error"] if reply.status >= 400 and text else ""


def connect(daemon):
    host, port = daemon.api.split(":")
    return socket.create_connection((host, int(port)), timeout=60)


def requesters(daemon):
    return json.loads(daemon.get("/v1/status"))["requesters"]


def batch(*requests):
    return {"requests": list(requests)}


BAD_REQUESTS = [
    (None, "not JSON"),
    ('{"resources": [', "not JSON"),
    (b'{"resources": [{"\xff": 1}], "expire_after_s": 1}', "not JSON"),
    ('{"resources": [{"CPU": NaN}], "expire_after_s": 1}', "not JSON"),
    ("[]", "body"),
    ("[" * 100_000, "nested deeper than 64"),
    ('{"resources": [], "resources": []}', '"resources" is given twice'),
    ({"resources": []}, "expire_after_s"),
    ({"expire_after_s": 1}, "resources"),
    ({"resources": [], "expire_after": 1}, "expire_after_s"),
    *((GOOD | {"expire_after_s": bad}, "expire_after_s") for bad in (0, -1, "60", 1e300)),
    *((GOOD | {"priority": bad}, "priority") for bad in (1.5, "HIGH", 2**70)),
    (GOOD | {"request_remaining": 1}, "request_remaining"),
    (GOOD | {"resources": {"CPU": 1}}, "resources"),
    *((GOOD | {"resources": [{}, bad]}, "resources[1]") for bad in (3, [], None, {"": 1}, {"x" * 3000: 1})),
    *((GOOD | {"resources": [{"CPU": bad}]}, "resources[0].CPU") for bad in (-1, "many", True, None, [], 1e30)),
    (GOOD | {"resources": [{f"r{n}": 1 for n in range(65)}]}, "resources[0]: may hold at most 64"),
    (GOOD | {"resources": [{}] * 100_001}, "resources: a request has at most 100000"),
    (GOOD | {"resources": [{"CPU": n} for n in range(10_001)]}, "resources[10000]: there may be at most 10000"),
]
BAD_BATCHES = [
    ({}, "requests"),
    ({"requests": 1}, "requests"),
    (batch(1), "requests[0]"),
    (batch({}), "resources"),
    (batch({"resources": {}, "prefered": "a"}), "preferred"),
    (batch({"resources": {}, "selectors": [{"zone": "a"}]}), "requests[0].selectors[0].zone"),
    (batch({"resources": {}, "selectors": [{"zone": {"in": ["a"] * 300}}]}), "requests[0]: may hold at most 256"),
    (batch({"strategy": "HEAP", "bundles": []}), "requests[0].strategy"),
    (batch(*[{"bundles": [{"resources": {}, "count": 60_000}]}] * 2), "requests: a batch has at most 100000"),
]


def test_malformed_input_gets_a_400_that_names_the_field_and_changes_nothing(daemon):
    for method, path, cases in (("PUT", REQUEST, BAD_REQUESTS), ("POST", PLACEMENTS, BAD_BATCHES)):
        for body, words in cases:
            status, message = call(daemon.api, method, path, body)
            assert status == 400 and words in message, f"{str(body):.200}: {message}"
    for name in ("x" * 257, "a%0Ab", "a%00b", "%FF"):
        status, message = call(daemon.api, "PUT", f"/v1/requests/{name}", GOOD)
        assert status == 400 and message.startswith("id:"), name
    assert requesters(daemon) == []


def test_the_memory_of_large_calls_is_given_back(daemon):
    before, body = daemon.process.resident_bytes(), "[" + "0," * 250_000 + "0]"
    for _ in range(16):
        assert call(daemon.api, "PUT", REQUEST, body)[0] == 400
    assert daemon.process.resident_bytes() - before < 40e6


def test_wrong_routes_methods_and_framing_are_refused(daemon):
    def status(method, path, body=None, **headers):
        return call(daemon.api, method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})[0]

    assert status("GET", "/v1/requests/") == status("PUT", "/v2/nothing", GOOD) == 404
    assert status("POST", REQUEST, GOOD) == status("GET", PLACEMENTS) == 405
    assert status("PUT", REQUEST, b" " * (4 << 20) + b"{}") == 413
    assert status("PUT", REQUEST, iter([b" " * (1 << 20)] * 5)) == 413
    assert status("PUT", REQUEST, Content_Length=str(10**30)) == 413
    assert status("PUT", REQUEST, Content_Length="-1") == 400
    assert status("PUT", REQUEST, GOOD, Content_Encoding="gzip") == 415
    assert status("GET", "/healthz", **{f"X_{n}": "y" * 1000 for n in range(70)}) == 400
    assert status("GET", "/healthz", X="y" * 9000) == status("GET", "/healthz", X="y" * 99_000) == 400
    assert status("PUT", REQUEST, b"1;" + b"x" * 99_000, Transfer_Encoding="chunked") == 400
    assert status("GET", "/" + "x" * 9000) == 414
    assert status("GET", "/healthz", Range="bytes=" + "0-1," * 2000 + "0-1") == 200
    assert requesters(daemon) == []


def test_plain_clients_are_understood(daemon):
    text = json.dumps(GOOD | {"resources": [{"memory": "1GiB"}] * 1000}, indent=1).encode()
    for body, kind in ((text, "application/x-www-form-urlencoded"), (iter([b"\xef\xbb\xbf", text]), "text/plain")):
        assert call(daemon.api, "PUT", REQUEST, body, {"Content-Type": kind}) == (200, "")
        assert requesters(daemon)[0]["requested"] == {"memory": 1000 * 2**30}
        assert call(daemon.api, "DELETE", REQUEST) == (200, "")
    for host in ("localhost:1234", "LOCALHOST", "[::1]:8270", "127.0.0.2"):
        same_origin = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
        assert call(daemon.api, "GET", REQUEST, None, same_origin) == (200, "")


def test_a_body_is_asked_for_only_when_it_is_wanted_and_head_gets_none(daemon):
    def ask(line, more=""):
        with connect(daemon) as client:
            client.sendall(f"{line} HTTP/1.1\r\nHost: localhost\r\n{more}\r\n".encode())
            return client.makefile("rb")

    body = json.dumps(GOOD).encode()
    expect = f"Expect: 100-continue\r\nContent-Length: {len(body)}\r\n"
    with ask("PUT /v2/nothing", expect) as reply:
        assert reply.read().startswith(b"HTTP/1.1 404 ")
    with connect(daemon) as client, client.makefile("rb") as reply:
        client.sendall(f"PUT {REQUEST}?ignored HTTP/1.1\r\n{expect}\r\n".encode())
        assert reply.readline() + reply.readline() == b"HTTP/1.1 100 Continue\r\n\r\n"
        client.sendall(body)
        assert reply.read().startswith(b"HTTP/1.1 200 ")
    with ask(f"HEAD {REQUEST}", "Connection: keep-alive\r\n") as reply:
        head = reply.read()
    assert head.endswith(b"\r\n\r\n") and b"Connection: close" in head
    assert f"Content-Length: {len(daemon.get(REQUEST))}\r\n".encode() in head
    assert [requester["id"] for requester in requesters(daemon)] == ["job"]
    assert call(daemon.api, "DELETE", REQUEST) == (200, "")


def test_slow_clients_are_refused_and_make_room_for_those_that_wait(daemon):
    with ExitStack() as stack:
        slow = [stack.enter_context(connect(daemon)) for _ in range(64)]
        for client in slow:
            client.sendall(b"GET /healthz HTTP/1.1\r\nHost: loc")
        assert call(daemon.api, "GET", "/healthz") == (200, "")
        assert select.select(slow, [], [], 0)[0], "the 65th was served before any of the others had ended"
        assert all(client.recv(13) == b"HTTP/1.1 400 " for client in slow)


def test_ipv6_is_served_and_a_name_whose_port_is_taken_is_not_shared(lab):
    port = free_port()
    daemon = make(lab, "six", f'[api]\nlisten = "[::1]:{port}"\n')
    daemon.start().wait_for("Started")
    assert daemon.command("status").returncode == 0
    toml = f'[api]\nlisten = "localhost:{free_port()}"\n'
    first, second = make(lab, "first", toml), make(lab, "second", toml)
    first.start().wait_for("Started")
    assert second.start().wait() == 1 and "cannot listen on localhost" in second.process.output()


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://elsewhere.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example", "Origin": "http://rebound.example", "Sec-Fetch-Site": "same-origin"},
        {"Host": "127.0.0.1.rebound.example:8270"},
        {"Host": "localhost.rebound.example"},
    ],
    ids=str,
)
def test_a_page_from_another_origin_is_refused(daemon, headers):
    for route in [*GUARDED, ("OPTIONS", REQUEST, None)]:
        status, message = call(daemon.api, *route, headers)
        assert status == 403 and message.startswith(next(iter(headers)))
    assert requesters(daemon) == []


def test_another_address_needs_a_token_except_for_the_metrics_listener(lab, monkeypatch):
    port, exporter = free_port(), free_port()
    toml = f'[api]\nlisten = "0.0.0.0:{port}"\n[metrics]\nlisten = "0.0.0.0:{exporter}"\n'
    refused = make(lab, "bare", toml).start()
    assert refused.wait() == 2 and "api.listen" in refused.output()

    process = make(lab, "guarded", toml, {"TRIMTAB_API_TOKEN": TOKEN}).start()
    process.wait_for("Started")
    api = f"127.0.0.1:{port}"
    for route in GUARDED:
        for wrong in ("", "Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", f"Basic {TOKEN}", TOKEN):
            assert call(api, *route, {"Authorization": wrong} if wrong else {})[0] == 401
        bearer = {"Authorization": f"Bearer {TOKEN}", "Host": "head.example"}
        assert call(api, *route, bearer)[0] == (503 if route[1] == PLACEMENTS else 200)
        assert call(api, *route, bearer | {"Origin": "http://elsewhere.example"})[0] == 403
        expected = 200 if route[1] == "/metrics" else 404
        assert call(f"127.0.0.1:{exporter}", *route, {"Host": "head.example"})[0] == expected
    assert call(api, "GET", "/healthz")[0] == call(api, "GET", "/")[0] == 200

    with pytest.raises(TrimtabError, match="Authorization") as error:
        Client(api).cancel_request("job")
    assert pickle.loads(pickle.dumps(error.value)).status == 401
    monkeypatch.setenv("TRIMTAB_ADDRESS", f"http://{api}/")
    monkeypatch.setenv("TRIMTAB_API_TOKEN", TOKEN + "\n")
    assert pickle.loads(pickle.dumps(Client())).request_resources("job", [{}, {"CPU": 1}], 60) == []
    assert process.stop() == 0 and TOKEN[:-1] not in process.output()
    with pytest.raises(TrimtabError, match=f"no Trimtab answers on {api}"):
        Client().get_allocated_resources("job")


def test_on_a_cluster_with_a_token_a_change_needs_it_from_the_first_moment(lab, monkeypatch):
    file = lab.folder / "ray-token"
    env = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN_PATH": str(file)}
    daemon = make(lab, "ray", env=env)
    daemon.start().wait_for("Started")

    def statuses(token):
        return [call(daemon.api, *route, {"Authorization": f"Bearer {token}"})[0] for route in GUARDED]

    closed, opened = [401, 200, 401, 401, 200, 200, 200], [200, 200, 200, 503, 200, 200, 200]
    assert statuses("") == closed
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    client = Client(daemon.api)
    for token, earlier in [(TOKEN, ""), ("rotated", TOKEN)]:
        file.write_text(f"\ufeff{token}\r\n")
        wait_until(lambda token=token: statuses(token) == opened, "the token to be taken")
        assert statuses(earlier) == closed
        assert client.request_resources("job", [{"CPU": 1}], 60) == []
        assert token.encode() not in pickle.dumps(client)
    file.unlink()
    daemon.wait_for_ticks(2)
    assert statuses("") == closed and statuses("rotated") == opened
    assert TOKEN not in daemon.process.output()


def test_rays_token_does_beside_the_apis_own_and_is_sent_only_to_loopback(lab, monkeypatch):
    env = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "rays"}
    daemon = make(lab, "both", env=env | {"TRIMTAB_API_TOKEN": TOKEN})
    daemon.start().wait_for("Started")
    assert Client(daemon.api, TOKEN).request_resources("job", [], 60) == []
    daemon.env = {}
    assert "needs a token" in daemon.command("status").stderr
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    assert daemon.command("status").returncode == 0
    assert Client(daemon.api).request_resources("job", [], 60) == []

    # A name that is not known to be this machine's, but leads to the same daemon.
    connect = socket.create_connection
    monkeypatch.setattr(socket, "create_connection", lambda address, *rest: connect(("127.0.0.1", address[1]), *rest))
    with pytest.raises(TrimtabError, match="Authorization"):
        Client(daemon.api.replace("127.0.0.1", "head.example")).cancel_request("job")


def test_stalled_clients_hold_up_neither_the_loop_nor_others_nor_a_stop(lab):
    daemon = make(lab, "stalled")
    daemon.start().wait_for("Started")
    with ExitStack() as stack:
        for _ in range(32):
            head = f"PUT {REQUEST} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{{"
            stack.enter_context(connect(daemon)).sendall(head.encode())
        daemon.wait_for_ticks(3)
        assert call(daemon.api, "PUT", REQUEST, GOOD) == (200, "")
        assert daemon.process.stop() == 0
