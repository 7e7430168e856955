# A tenant in Flux's own namespace, whose folder has a Deployment with flags.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: ruler, namespace: NAME-flux}
spec: {interval: 1h, prune: true, path: ruler, sourceRef: {kind: GitRepository, name: fleet}, serviceAccountName: tenant}
