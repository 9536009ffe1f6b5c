"""A real Kubernetes API server with RBAC. It has no kubelet, scheduler or controller: objects are only stored."""

import http.client
import json
import os
import secrets
import ssl
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

import yaml

from harness import PATIENCE_S, Lab, free_port, wait_until

Object = dict[str, Any]

DATA = Path(folder, "kuberay") if (folder := os.environ.get("TRIMTAB_TEST_DATA")) else None

# Stands in for KubeRay's own where DATA is missing. It checks nothing and fills in no defaults.
LOOSE_CRD = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: rayclusters.ray.io}
spec:
  group: ray.io
  scope: Namespaced
  names: {kind: RayCluster, plural: rayclusters}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
"""
AUDIT_POLICY = """
apiVersion: audit.k8s.io/v1
kind: Policy
rules: [{level: Metadata, userGroups: ["system:serviceaccounts"], omitStages: [ResponseStarted, ResponseComplete]}]
"""


class Refused(Exception):
    def __init__(self, status: int, body: bytes) -> None:
        super().__init__(f"HTTP {status}: {body.decode()}")
        self.status = status


class Kube:
    def __init__(self, lab: Lab) -> None:
        self.folder = lab.folder
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.ca_file = self.folder / "kube.crt"
        self.admin_token = secrets.token_hex()
        self.connections = threading.local()
        self.start(lab)
        self.tls = ssl.create_default_context(cafile=self.ca_file)
        wait_until(lambda: self.answers("/readyz"), "the API server", every=0.25)
        crd = (DATA / "ray.io_rayclusters.yaml").read_text() if DATA else LOOSE_CRD
        self.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", crd, "application/yaml")
        wait_until(lambda: self.answers("/apis/ray.io/v1/rayclusters"), "RayClusters to be served")

    def start(self, lab: Lab) -> None:
        key = self.folder / "kube.key"
        certify = "openssl req -x509 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=kube".split()
        certify += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", str(key), "-out", str(self.ca_file)]
        subprocess.run(certify, check=True, capture_output=True)
        (self.folder / "users.csv").write_text(f"{self.admin_token},admin,1,system:masters\n")
        (self.folder / "audit.yaml").write_text(AUDIT_POLICY)

        self.store = store = f"http://127.0.0.1:{free_port()}"
        etcd = {
            "data-dir": Path(os.environ["TMPDIR"], self.folder.name),  # in memory
            "listen-client-urls": store,
            "advertise-client-urls": store,
            "listen-peer-urls": f"http://127.0.0.1:{free_port()}",
        }
        server = {
            "etcd-servers": store,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",  # any other refuses a loopback address
            "secure-port": self.port,
            "tls-cert-file": self.ca_file,
            "tls-private-key-file": key,
            "authorization-mode": "RBAC",
            "token-auth-file": self.folder / "users.csv",
            "service-account-issuer": self.url,
            "service-account-key-file": self.ca_file,
            "service-account-signing-key-file": key,
            "service-cluster-ip-range": "10.96.0.0/24",
            "disable-admission-plugins": "ServiceAccount",
            "watch-cache-sizes": "pods#0",  # so that `compact` ends their history
            "audit-policy-file": self.folder / "audit.yaml",
            "audit-log-path": self.folder / "audit.jsonl",
        }
        self.processes = [
            lab.start(program, [program, *(f"--{name}={value}" for name, value in flags.items())])
            for program, flags in [("etcd", etcd), ("kube-apiserver", server)]
        ]

    def connect(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=PATIENCE_S, context=self.tls)

    def call(self, method: str, path: str, body: Any = None, kind: str = "application/json", token: str = "") -> Any:
        """As the administrator, unless given a token. Raises Refused."""
        connection = getattr(self.connections, "open", None)
        if connection is None or time.monotonic() - self.connections.used > 10:  # the server closes idle ones
            connection = self.connect()
        self.connections.open = None
        text = body if body is None or isinstance(body, str) else json.dumps(body)
        headers = {"Authorization": f"Bearer {token or self.admin_token}", "Content-Type": kind}
        connection.request(method, path, text and text.encode(), headers)
        reply = connection.getresponse()
        content = reply.read()
        self.connections.open, self.connections.used = connection, time.monotonic()
        if reply.status >= 300:
            raise Refused(reply.status, content)
        return json.loads(content) if content.startswith(b"{") else content

    def answers(self, path: str, token: str = "") -> bool:
        for process in self.processes:
            assert process.popen.poll() is None, process.output()
        with suppress(OSError, Refused):
            return bool(self.call("GET", path, token=token))
        return False

    def compact(self) -> None:
        """Makes etcd forget every earlier version."""
        version = self.call("GET", "/api/v1/pods?limit=1")["metadata"]["resourceVersion"]
        subprocess.run(["etcdctl", f"--endpoints={self.store}", "compact", version], check=True, capture_output=True)

    def kubectl(self, *arguments: str, objects: Any = None) -> str:
        access = [f"--server={self.url}", f"--certificate-authority={self.ca_file}", f"--token={self.admin_token}"]
        text = yaml.safe_dump(objects)
        ended = subprocess.run(["kubectl", *access, *arguments], input=text, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr
        return ended.stdout

    def calls_in(self, namespace: str) -> list[tuple[str, str]]:
        """The verb and resource of each call that the namespace's service accounts have made."""
        lines = (self.folder / "audit.jsonl").read_text().split("\n")[:-1]
        events = [json.loads(line) for line in lines if f"system:serviceaccount:{namespace}:" in line]
        return [(event["verb"], event["objectRef"]["resource"]) for event in events]


@dataclass
class Passing:
    method: str
    path: str
    lose_reply: bool = False


class Relay(ThreadingHTTPServer):
    """Plain HTTP in front of the API server. `meddle` sees each call first, and may delay or change it."""

    def __init__(self, kube: Kube, meddle: Callable[[Passing], None]) -> None:
        super().__init__(("127.0.0.1", 0), RelayHandler)
        self.kube = kube
        self.meddle = meddle
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class RelayHandler(BaseHTTPRequestHandler):
    server: Relay

    def relay(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call = Passing(self.command, self.path)
        self.server.meddle(call)
        headers = {name: self.headers[name] for name in ["Authorization", "Content-Type"] if name in self.headers}
        connection = self.server.kube.connect()
        with suppress(OSError, http.client.HTTPException):
            connection.request(call.method, call.path, body, headers)
            reply = connection.getresponse()
            if not call.lose_reply:
                self.send_response(reply.status)
                self.end_headers()
                while piece := reply.read1(1000):
                    self.wfile.write(piece)
        connection.close()

    do_GET = do_PATCH = relay

    def log_message(self, *_: Any) -> None:
        pass
