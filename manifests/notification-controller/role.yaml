---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fairlead-notification-controller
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
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - list
  - watch
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - watch
- apiGroups:
  - helm.fairlead.dev
  resources:
  - helmreleases
  verbs:
  - list
  - watch
- apiGroups:
  - image.fairlead.dev
  resources:
  - imagepolicies
  - imageupdateautomations
  verbs:
  - list
  - watch
- apiGroups:
  - image.fairlead.dev
  resources:
  - imagerepositories
  verbs:
  - list
  - patch
  - watch
- apiGroups:
  - kustomize.fairlead.dev
  resources:
  - kustomizations
  verbs:
  - list
  - watch
- apiGroups:
  - notification.fairlead.dev
  resources:
  - alerts
  - providers
  - receivers
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - notification.fairlead.dev
  resources:
  - alerts/status
  - providers/status
  - receivers/status
  verbs:
  - patch
- apiGroups:
  - source.fairlead.dev
  resources:
  - artifactgenerators
  - buckets
  - externalartifacts
  - gitrepositories
  - helmcharts
  - helmrepositories
  - ocirepositories
  verbs:
  - list
  - patch
  - watch
