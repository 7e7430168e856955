apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: tenants, namespace: NAME-flux}
spec: {interval: 1h, prune: true, path: tenants, sourceRef: {kind: GitRepository, name: fleet}, serviceAccountName: kustomize-controller}
---
apiVersion: v1
kind: Namespace
metadata: {name: NAME-ops}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: fleet, namespace: NAME-ops}
spec: {interval: 1h, url: "GIT_URL", ref: {branch: main}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: engine, namespace: NAME-ops}
spec: {interval: 1h, prune: true, path: flux, sourceRef: {kind: GitRepository, name: fleet}, serviceAccountName: installer, suspend: true}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: installer, namespace: NAME-ops}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: kustomize-controller, namespace: NAME-flux}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: NAME-platform}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
- {kind: ServiceAccount, name: installer, namespace: NAME-ops}
- {kind: ServiceAccount, name: kustomize-controller, namespace: NAME-flux}
