apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fairlead-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [source.fairlead.dev, kustomize.fairlead.dev, helm.fairlead.dev, delivery.fairlead.dev, image.fairlead.dev, notification.fairlead.dev]
  resources: ["*"]
  verbs: [get, list, watch]
---
# Whoever can write a Kustomization, or the source of one, acts with kustomize-controller's rights. So this role
# is part of the built-in edit and admin roles only in overlays/locked-down.
# Kinds are named one by one because "*" would include status, which the controllers trust.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fairlead-edit
rules:
- apiGroups: [source.fairlead.dev]
  resources: [gitrepositories, ocirepositories, buckets, helmrepositories, helmcharts, artifactgenerators, externalartifacts]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
- apiGroups: [kustomize.fairlead.dev]
  resources: [kustomizations]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
- apiGroups: [helm.fairlead.dev]
  resources: [helmreleases]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
- apiGroups: [delivery.fairlead.dev]
  resources: [planpages]
  verbs: [get, list, watch]
- apiGroups: [notification.fairlead.dev]
  resources: [receivers, providers, alerts]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
- apiGroups: [image.fairlead.dev]
  resources: [imagerepositories, imagepolicies, imageupdateautomations]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
