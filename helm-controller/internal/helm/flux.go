package helm

import (
	"time"

	"k8s.io/client-go/dynamic"

	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/controller/watch"
)

// FluxReleases reads the HelmReleases of Flux's in one cluster, by watch or by request.
type FluxReleases struct {
	Pool   *watch.Pool[helmrevision.FluxRelease]
	Client dynamic.Interface
}

// NewFluxReleases sends no request.
func NewFluxReleases(clients watch.Clients) *FluxReleases {
	changed := func(before, after helmrevision.FluxRelease) (bool, time.Duration) { return before != after, 0 }
	return &FluxReleases{Pool: watch.NewPool(clients, helmrevision.ReadFluxRelease, changed), Client: clients.Dynamic}
}
