package imagepolicy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	imagev1 "fairlead.dev/api/image/v1"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
)

// repository is what a policy needs of an ImageRepository.
type repository struct {
	name      types.NamespacedName
	uid       types.UID
	spec      imagev1.ImageRepositorySpec
	suspended bool
	failure   string
}

func (r repository) String() string { return imagev1.ImageRepositoryKind + " " + r.name.String() }

func newRepositoryPool(clients watch.Clients) *watch.Pool[repository] {
	project := func(obj *unstructured.Unstructured) repository {
		var whole imagev1.ImageRepository
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &whole); err != nil {
			return repository{failure: err.Error()}
		}
		conditions := whole.Status.Conditions
		found := repository{uid: whole.UID, spec: whole.Spec, suspended: apimeta.IsStatusConditionTrue(conditions, core.SuspendedCondition)}
		if lifecycle.IsFailing(conditions) {
			found.failure = apimeta.FindStatusCondition(conditions, meta.ReadyCondition).Message
		}
		return found
	}
	return watch.NewPool(clients, project, func(before, after repository) (bool, time.Duration) { return !reflect.DeepEqual(before, after), 0 })
}

func newNamespacePool(clients watch.Clients) *watch.Pool[map[string]string] {
	return watch.NewMetadataPool(clients, metav1.Object.GetLabels, func(before, after map[string]string) (bool, time.Duration) {
		return !maps.Equal(before, after), 0
	})
}

// repositoryOf returns the policy's ImageRepository if that may be used and is not failing.
func (r *reconciler) repositoryOf(ctx context.Context, p *pass) (repository, error) {
	own, ref := p.Object.Namespace, p.Object.Spec.ImageRepositoryRef
	name := types.NamespacedName{Namespace: cmp.Or(ref.Namespace, own), Name: ref.Name}
	if err := r.tenancy.CheckAccess(ctx, p.Watches, own, imagev1.ImageRepositoryKind, name.Namespace, name.Name); err != nil {
		return repository{}, err
	}
	scope := watch.Scope{Resource: imagev1.GroupVersion.WithResource("imagerepositories")}
	view, err := r.repositories.Feed(ctx, p.Watches, scope).Get(p.Watches, name)
	source := view.Item
	source.name = name
	if err != nil {
		return repository{}, fmt.Errorf("reading %s: %w", source, err)
	}
	if !view.Found {
		return repository{}, errclass.Retry(meta.DependencyNotReadyReason, fmt.Errorf("%s not found", source))
	}
	if err := r.checkAccess(ctx, p, source); err != nil {
		return repository{}, err
	}
	if source.failure != "" {
		return repository{}, errclass.Wait(meta.DependencyNotReadyReason, fmt.Errorf("%s is failing: %s", source, source.failure))
	}
	return source, nil
}

func (r *reconciler) checkAccess(ctx context.Context, p *pass, source repository) error {
	own := p.Object.Namespace
	if source.name.Namespace == own {
		return nil
	}
	if access := source.spec.AccessFrom; access != nil {
		scope := watch.Scope{Resource: corev1.SchemeGroupVersion.WithResource("namespaces"), Name: own}
		view, err := r.namespaces.Feed(ctx, p.Watches, scope).Get(p.Watches, types.NamespacedName{Name: own})
		if err != nil {
			return fmt.Errorf("reading Namespace %s: %w", own, err)
		}
		for _, selector := range access.NamespaceSelectors {
			if labels.ValidatedSetSelector(selector.MatchLabels).Matches(labels.Set(view.Item)) {
				return nil
			}
		}
	}
	return errclass.Terminal(core.AccessDeniedReason, fmt.Errorf("the accessFrom of %s does not let the namespace %s in", source, own))
}
