resources: [role.yaml, ../role.yaml]
