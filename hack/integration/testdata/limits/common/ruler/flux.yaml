apiVersion: apps/v1
kind: Deployment
metadata: {name: source-watcher, namespace: NAME-team}
spec: {template: {spec: {containers: [{image: ghcr.io/fluxcd/source-watcher, args: [--watch-all-namespaces=false]}]}}}
