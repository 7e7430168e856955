{apiVersion: v1, kind: ConfigMap, metadata: {name: early}, data: {value: second}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: late, annotations: {fairlead.dev/wave: "1"}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: ended, annotations: {fairlead.dev/hook: PreSync}}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: hook}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: running, annotations: {fairlead.dev/hook: Sync}}
spec:
  suspend: true
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: hook}]}}
