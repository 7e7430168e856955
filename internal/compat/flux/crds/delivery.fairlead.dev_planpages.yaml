---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: planpages.delivery.fairlead.dev
spec:
  group: delivery.fairlead.dev
  names:
    kind: PlanPage
    listKind: PlanPageList
    plural: planpages
    singular: planpage
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.ownerReferences[0].kind
      name: Kind
      type: string
    - jsonPath: .metadata.ownerReferences[0].name
      name: Owner
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          data:
            format: byte
            type: string
          kind:
            type: string
          metadata:
            type: object
        required:
        - data
        type: object
    served: true
    storage: true
    subresources: {}
