apiVersion: v2
name: unsafe
version: 1.0.0
