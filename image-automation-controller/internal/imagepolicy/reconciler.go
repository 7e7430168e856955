// Package imagepolicy reconciles ImagePolicies: it picks the newest tag of a
// scan and looks its digest up.
package imagepolicy

import (
	"context"
	"fmt"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	imagev1 "fairlead.dev/api/image/v1"
	"fairlead.dev/image-automation-controller/internal/imagerepository"
	"fairlead.dev/image-automation-controller/internal/tags"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/remote/registry"
)

// +kubebuilder:rbac:groups=image.fairlead.dev,resources=imagepolicies,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=image.fairlead.dev,resources=imagepolicies/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=list;watch

// Reasons in conditions and events.
const (
	downgradeRefusedReason = "DowngradeRefused"
	newImageReason         = "NewImage"
	noMatchReason          = "NoMatchingTag"
)

type reconciler struct {
	registries   *registry.Connector
	catalog      *tags.Catalog
	tenancy      cluster.Tenancy
	repositories *watch.Pool[repository]
	namespaces   *watch.Pool[map[string]string]
}

type pass = lifecycle.Pass[*imagev1.ImagePolicy, struct{}]

// Register has the process reconcile ImagePolicies.
func Register(process *controller.Process, registries *registry.Connector, catalog *tags.Catalog, tenancy cluster.Tenancy) error {
	return lifecycle.Register(process.Host, &reconciler{
		registries: registries, catalog: catalog, tenancy: tenancy,
		repositories: newRepositoryPool(process.Clients), namespaces: newNamespacePool(process.Clients),
	})
}

// Reconcile implements lifecycle.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, p *pass) (lifecycle.Result, error) {
	policy, status := p.Object, &p.Object.Status
	source, err := r.repositoryOf(ctx, p)
	if err != nil {
		return lifecycle.Result{}, err
	}
	order, err := tags.NewOrder(policy.Spec, source.spec.ExclusionList)
	if err != nil {
		return lifecycle.Result{}, errclass.Terminal(core.InvalidSpecReason, err)
	}
	listed, scanned := r.catalog.Get(p.Watches, source.uid, source.spec)
	if !scanned && status.LatestRef != nil && status.ObservedGeneration == policy.Generation {
		// After a restart the last choice stands until the first scan.
		return lifecycle.Result{Undecided: true}, nil
	} else if !scanned {
		return lifecycle.Result{}, errclass.Wait(meta.DependencyNotReadyReason, fmt.Errorf("%s has not been scanned yet", source))
	}

	latest, kept := choose(policy, source.spec.Image, order, listed)
	if latest.Tag == "" {
		return lifecycle.Result{}, errclass.Retry(noMatchReason, fmt.Errorf("no tag of %s %s", source.spec.Image, order.Wanted()))
	}
	if latest.Digest, err = r.digestOf(ctx, p, source, latest); err != nil {
		return lifecycle.Result{}, imagerepository.Classify(err, p.WakeAt)
	}
	result := lifecycle.Result{Message: "The newest image is " + latest.String()}
	status.ObservedExclusionList = source.spec.ExclusionList
	if status.LatestRef == nil || *status.LatestRef != latest {
		status.ObservedPreviousRef, status.LatestRef = status.LatestRef, &latest
		p.Event(newImageReason, result.Message)
	}
	if kept {
		result.Reason = downgradeRefusedReason
		result.Message += ", which the registry no longer lists; going back needs allowDowngrade or a policy that rules it out"
	}
	return result, nil
}

// choose keeps the last choice for as long as it fits the policy and nothing as new is listed.
func choose(policy *imagev1.ImagePolicy, image string, order *tags.Order, listed tags.Set) (latest imagev1.ImageRef, kept bool) {
	latest = imagev1.ImageRef{Name: image, Tag: order.Newest(listed)}
	last := policy.Status.LatestRef
	if last == nil || last.Name != image {
		return latest, false
	}
	kept = !policy.Spec.AllowDowngrade && order.Fits(last.Tag) && (latest.Tag == "" || order.IsDowngrade(last.Tag, latest.Tag))
	if kept || latest.Tag == last.Tag {
		return *last, kept
	}
	return latest, false
}

func (r *reconciler) digestOf(ctx context.Context, p *pass, source repository, image imagev1.ImageRef) (string, error) {
	switch reflection := p.Object.Spec.DigestReflectionPolicy; {
	case reflection == imagev1.ReflectNever:
		return "", nil
	case image.Digest != "" && (reflection != imagev1.ReflectAlways || source.suspended):
		return image.Digest, nil
	}
	remote, err := imagerepository.Open(ctx, r.registries, p.Watches, source.name.Namespace, source.spec)
	if err != nil {
		return "", err
	}
	return remote.Digest(ctx, image.Tag)
}
