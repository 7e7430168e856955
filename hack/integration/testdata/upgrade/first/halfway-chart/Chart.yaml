apiVersion: v2
name: halfway
version: 1.0.0
