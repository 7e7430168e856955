apiVersion: v2
name: flux2
version: 1.0.0
