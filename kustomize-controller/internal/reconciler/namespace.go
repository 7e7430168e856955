package reconciler

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/kustomize-controller/internal/desired"
)

// namespaceToCreate returns the targetNamespace, if the spec asks for it and set does not bring it.
func (b *backend) namespaceToCreate(set *desired.Set) (at cluster.Location, asked bool) {
	at.ID, at.Resource = manifest.ID{Kind: "Namespace", Name: b.Spec.TargetNamespace}, corev1.SchemeGroupVersion.WithResource("namespaces")
	return at, b.ks.Spec.CreateNamespace && !slices.ContainsFunc(set.Objects, func(obj manifest.Object) bool { return obj.ID == at.ID })
}

// previewNamespace lists the targetNamespace unless it is seen to exist.
func (b *backend) previewNamespace(ctx context.Context) []plan.Step {
	if at, asked := b.namespaceToCreate(b.candidate); asked {
		if view, _ := b.Target.Tracker.Named(ctx, b.Watches, at.Resource, at.ID); !view.Found && b.state.namespaceChecked != at.Name {
			return []plan.Step{plan.NamespaceStep(at.Name)}
		}
	}
	return nil
}

// createNamespace makes a missing targetNamespace. It gets no labels and stays
// out of the inventory, so that it can be shared and is never pruned.
func (b *backend) createNamespace(ctx context.Context) error {
	at, asked := b.namespaceToCreate(b.state.admitted)
	// The spec's namespace may be part of a change that waits.
	if !asked || b.candidate != b.state.admitted {
		return nil
	}
	view, err := b.Target.Tracker.Named(ctx, b.Watches, at.Resource, at.ID)
	checked := b.state.namespaceChecked == at.Name && b.Now().Sub(b.state.namespaceCheckedAt) < b.Spec.Interval
	if view.Found || err != nil && checked && !b.state.applyFailed {
		return nil
	}
	if err != nil {
		// An account that may not create the namespace may still see it.
		if live, _ := b.Target.Read(ctx, at); live != nil {
			b.state.namespaceChecked, b.state.namespaceCheckedAt = at.Name, b.Now()
			return nil
		}
	}
	namespace := &unstructured.Unstructured{}
	namespace.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(at.Kind))
	namespace.SetName(at.Name)
	_, err = b.Target.Endpoint(at).Create(ctx, namespace, metav1.CreateOptions{FieldManager: core.KustomizeFieldManager})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("createNamespace: %w", err)
	}
	b.state.namespaceChecked, b.state.namespaceCheckedAt = at.Name, b.Now()
	return nil
}
