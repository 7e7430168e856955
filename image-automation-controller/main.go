// The image-automation-controller scans registries, picks the newest images, and writes them to git.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	imagev1 "fairlead.dev/api/image/v1"
	"fairlead.dev/image-automation-controller/internal/automation"
	"fairlead.dev/image-automation-controller/internal/imagepolicy"
	"fairlead.dev/image-automation-controller/internal/imagerepository"
	"fairlead.dev/image-automation-controller/internal/tags"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/limits"
	"fairlead.dev/internal/remote/git"
	"fairlead.dev/internal/remote/registry"
	"fairlead.dev/internal/remote/registry/cloud"
)

// +kubebuilder:rbac:groups="",resources=events,verbs=create;patch

// The apps tell whether Flux's limits on tenants have been lost.
//
// +kubebuilder:rbac:groups=kustomize.fairlead.dev,resources=kustomizations,verbs=list
// +kubebuilder:rbac:groups=helm.fairlead.dev,resources=helmreleases,verbs=list

// program holds the flags that only this controller has.
type program struct {
	storagePath        string
	allowCloudIdentity bool
	tenancy            cluster.Tenancy

	// temporary is the folder that stands in for a missing storagePath.
	temporary string
}

func main() {
	var p program
	controller.Main(controller.Program{
		Name: "image-automation-controller", AddToScheme: imagev1.AddToScheme, BindFlags: p.bind, Setup: p.setUp,
		Limits: []limits.Limit{limits.FetchBytes, limits.GitObjectBytes, limits.GitObjects, limits.GitUnpackedBytes, limits.MarkedFileBytes},
	})
	_ = os.RemoveAll(p.temporary)
}

func (p *program) bind(flags *pflag.FlagSet) {
	flags.StringVar(&p.storagePath, "storage-path", "", "The folder for clones. Defaults to a temporary one.")
	flags.BoolVar(&p.allowCloudIdentity, "allow-cloud-identity", false, "Let an ImageRepository's provider use the controller's own AWS, Azure or Google identity. Every tenant can then use it.")
	flags.BoolVar(&p.tenancy.NoCrossNamespaceRefs, "no-cross-namespace-refs", false, "Refuse references to GitRepositories and ImageRepositories in other namespaces.")
}

func (p *program) setUp(_ context.Context, process *controller.Process) (err error) {
	if p.storagePath == "" {
		if p.temporary, err = os.MkdirTemp("", "fairlead-image-automation-"); err != nil {
			return fmt.Errorf("--storage-path: %w", err)
		}
		p.storagePath = p.temporary
	}
	clones, err := git.NewClones(filepath.Join(p.storagePath, ".image-clones"), limits.FetchBytes.Get())
	if err != nil {
		return fmt.Errorf("--storage-path: %w", err)
	}
	var identity registry.CloudIdentity
	if p.allowCloudIdentity {
		identity = cloud.NewIdentity()
	}
	registries, catalog := registry.NewConnector(process.Clients, process.Refs, identity), &tags.Catalog{}
	tenancy := p.tenancy.NoticingLoss(process.Clients.Dynamic, nil, nil)
	return errors.Join(
		imagerepository.Register(process, registries, catalog),
		imagepolicy.Register(process, registries, catalog, tenancy.WithFluxLimits(process.Refs, process.Namespace, cluster.FluxImageReflector)),
		automation.Register(process, clones, tenancy.WithFluxLimits(process.Refs, process.Namespace, cluster.FluxImageAutomation)),
	)
}
