package adoption

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"fairlead.dev/api/core"
	"fairlead.dev/cli/internal/installation"
	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/manifest"
)

// carryLimits comes before the trial, in which the controllers already fetch and build for tenants.
func (a *Adoption) carryLimits(ctx context.Context, _ *census) (string, error) {
	_, doubtful, err := flux.CarryLimits(ctx, a.own.Client, installation.Namespace)
	if err != nil {
		return "", err
	}
	_, causes, err := a.uncoveredPolicies(ctx)
	if err != nil {
		return "", err
	}
	configMaps := a.own.Client.Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(installation.Namespace)
	if _, err := configMaps.Get(ctx, cluster.FluxLimitsName, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		if doubtful = nil; err != nil {
			return "", err
		}
	}
	for _, name := range doubtful {
		causes = append(causes, fmt.Sprintf("%s has Flux's flags to confine tenants, but not Flux's rights; "+
			"delete it, or write the ConfigMap %s/%s yourself", name, installation.Namespace, cluster.FluxLimitsName))
	}
	return "", refuse(causes)
}

type livePolicy struct {
	*unstructured.Unstructured
	resource schema.GroupVersionResource
}

// uncoveredPolicies returns the translations of the cluster's policies that cover only Flux, and why others have none.
func (a *Adoption) uncoveredPolicies(ctx context.Context) (policies []livePolicy, causes []string, err error) {
	lists, err := discovery.ServerPreferredResources(a.own.Discovery)
	// Policies are built in or have CRDs, so a broken aggregated API hides none.
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, nil, err
	}
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		for _, kind := range list.APIResources {
			if !flux.IsPolicy(schema.GroupKind{Group: version.Group, Kind: kind.Kind}) || !slices.Contains(kind.Verbs, "list") {
				continue
			}
			resource := version.WithResource(kind.Name)
			live, err := a.own.Client.Resource(resource).List(ctx, metav1.ListOptions{})
			if err != nil {
				return nil, nil, fmt.Errorf("listing %s: %w", resource.GroupResource(), err)
			}
			for _, item := range live.Items {
				obj, err := manifest.New(item.Object, "")
				if err != nil {
					return nil, nil, err
				}
				result := flux.Translate([]manifest.Object{obj})
				if len(result.Notes) > 0 && result.Notes[0].Outcome == core.TranslationHeld {
					causes = append(causes, result.Notes[0].String())
				} else if result.All[0].Hash() != obj.Hash() {
					item.Object["spec"], item.Object["webhooks"] = result.All[0].Content().Object["spec"], result.All[0].Content().Object["webhooks"]
					policies = append(policies, livePolicy{&item, resource})
				}
			}
		}
	}
	return policies, causes, nil
}

// coverPolicies does not leave that to the parents: a tenant's app starts as soon as they do, and a policy may not be in git.
func (a *Adoption) coverPolicies(ctx context.Context, _ *census) (string, error) {
	policies, causes, err := a.uncoveredPolicies(ctx)
	if err != nil {
		return "", err
	}
	for _, policy := range policies {
		change := fields{"spec": policy.Object["spec"]}
		if change["spec"] == nil {
			change = fields{"webhooks": policy.Object["webhooks"]}
		}
		endpoint := a.own.Client.Resource(policy.resource).Namespace(policy.GetNamespace())
		if err := patchAs(ctx, endpoint, session.FieldManager, policy.Unstructured, change); err != nil {
			return "", err
		}
	}
	return "", refuse(causes)
}
