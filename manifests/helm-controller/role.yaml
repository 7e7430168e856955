---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fairlead-helm-controller
rules:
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
  - serviceaccounts
  verbs:
  - get
  - impersonate
- apiGroups:
  - ""
  resourceNames:
  - helm-controller
  resources:
  - serviceaccounts
  verbs:
  - get
  - patch
- apiGroups:
  - '*'
  resources:
  - '*'
  verbs:
  - list
  - watch
- apiGroups:
  - delivery.fairlead.dev
  resources:
  - planpages
  verbs:
  - create
  - deletecollection
- apiGroups:
  - helm.fairlead.dev
  resources:
  - helmreleases
  verbs:
  - get
  - patch
- apiGroups:
  - helm.fairlead.dev
  resources:
  - helmreleases/status
  verbs:
  - patch
- apiGroups:
  - rbac.authorization.k8s.io
  resourceNames:
  - fairlead-helm-controller-removal
  resources:
  - clusterrolebindings
  - clusterroles
  verbs:
  - create
  - patch
- apiGroups:
  - source.fairlead.dev
  resources:
  - buckets
  - gitrepositories
  - helmrepositories
  - ocirepositories
  verbs:
  - patch
- apiGroups:
  - source.fairlead.dev
  resources:
  - helmcharts
  verbs:
  - create
  - delete
  - get
  - patch
