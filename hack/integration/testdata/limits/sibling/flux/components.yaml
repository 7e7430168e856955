apiVersion: apps/v1
kind: Deployment
metadata: {name: kustomize-controller, namespace: NAME-flux}
spec: {template: {spec: {containers: [{image: ghcr.io/fluxcd/kustomize-controller, args: [--no-cross-namespace-refs=true, --default-service-account=default]}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: helm-controller, namespace: NAME-flux}
spec: {template: {spec: {containers: [{image: ghcr.io/fluxcd/helm-controller, args: [--no-cross-namespace-refs=true, --default-service-account=default]}]}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: cluster-reconciler-NAME, labels: {app.kubernetes.io/part-of: flux}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: kustomize-controller, namespace: NAME-flux}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: notification-controller, namespace: NAME-flux}
spec: {template: {spec: {containers: [{image: ghcr.io/fluxcd/notification-controller, args: [--no-cross-namespace-refs]}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: image-reflector-controller, namespace: NAME-flux}
spec: {template: {spec: {containers: [{image: ghcr.io/fluxcd/image-reflector-controller, args: [--no-cross-namespace-refs]}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: image-automation-controller, namespace: NAME-flux}
spec: {template: {spec: {containers: [{image: ghcr.io/fluxcd/image-automation-controller, args: [--no-cross-namespace-refs]}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: source-watcher, namespace: NAME-flux}
spec: {template: {spec: {containers: [{image: ghcr.io/fluxcd/source-watcher, args: [--no-cross-namespace-refs]}]}}}
