# The released controllers read these, so they use no newer field.
apiVersion: kustomize.fairlead.dev/v1
kind: Kustomization
metadata: {name: steady}
spec:
  interval: 1h
  prune: true
  sourceRef: {kind: GitRepository, name: shop}
  path: steady
  targetNamespace: << .Namespace >>
---
apiVersion: kustomize.fairlead.dev/v1
kind: Kustomization
metadata: {name: far}
spec:
  interval: 1h
  prune: true
  sourceRef: {kind: GitRepository, name: shop}
  path: steady
  targetNamespace: << .Namespace >>
  kubeConfig: {secretRef: {name: far}}
---
apiVersion: kustomize.fairlead.dev/v1
kind: Kustomization
metadata: {name: guarded}
spec:
  interval: 1h
  prune: true
  sourceRef: {kind: GitRepository, name: shop}
  path: guarded
  targetNamespace: << .Namespace >>
---
apiVersion: kustomize.fairlead.dev/v1
kind: Kustomization
metadata: {name: undone}
spec:
  interval: 1h
  prune: true
  sourceRef: {kind: GitRepository, name: shop}
  path: undone
  targetNamespace: << .Namespace >>
  sync: {rollback: OnFailure}
---
apiVersion: helm.fairlead.dev/v1
kind: HelmRelease
metadata: {name: chart}
spec:
  interval: 1h
  chart: {spec: {chart: workload, sourceRef: {kind: GitRepository, name: shop}}}
  driftDetection: {mode: enabled}
---
apiVersion: helm.fairlead.dev/v1
kind: HelmRelease
metadata: {name: far-chart}
spec:
  interval: 1h
  chart: {spec: {chart: workload, sourceRef: {kind: GitRepository, name: shop}}}
  driftDetection: {mode: enabled}
  kubeConfig: {secretRef: {name: far}}
  releaseName: chart
---
apiVersion: helm.fairlead.dev/v1
kind: HelmRelease
metadata: {name: undone-chart}
spec:
  interval: 1h
  chart: {spec: {chart: frozen, sourceRef: {kind: GitRepository, name: shop}}}
  driftDetection: {mode: enabled}
  upgrade: {remediation: {remediateLastFailure: true}}
