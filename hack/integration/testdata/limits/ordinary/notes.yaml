# Flux's CRDs speak of the --default-service-account flag, and link to fluxcd/flux2/pull.
