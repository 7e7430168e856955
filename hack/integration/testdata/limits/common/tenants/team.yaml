apiVersion: v1
kind: Namespace
metadata: {name: NAME-team}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: deployer, namespace: NAME-team}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: deployer, namespace: NAME-team}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: deployer, namespace: NAME-team}]
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: fleet, namespace: NAME-team}
spec: {interval: 1h, url: "GIT_URL", ref: {branch: main}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: team, namespace: NAME-team}
spec: {interval: 1h, prune: true, path: team, sourceRef: {kind: GitRepository, name: fleet}, serviceAccountName: deployer}
