apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: unsafe}
spec: {paramKind: {apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository}}
