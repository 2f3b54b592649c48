"""The extension's two programs, which run in pods: `programs.py webhook` and `programs.py controller`."""

import json
import os
import signal
import ssl
import sys
import time
import urllib.error
import urllib.request
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
WIDGETS = "/apis/widgets.lab.example/v1"
LEASE = "/apis/coordination.k8s.io/v1/namespaces/widgets-system/leases/widgets-controller"
FINALIZER = "widgets.lab.example/cleanup"


class Webhook(BaseHTTPRequestHandler):
    """Refuses a Widget of no size, and a pod with an image of the tag `latest`."""

    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        spec = request["object"]["spec"]
        images = [container["image"] for container in spec.get("containers", [])]
        is_allowed = spec.get("size", 1) > 0 and not any(image.endswith(":latest") for image in images)
        body = json.dumps({**review, "response": {"uid": request["uid"], "allowed": is_allowed}}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def serve_webhook() -> None:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("/tls/tls.crt", "/tls/tls.key")
    server = ThreadingHTTPServer(("", 8443), Webhook)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.serve_forever()


def call(path: str, patch: object = None) -> Any:
    request = urllib.request.Request(
        f"https://{os.environ['KUBERNETES_SERVICE_HOST']}{path}",
        method="PATCH" if patch else "GET",
        data=json.dumps(patch).encode() if patch else None,
        headers={
            "Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}",
            "Content-Type": "application/merge-patch+json",
        },
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.load_verify_locations(ACCOUNT / "ca.crt")
    with urllib.request.urlopen(request, context=tls, timeout=5) as response:
        return json.load(response)


def reconcile(widget: dict[str, Any], now: datetime) -> None:
    metadata = widget["metadata"]
    path = f"{WIDGETS}/namespaces/{metadata['namespace']}/widgets/{metadata['name']}"
    finalizers = [] if "deletionTimestamp" in metadata else [FINALIZER]
    if metadata.get("finalizers", []) != finalizers:
        call(path, {"metadata": {"finalizers": finalizers}})
    if finalizers and widget.get("status", {}).get("observedGeneration") != metadata["generation"]:
        ready = {"type": "Ready", "status": "True", "reason": "Built", "lastTransitionTime": f"{now:%FT%TZ}"}
        call(f"{path}/status", {"status": {"observedGeneration": metadata["generation"], "conditions": [ready]}})


def run_controller() -> None:
    while True:
        now = datetime.now(UTC)
        try:
            call(LEASE, {"spec": {"holderIdentity": os.uname().nodename, "renewTime": f"{now:%FT%T.%fZ}"}})
            for widget in call(f"{WIDGETS}/widgets")["items"]:
                reconcile(widget, now)
        except OSError as error:
            # As client-go does, it gives the API's own words.
            said = json.load(error)["message"] if isinstance(error, urllib.error.HTTPError) else str(error)
            print(json.dumps({"level": "error", "msg": "Reconciler error", "error": said}), flush=True)
        time.sleep(3)


if __name__ == "__main__":
    # A container's first process ignores the signals that it has no handler for.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    {"webhook": serve_webhook, "controller": run_controller}[sys.argv[1]]()
