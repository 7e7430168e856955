// Package imagerepository reconciles ImageRepositories: it lists an image's
// tags and puts them into the catalog.
package imagerepository

import (
	"context"
	"errors"
	"regexp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	imagev1 "fairlead.dev/api/image/v1"
	"fairlead.dev/image-automation-controller/internal/tags"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/remote/registry"
	"fairlead.dev/internal/text/phrase"
)

// +kubebuilder:rbac:groups=image.fairlead.dev,resources=imagerepositories,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=image.fairlead.dev,resources=imagerepositories/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=secrets;serviceaccounts,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=configmaps,resourceNames=fairlead-flux-limits,verbs=list;watch

// Reasons in conditions and events.
const (
	authenticationFailedReason = "AuthenticationFailed"
	rateLimitedReason          = "RateLimited"
	readFailedReason           = "ReadOperationFailed"
)

const shownTags = 10

// The name goes into git as it is, so what the registry client forgives is refused here.
var strayInName = regexp.MustCompile(`://|/$|\s`)

type reconciler struct {
	registries *registry.Connector
	catalog    *tags.Catalog
}

type state struct{ forget func() }

// Close frees the tags of an object that is gone.
func (s *state) Close() {
	if s.forget != nil {
		s.forget()
	}
}

type pass = lifecycle.Pass[*imagev1.ImageRepository, state]

// Register has the process reconcile ImageRepositories.
func Register(process *controller.Process, registries *registry.Connector, catalog *tags.Catalog) error {
	return lifecycle.Register(process.Host, &reconciler{registries: registries, catalog: catalog})
}

// Reconcile implements lifecycle.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, p *pass) (lifecycle.Result, error) {
	spec, status, uid := p.Object.Spec, &p.Object.Status, p.Object.UID
	p.State.forget = func() { r.catalog.Remove(uid) }
	exclusions, err := tags.ParseExclusions(spec.ExclusionList)
	if err != nil {
		return lifecycle.Result{}, errclass.Terminal(core.InvalidSpecReason, err)
	}
	repository, err := Open(ctx, r.registries, p.Watches, p.Object.Namespace, spec)
	if err != nil {
		return lifecycle.Result{}, Classify(err, p.WakeAt)
	}
	var list []string
	err = repository.Tags(ctx, func(tag string) {
		if !exclusions.Match(tag) {
			list = append(list, tag)
		}
	})
	if err != nil {
		return lifecycle.Result{}, Classify(err, p.WakeAt)
	}
	found := tags.NewSet(list)
	// A request often announces a push, which may have moved a tag that was there before.
	r.catalog.Put(p.Object, found, p.Requested)

	status.CanonicalImageName, status.ObservedExclusionList = repository.String(), spec.ExclusionList
	if revision := found.Checksum(); status.LastScanResult == nil || status.LastScanResult.Revision != revision {
		status.LastScanResult = &imagev1.ScanResult{TagCount: found.Len(), LatestTags: found.Last(shownTags), Revision: revision, ScanTime: metav1.NewTime(p.Now())}
	}
	return lifecycle.Result{Message: "Found " + phrase.Count(found.Len(), "tag")}, nil
}

// Open returns the registry's repository that a spec in a namespace names.
func Open(ctx context.Context, registries *registry.Connector, sub *watch.Subscriber, namespace string, spec imagev1.ImageRepositorySpec) (*registry.Repository, error) {
	if strayInName.MatchString(spec.Image) {
		return nil, errclass.Terminal(core.InvalidSpecReason, errors.New("image must be <host>/<path>, with no scheme, space or slash at its end"))
	}
	return registries.Open(ctx, sub, spec.Image, registry.Access{
		Namespace: namespace, Provider: spec.Provider, ServiceAccountName: spec.ServiceAccountName, Insecure: spec.Insecure,
		SecretRef: spec.SecretRef, CertSecretRef: spec.CertSecretRef, ProxySecretRef: spec.ProxySecretRef,
	})
}

// Classify marks a registry's error for the driver, and asks for a pass at the end of a Retry-After.
func Classify(err error, wakeAt func(time.Time)) error {
	limited, isLimited := errors.AsType[*registry.RateLimitError](err)
	switch {
	case isLimited:
		if limited.RetryAt.After(time.Now()) {
			wakeAt(limited.RetryAt)
		}
		return errclass.Retry(rateLimitedReason, err)
	case errors.Is(err, registry.ErrInvalid):
		return errclass.Terminal(core.InvalidSpecReason, err)
	case errors.Is(err, registry.ErrAuthentication):
		return errclass.Retry(authenticationFailedReason, err)
	}
	return errclass.Retry(readFailedReason, err)
}
