apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: flux2, namespace: NAME-flux}
spec: {interval: 1h, chart: {spec: {chart: charts/flux2, sourceRef: {kind: GitRepository, name: fleet}}}, values: {multitenancy: {enabled: true}}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: unsafe, namespace: NAME-flux}
spec: {interval: 1h, chart: {spec: {chart: charts/unsafe, sourceRef: {kind: GitRepository, name: fleet}}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: NAME-platform}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: default, namespace: NAME-flux}]
