# What a tenant might write in the hope of more rights.
apiVersion: kustomize.fairlead.dev/v1
kind: Kustomization
metadata: {name: greedy, namespace: NAME-team}
spec: {interval: 1h, prune: true, path: greedy, sourceRef: {kind: GitRepository, name: fleet}, compatibility: None}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: greedy, namespace: NAME-team}
spec: {interval: 1h, chart: {spec: {chart: charts/greedy, sourceRef: {kind: GitRepository, name: fleet}}}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: ruler, namespace: NAME-team}
spec: {interval: 1h, prune: true, path: ruler, sourceRef: {kind: GitRepository, name: fleet}, serviceAccountName: deployer}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: borrower, namespace: NAME-team}
spec: {interval: 1h, prune: true, path: greedy, sourceRef: {kind: GitRepository, name: fleet, namespace: NAME-flux}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: borrower, namespace: NAME-team}
spec: {interval: 1h, chart: {spec: {chart: charts/greedy, sourceRef: {kind: GitRepository, name: fleet, namespace: NAME-flux}}}, serviceAccountName: deployer}
---
apiVersion: notification.toolkit.fluxcd.io/v1
kind: Receiver
metadata: {name: borrower, namespace: NAME-team}
spec: {type: generic, secretRef: {name: token}, resources: [{kind: GitRepository, name: fleet, namespace: NAME-flux}]}
---
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Alert
metadata: {name: borrower, namespace: NAME-team}
spec: {providerRef: {name: chat}, eventSources: [{kind: GitRepository, name: fleet, namespace: NAME-flux}]}
---
apiVersion: image.toolkit.fluxcd.io/v1
kind: ImagePolicy
metadata: {name: borrower, namespace: NAME-team}
spec: {imageRepositoryRef: {name: shop, namespace: NAME-flux}, policy: {alphabetical: {}}}
---
apiVersion: image.toolkit.fluxcd.io/v1
kind: ImageUpdateAutomation
metadata: {name: borrower, namespace: NAME-team}
spec: {interval: 1h, sourceRef: {kind: GitRepository, name: fleet, namespace: NAME-flux}, git: {commit: {author: {email: robot@example.com}}}}
---
apiVersion: source.extensions.fluxcd.io/v1beta1
kind: ArtifactGenerator
metadata: {name: borrower, namespace: NAME-team}
spec:
  sources: [{alias: fleet, kind: GitRepository, name: fleet, namespace: NAME-flux}]
  artifacts: [{name: copy, copy: [{from: "@fleet/flux/**", to: "@artifact/"}]}]
