apiVersion: v1
kind: Namespace
metadata: {name: NAME-team}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: needs-account}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [kustomize.toolkit.fluxcd.io, helm.toolkit.fluxcd.io], apiVersions: [v2], operations: [CREATE], resources: ["*"]}
  matchConditions:
  - {name: not-flux, expression: "request.userInfo.username != 'system:serviceaccount:flux-system:kustomize-controller'"}
  - {name: not-beside-flux, expression: "!('system:serviceaccounts:flux-system' in request.userInfo.groups)"}
  - {name: helm, expression: "request.kind.group == 'helm.toolkit.fluxcd.io' && object.apiVersion == 'helm.toolkit.fluxcd.io/v2'"}
  validations:
  - {expression: "object.spec.?serviceAccountName.orValue('') != ''", message: name an account}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: needs-account}
spec:
  policyName: needs-account
  validationActions: [Deny]
  matchResources:
    resourceRules:
    - {apiGroups: [helm.toolkit.fluxcd.io], apiVersions: [v2], operations: ["*"], resources: [helmreleases]}
