package helm

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/delivery/health"
)

const (
	crdTimeout = time.Minute
	// No event says when discovery lists a new kind.
	discoveryGap = 100 * time.Millisecond
)

// namespaceExists comes before createNamespace, since an account that may not create the namespace may still see it.
func (s *session) namespaceExists() bool {
	_, err := s.Connection.core.Namespaces().Get(s.ctx, s.Stored.Identity.TargetNamespace, metav1.GetOptions{})
	return err == nil
}

// createNamespace makes the target namespace. It is no part of the release, and so is never deleted.
func (s *session) createNamespace() error {
	ctx, cancel := s.writes()
	defer cancel()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Stored.Identity.TargetNamespace}}
	_, err := s.Connection.core.Namespaces().Create(ctx, namespace, metav1.CreateOptions{FieldManager: core.HelmFieldManager})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("createNamespace: %w", err)
	}
	return nil
}

// pendingCRDs returns the objects of the crds folders that are to be written.
func (s *session) pendingCRDs() (pending []*unstructured.Unstructured, _ error) {
	objects, err := s.reader().CRDs(s.rendering.CRDs)
	if err != nil {
		return nil, err
	}
	for _, obj := range objects {
		item, err := locate(s.ctx, s.Connection.Target, obj.Unstructured)
		if err == nil && item.Resource.Empty() {
			err = fmt.Errorf("the cluster does not serve %s", obj.GroupVersionKind())
		}
		var live *unstructured.Unstructured
		if err == nil && s.rendering.crdPolicy == helmv1.CRDsCreate {
			live, err = s.Connection.Target.Read(s.ctx, item.Location)
		}
		if err != nil {
			return nil, fmt.Errorf("the chart's CRD %s: %w", obj.GetName(), err)
		}
		if live == nil {
			pending = append(pending, obj.Unstructured)
		}
	}
	return pending, nil
}

func (s *session) writeCRD(obj *unstructured.Unstructured) error {
	ctx, cancel := s.writes()
	defer cancel()
	target := s.Connection.Target
	item, err := locate(ctx, target, obj)
	if err == nil && s.rendering.crdPolicy == helmv1.CRDsCreateReplace {
		err = retry.RetryOnConflict(retry.DefaultRetry, func() error { return s.claimFields(ctx, item.Location) })
	}
	if err != nil {
		return err
	}
	obj.SetNamespace(item.Namespace)
	unstructured.RemoveNestedField(obj.Object, "metadata", "creationTimestamp")
	_, err = target.Endpoint(item.Location).Apply(ctx, item.Name, obj, metav1.ApplyOptions{FieldManager: core.HelmFieldManager, Force: true})
	return err
}

// awaitKinds waits until discovery lists kinds. It asks again only while one is missing.
func (s *session) awaitKinds(kinds []schema.GroupVersionKind) error {
	pause := time.Duration(0)
	return s.await(crdTimeout, func(context.Context, bool) (health.Summary, time.Time, error) {
		served, err := s.Connection.discover(s.started)
		for i := 0; err == nil && i < len(kinds); i++ {
			if _, missing := served.mapper.RESTMapping(kinds[i].GroupKind(), kinds[i].Version); missing != nil {
				wakeAt := time.Now().Add(pause)
				s.started, pause = wakeAt, discoveryGap
				return pending(kinds[i].GroupKind().String()+": its CRD is not served yet", false), wakeAt, nil
			}
		}
		return health.Summary{State: core.Healthy}, time.Time{}, err
	})
}

// claimFields lets an apply remove what another Helm has written to a CRD. Adoption leaves those alone, as no part of a release.
func (s *session) claimFields(ctx context.Context, at cluster.Location) error {
	live, err := s.Connection.Target.Read(ctx, at)
	if live == nil {
		return err
	}
	entries, renamed := renameManagers(live.GetManagedFields(), otherHelms, core.HelmFieldManager)
	if !renamed {
		return nil
	}
	return s.patch(ctx, at, live, core.HelmFieldManager, map[string]any{"managedFields": entries}, nil)
}
