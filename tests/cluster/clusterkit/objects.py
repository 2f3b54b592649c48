"""The Kubernetes objects that faults and ordinary work create."""

from .addresses import REGISTRY
from .shell import Json


def namespace(name: str) -> Json:
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}


def deployment(
    namespace: str, name: str, script: str = "exec sleep 1000000", image: str = "busybox:1", **container: object
) -> Json:
    labels = {"app": name}
    containers = [{"name": name, "image": f"{REGISTRY}/{image}", "command": ["sh", "-c", script], **container}]
    template = {"metadata": {"labels": labels}, "spec": {"terminationGracePeriodSeconds": 1, "containers": containers}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"namespace": namespace, "name": name},
        "spec": {"selector": {"matchLabels": labels}, "template": template},
    }


def service(namespace: str, name: str) -> Json:
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"namespace": namespace, "name": name},
        "spec": {"selector": {"app": name}, "ports": [{"port": 443, "targetPort": 8443}]},
    }


def pod_webhook(namespace: str, name: str) -> Json:
    """Fails closed, and spares no namespace."""
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE", "UPDATE"]}
    webhook = {
        "name": f"{name}.lab.example",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Fail",
        "clientConfig": {"service": {"namespace": namespace, "name": name}},
        "rules": [rule],
    }
    return {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": name},
        "webhooks": [webhook],
    }


def api_service(namespace: str, name: str, group: str, version: str) -> Json:
    spec = {
        "group": group,
        "version": version,
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
        "insecureSkipTLSVerify": True,
        "service": {"namespace": namespace, "name": name},
    }
    metadata = {"name": f"{version}.{group}"}
    return {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": metadata, "spec": spec}


def widget(namespace: str, name: str) -> Json:
    metadata = {"namespace": namespace, "name": name}
    return {"apiVersion": "widgets.lab.example/v1", "kind": "Widget", "metadata": metadata, "spec": {"size": 1}}
