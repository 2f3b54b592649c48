#!/usr/bin/env python3
"""Time and memory of `check` on a stand-in server, as the cluster and the number of its faults grow tenfold."""

import json
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from cluster import BINARY, Cost, Json, crd, manifest, measure, node, status, widget

PAGE = 500


class Cluster(ThreadingHTTPServer):
    """Its objects are encoded beforehand, so that the time is the client's."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, objects: Iterable[Json]) -> None:
        super().__init__(("127.0.0.1", 0), Reader)
        self.lists: dict[tuple[str, str, str], list[str]] = defaultdict(list)
        for item in objects:
            kind = item["kind"].lower()
            plural = kind if kind.endswith("s") else f"{kind}s"
            for namespace in {"", item["metadata"]["namespace"]}:
                self.lists[item["apiVersion"], namespace, plural].append(json.dumps(item))

    def handle_error(self, request: object, client_address: object) -> None:
        """A client that has its verdict hangs up."""

    def page(self, path: str, start: int) -> str:
        resource, _, plural = path.removeprefix("/apis/").removeprefix("/api/").rpartition("/")
        api_version, _, namespace = resource.partition("/namespaces/")
        items = self.lists.get((api_version, namespace, plural), [])
        metadata = {"resourceVersion": "1", "continue": str(start + PAGE) if start + PAGE < len(items) else ""}
        return f'{{"metadata": {json.dumps(metadata)}, "items": [{",".join(items[start : start + PAGE])}]}}'


class Reader(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Cluster

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = parse_qs(url.query)
        self.send_response(404 if "openshift.io" in url.path else 200)
        if "watch" in query:
            self.end_headers()
            self.rfile.read()
            return
        if url.path in ["/readyz", "/livez"]:
            body = "[+]etcd ok"
        else:
            body = self.server.page(url.path, int(query.get("continue", ["0"])[0]))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def big(scale: int) -> Iterator[Json]:
    yield from map(node, range(500 * scale))
    yield from map(crd, range(300 * scale))
    yield from (widget(number, 300 * scale) for number in range(20_000 * scale))


def broken(count: int) -> Iterator[Json]:
    """As many webhooks whose Service has no pod, nodes that are not ready, and degraded resources."""
    yield from [node(0), crd(0)]
    for number in range(count):
        name = f"guard-{number}"
        webhook = {
            "name": f"{name}.example.test",
            "failurePolicy": "Fail",
            "clientConfig": {"service": {"namespace": "policy", "name": name}},
            "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}],
        }
        yield manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", name, webhooks=[webhook])
        yield manifest("v1", "Service", name, "policy", spec={"selector": {"app": name}})
        yield manifest("v1", "Node", f"lost-{number}", status=status("Ready", holds=False))
        yield widget(number, 1, is_ready=False)


def check(objects: Iterable[Json]) -> Cost:
    with Cluster(objects) as server, tempfile.TemporaryDirectory() as home:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        kubeconfig = {
            "current-context": "scale",
            "clusters": [{"name": "scale", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}],
            "contexts": [{"name": "scale", "context": {"cluster": "scale", "user": "scale"}}],
            "users": [{"name": "scale", "user": {}}],
        }
        path = Path(home, "config")
        path.write_text(json.dumps(kubeconfig))
        command = [BINARY, "check", "--kubeconfig", str(path), "--no-direct-probes"]
        cost = measure("env", "-i", f"HOME={home}", *command)
        server.shutdown()
        return cost


if __name__ == "__main__":
    for scale in [1, 10]:
        print(f"{500 * scale} nodes, {300 * scale} CRDs, {20_000 * scale} resources:", check(big(scale)))
    for count in [400, 4_000]:
        print(f"{count} each of broken webhooks, nodes and resources:", check(broken(count)))
