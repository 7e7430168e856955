# The ConfigMap is written, and then the server refuses the Deployment.
apiVersion: v1
kind: ConfigMap
metadata: {name: undone}
data: {value: bad}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: undone}
spec:
  replicas: 1
  selector: {matchLabels: {app: undone}}
  template:
    metadata: {labels: {app: undone}}
    spec:
      containers: [{name: server, image: ""}]
