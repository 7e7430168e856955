---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fairlead-kustomize-controller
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
  - kustomize-controller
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
  - kustomize.fairlead.dev
  resources:
  - kustomizations
  verbs:
  - get
  - patch
- apiGroups:
  - kustomize.fairlead.dev
  resources:
  - kustomizations/status
  verbs:
  - patch
- apiGroups:
  - rbac.authorization.k8s.io
  resourceNames:
  - fairlead-kustomize-controller-removal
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
  - helmcharts
  - helmrepositories
  - ocirepositories
  verbs:
  - patch
