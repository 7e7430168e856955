apiVersion: apps/v1
kind: Deployment
metadata: {name: steady}
spec:
  replicas: 1
  selector: {matchLabels: {app: steady}}
  template:
    metadata: {labels: {app: steady}}
    spec:
      containers: [{name: server, image: server}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: steady-hotfix}
spec:
  replicas: 1
  selector: {matchLabels: {app: steady-hotfix}}
  template:
    metadata: {labels: {app: steady-hotfix}}
    spec:
      containers: [{name: server, image: server}]
