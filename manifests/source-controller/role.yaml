---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fairlead-source-controller
rules:
- apiGroups:
  - ""
  resourceNames:
  - fairlead-flux-limits
  resources:
  - configmaps
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - secrets
  - serviceaccounts
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resourceNames:
  - source-controller
  resources:
  - serviceaccounts
  verbs:
  - get
  - patch
- apiGroups:
  - helm.fairlead.dev
  resources:
  - helmreleases
  verbs:
  - list
- apiGroups:
  - kustomize.fairlead.dev
  resources:
  - kustomizations
  verbs:
  - list
- apiGroups:
  - rbac.authorization.k8s.io
  resourceNames:
  - fairlead-source-controller-removal
  resources:
  - clusterrolebindings
  - clusterroles
  verbs:
  - create
  - patch
- apiGroups:
  - source.fairlead.dev
  resources:
  - artifactgenerators
  - buckets
  - gitrepositories
  - helmcharts
  - helmrepositories
  - ocirepositories
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - source.fairlead.dev
  resources:
  - artifactgenerators/status
  - buckets/status
  - externalartifacts/status
  - gitrepositories/status
  - helmcharts/status
  - helmrepositories/status
  - ocirepositories/status
  verbs:
  - patch
- apiGroups:
  - source.fairlead.dev
  resources:
  - externalartifacts
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
