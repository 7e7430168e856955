package main

import (
	"errors"
	"time"

	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/limits"
	"fairlead.dev/internal/remote/registry"
	"fairlead.dev/source-controller/internal/helmchart"
	"fairlead.dev/source-controller/internal/helmrepository"
	"fairlead.dev/source-controller/internal/store"
)

func registerHelm(process *controller.Process, opts options, artifacts *store.Store, registries *registry.Connector, sweepInterval time.Duration) error {
	connector := helmrepository.NewConnector(process.Refs, registries)
	return errors.Join(
		helmrepository.Register(process, helmrepository.Options{
			Store: artifacts, Connector: connector, MaxIndexBytes: limits.IndexBytes.Get(), SweepInterval: sweepInterval,
		}),
		helmchart.Register(process, helmchart.Options{
			Store: artifacts, Connector: connector, Limits: opts.limits,
			MaxIndexBytes: limits.IndexBytes.Get(), MaxChartBytes: limits.ChartBytes.Get(), SweepInterval: sweepInterval,
		}),
	)
}
