package automation

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	imagev1 "fairlead.dev/api/image/v1"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/image-automation-controller/internal/tags"
	"fairlead.dev/image-automation-controller/internal/update"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
)

// Policies that follow one scan change together, and should share a commit.
const gatherPolicies = 100 * time.Millisecond

// notReady is the cause of waiting that passes without a person.
const notReady = "not ready"

// source is what an automation needs of a GitRepository.
type source struct {
	namespace string
	spec      sourcev1.GitRepositorySpec
	// revision only wakes the automation, since a commit may bring new markers.
	revision string
	err      error
}

func newSourcePool(clients watch.Clients) *watch.Pool[source] {
	project := func(obj *unstructured.Unstructured) source {
		var whole sourcev1.GitRepository
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &whole)
		revision, _, _ := unstructured.NestedString(obj.Object, "status", "artifact", "revision")
		return source{namespace: whole.Namespace, spec: whole.Spec, revision: revision, err: err}
	}
	return watch.NewPool(clients, project, func(before, after source) (bool, time.Duration) { return !reflect.DeepEqual(before, after), 0 })
}

func (r *reconciler) sourceOf(ctx context.Context, p *pass) (source, error) {
	own, ref := p.Object.Namespace, p.Object.Spec.SourceRef
	name := types.NamespacedName{Namespace: cmp.Or(ref.Namespace, own), Name: ref.Name}
	if err := r.tenancy.CheckAccess(ctx, p.Watches, own, sourcev1.GitRepositoryKind, name.Namespace, name.Name); err != nil {
		return source{}, err
	}
	scope := watch.Scope{Resource: sourcev1.GroupVersion.WithResource("gitrepositories")}
	view, err := r.sources.Feed(ctx, p.Watches, scope).Get(p.Watches, name)
	if err = cmp.Or(err, view.Item.err); err == nil && !view.Found {
		err = errors.New("not found")
	}
	if err != nil {
		return source{}, errclass.Retry(core.SourceNotReadyReason, fmt.Errorf("%s %s: %w", sourcev1.GitRepositoryKind, name, err))
	}
	return view.Item, nil
}

// policy is what an automation needs of an ImagePolicy. It is compared as JSON.
type policy struct {
	Labels     map[string]string
	Spec       imagev1.ImagePolicySpec
	Image      imagev1.ImageRef
	Exclusions []string
	Waiting    string
}

func newPolicyPool(clients watch.Clients) *watch.Pool[policy] {
	return watch.NewPool(clients, projectPolicy, func(before, after policy) (bool, time.Duration) {
		return !reflect.DeepEqual(before, after), gatherPolicies
	})
}

func projectPolicy(obj *unstructured.Unstructured) policy {
	var whole imagev1.ImagePolicy
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &whole)
	switch status := whole.Status; {
	case whole.Spec.Suspend || apimeta.IsStatusConditionTrue(status.Conditions, core.SuspendedCondition):
		return policy{Labels: obj.GetLabels(), Waiting: "suspended"}
	case err != nil || status.LatestRef == nil || status.ObservedGeneration != whole.Generation || !apimeta.IsStatusConditionTrue(status.Conditions, meta.ReadyCondition):
		return policy{Labels: obj.GetLabels(), Waiting: notReady}
	default:
		return policy{Labels: obj.GetLabels(), Spec: whole.Spec, Image: *status.LatestRef, Exclusions: status.ObservedExclusionList}
	}
}

// policiesOf also returns a text that changes whenever the policies do.
func (r *reconciler) policiesOf(ctx context.Context, p *pass) (policies update.Policies, version string, err error) {
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(p.Object.Spec.PolicySelector, &metav1.LabelSelector{}))
	if err != nil {
		return policies, "", errclass.Terminal(core.InvalidSpecReason, fmt.Errorf("policySelector: %w", err))
	}
	scope := watch.Scope{Resource: imagev1.GroupVersion.WithResource("imagepolicies"), Namespace: p.Object.Namespace}
	all, err := r.policies.Feed(ctx, p.Watches, scope).All(p.Watches)
	if err != nil {
		return policies, "", errclass.Retry(meta.DependencyNotReadyReason, fmt.Errorf("reading the ImagePolicies: %w", err))
	}
	policies = update.Policies{Namespace: p.Object.Namespace, ByName: map[string]update.Policy{}}
	selected := map[string]policy{}
	for name, one := range all {
		if !selector.Matches(labels.Set(one.Labels)) {
			one = policy{}
		}
		selected[name.Name], policies.ByName[name.Name] = one, one.forUpdate()
	}
	encoded, err := json.Marshal(selected)
	return policies, string(encoded), err
}

func (p policy) forUpdate() update.Policy {
	if p.Image.Tag == "" || p.Spec.AllowDowngrade {
		return update.Policy{Image: p.Image, Waiting: p.Waiting}
	}
	order, err := tags.NewOrder(p.Spec, p.Exclusions)
	if err != nil {
		return update.Policy{Waiting: "invalid"}
	}
	return update.Policy{Image: p.Image, Order: order}
}
