"""Installs a small, real extension: a CRD, its controller, and a webhook that every new application pod must pass."""

import shlex
from pathlib import Path

from ..addresses import LAPTOP
from ..kubeadm import FIRST_MASTER
from ..objects import namespace, widget
from ..steps import LAST_YEAR, Step, create, retry

HERE = Path(__file__).parent
KUBECTL = "kubectl -n widgets-system"
VALID = "-days 365"


def _issue_certificate(validity: str) -> str:
    """A script for the first master, which keeps the webhook's CA."""
    return f"""
        cd /root
        key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
        [ -e widgets-ca.crt ] || openssl req -x509 $key -days 3650 -subj /CN=widgets-ca \
            -keyout widgets-ca.key -out widgets-ca.crt
        openssl req $key -subj /CN=widgets -addext subjectAltName=DNS:widgets-webhook.widgets-system.svc \
            -keyout widgets.key | openssl x509 -req -copy_extensions copy -CA widgets-ca.crt -CAkey widgets-ca.key \
            {validity} -out widgets.crt
        {KUBECTL} create secret tls widgets-webhook --cert widgets.crt --key widgets.key --dry-run=client -o yaml |
            kubectl apply -f -"""


def _serve_with(validity: str) -> str:
    return f"""{_issue_certificate(validity)}
        {KUBECTL} rollout restart deployment/widgets-webhook
        {KUBECTL} rollout status deployment/widgets-webhook"""


INSTALL = [
    create(namespace("widgets-system"), namespace("toys")),
    Step(LAPTOP, f"{KUBECTL} create configmap widgets --from-file={shlex.quote(str(HERE / 'programs.py'))}"),
    Step(FIRST_MASTER, _issue_certificate(VALID)),
    Step(
        LAPTOP,
        f"""
        authority=$(ssh {FIRST_MASTER} base64 -w0 widgets-ca.crt)
        sed "s|AUTHORITY|$authority|" {shlex.quote(str(HERE / "manifests.yaml"))} | kubectl apply -f -
        {KUBECTL} rollout status deployment/widgets-webhook""",
    ),
    Step(LAPTOP, retry(f"({create(widget('toys', 'ball'), widget('toys', 'kite')).do})")),
    Step(LAPTOP, "kubectl -n toys wait --for=condition=Ready --timeout=120s widgets --all"),
]

EXPIRE_WEBHOOK_CERTIFICATE = Step(FIRST_MASTER, _serve_with(LAST_YEAR), _serve_with(VALID))

STOP_CONTROLLER = Step(
    LAPTOP,
    f"""
    {KUBECTL} scale deployment/widgets-controller --replicas=0
    {KUBECTL} wait --for=delete pod -l app=widgets-controller""",
    f"""
    {KUBECTL} scale deployment/widgets-controller --replicas=1
    {KUBECTL} rollout status deployment/widgets-controller""",
)
