package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"fairlead.dev/internal/testing/localcluster"
)

const fairlead, fluxTuned, fluxDefault = "Fairlead", "Flux, tuned", "Flux, default"

// engine is a set of controllers, with the names that its objects go by.
type engine struct {
	name, bin string
	crds      []string
	// flags go to the controllers that apply.
	flags []string

	domain, helmVersion, reconcileAnnotation string
}

func findEngines(bin, flux string) ([]engine, error) {
	crds, err := localcluster.CRDFiles(filepath.Join("manifests", "crds"))
	engines := []engine{{name: fairlead, bin: bin, crds: crds, domain: "fairlead.dev", helmVersion: "v1", reconcileAnnotation: "fairlead.dev/reconcile"}}
	if flux == "" || err != nil {
		return engines, err
	}
	if crds, _ = filepath.Glob(filepath.Join(flux, "crds", "*.yaml")); len(crds) == 0 {
		return nil, fmt.Errorf("%s holds no crds/*.yaml", flux)
	}
	plain := engine{
		name: fluxDefault, bin: filepath.Join(flux, "bin"), crds: crds,
		domain: "toolkit.fluxcd.io", helmVersion: "v2", reconcileAnnotation: "reconcile.fluxcd.io/requestedAt",
	}
	tuned := plain
	tuned.name, tuned.flags = fluxTuned, []string{"--concurrent=20", "--requeue-dependency=5s"}
	return append(engines, tuned, plain), nil
}

func (e engine) resource(kind string) schema.GroupVersionResource {
	switch kind {
	case "GitRepository":
		return schema.GroupVersionResource{Group: "source." + e.domain, Version: "v1", Resource: "gitrepositories"}
	case "Kustomization":
		return schema.GroupVersionResource{Group: "kustomize." + e.domain, Version: "v1", Resource: "kustomizations"}
	case "HelmRelease":
		return schema.GroupVersionResource{Group: "helm." + e.domain, Version: e.helmVersion, Resource: "helmreleases"}
	case "Deployment":
		return schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}
	}
	return schema.GroupVersionResource{Version: "v1", Resource: strings.ToLower(kind) + "s"}
}
