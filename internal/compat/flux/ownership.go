package flux

import (
	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster/tracker"
)

// The field managers of Flux's controllers.
const (
	KustomizeFieldManager = "kustomize-controller"
	HelmFieldManager      = "helm-controller"
)

// The labels by which Flux marks what it has applied.
var (
	KustomizeLabels = tracker.OwnerLabels{Name: KustomizeGroup + "/name", Namespace: KustomizeGroup + "/namespace"}
	HelmLabels      = tracker.OwnerLabels{Name: HelmGroup + "/name", Namespace: HelmGroup + "/namespace"}
)

const (
	// AdoptionAnnotation marks the objects that "fairlead flux adopt" has made, and says how far each has got.
	AdoptionAnnotation = core.Domain + "/adoption"
	// AdoptionTrial marks one that exists only to show what it would do.
	AdoptionTrial = "trial"
)
