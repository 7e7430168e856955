resources: [releases.yaml, ../tenants/team.yaml]
