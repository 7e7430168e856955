{apiVersion: v1, kind: ConfigMap, metadata: {name: early}, data: {value: first}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: dropped}}
