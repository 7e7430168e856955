apiVersion: v1
kind: ConfigMap
metadata: {name: steady-old}
