apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: sourceless, namespace: NAME-flux}
spec: {interval: 1h, prune: true, path: shop, sourceRef: {kind: GitRepository, name: missing}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: broken, namespace: NAME-flux}
spec: {interval: 1h, prune: true, path: misspelt, sourceRef: {kind: GitRepository, name: fleet}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: NAME-flux}
spec: {interval: 1h, prune: true, path: apps, sourceRef: {kind: GitRepository, name: fleet}}
