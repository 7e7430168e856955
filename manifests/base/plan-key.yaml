# The controllers make the key for plan ids, and the ConfigMap with the install's id, on first use.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fairlead-plan-key
rules:
- apiGroups: [""]
  resources: [secrets, configmaps]
  verbs: [create]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [fairlead-plan-key]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fairlead-plan-key
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: fairlead-plan-key
subjects:
- {kind: ServiceAccount, name: kustomize-controller}
- {kind: ServiceAccount, name: helm-controller}
