apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.widgets.lab.example}
spec:
  group: widgets.lab.example
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {size: {type: integer}}}
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: widgets-system, name: widgets-controller}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: widgets-controller}
rules:
- {apiGroups: [widgets.lab.example], resources: [widgets, widgets/status], verbs: [list, patch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [widgets-controller], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: widgets-controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: widgets-controller}
subjects: [{kind: ServiceAccount, namespace: widgets-system, name: widgets-controller}]
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {namespace: widgets-system, name: widgets-controller}
spec: {leaseDurationSeconds: 15}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: widgets-system, name: widgets-controller}
spec:
  selector: {matchLabels: {app: widgets-controller}}
  template:
    metadata: {labels: {app: widgets-controller}}
    spec:
      serviceAccountName: widgets-controller
      tolerations: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]
      containers:
      - name: controller
        image: images.lab.example/python:3
        command: [python3, /app/programs.py, controller]
        volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, configMap: {name: widgets}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: widgets-system, name: widgets-webhook}
spec:
  replicas: 2
  selector: {matchLabels: {app: widgets-webhook}}
  template:
    metadata: {labels: {app: widgets-webhook}}
    spec:
      tolerations: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]
      containers:
      - name: webhook
        image: images.lab.example/python:3
        command: [python3, /app/programs.py, webhook]
        readinessProbe: {tcpSocket: {port: 8443}, periodSeconds: 3}
        volumeMounts: [{name: app, mountPath: /app}, {name: tls, mountPath: /tls}]
      volumes:
      - {name: app, configMap: {name: widgets}}
      - {name: tls, secret: {secretName: widgets-webhook}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {namespace: widgets-system, name: widgets-webhook}
spec:
  minAvailable: 1
  selector: {matchLabels: {app: widgets-webhook}}
---
apiVersion: v1
kind: Service
metadata: {namespace: widgets-system, name: widgets-webhook}
spec:
  selector: {app: widgets-webhook}
  ports: [{port: 443, targetPort: 8443}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: widgets}
webhooks:
- name: validate.widgets.lab.example
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig:
    caBundle: AUTHORITY
    service: {namespace: widgets-system, name: widgets-webhook}
  namespaceSelector:
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, widgets-system]}
  rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  - {apiGroups: [widgets.lab.example], apiVersions: [v1], resources: [widgets], operations: [CREATE, UPDATE]}
