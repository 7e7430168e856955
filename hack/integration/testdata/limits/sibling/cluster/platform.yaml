apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: tenants, namespace: NAME-flux}
spec: {interval: 1h, prune: true, path: tenants, sourceRef: {kind: GitRepository, name: fleet}, serviceAccountName: kustomize-controller}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: flux, namespace: NAME-flux}
spec: {interval: 1h, prune: true, path: flux, sourceRef: {kind: GitRepository, name: fleet}, serviceAccountName: kustomize-controller, dependsOn: [{name: tenants}]}
