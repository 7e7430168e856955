---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fairlead-image-automation-controller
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
  - secrets
  - serviceaccounts
  verbs:
  - list
  - watch
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - list
  - watch
- apiGroups:
  - helm.fairlead.dev
  resources:
  - helmreleases
  verbs:
  - list
- apiGroups:
  - image.fairlead.dev
  resources:
  - imagepolicies
  - imagerepositories
  - imageupdateautomations
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - image.fairlead.dev
  resources:
  - imagepolicies/status
  - imagerepositories/status
  - imageupdateautomations/status
  verbs:
  - patch
- apiGroups:
  - kustomize.fairlead.dev
  resources:
  - kustomizations
  verbs:
  - list
- apiGroups:
  - source.fairlead.dev
  resources:
  - gitrepositories
  verbs:
  - list
  - watch
