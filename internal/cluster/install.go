package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
)

// The ConfigMap, in the controllers' namespace, that holds the id by which other clusters know this install.
const (
	installConfigMap = "fairlead-install"
	installEntry     = "id"
)

// InstallID returns the id of the install in a namespace, and wakes sub when it changes. Unless the
// ConfigMap says otherwise it is the UID of kube-system, so that it outlasts a reinstall.
func (c *Connector) InstallID(ctx context.Context, sub *watch.Subscriber, namespace string) (id string, stored bool, err error) {
	data, err := c.refs.ConfigMap(ctx, sub, namespace, installConfigMap)
	switch last := c.lastInstallID.Load(); {
	case errors.Is(err, refs.ErrNotFound) && last != nil:
		// When the namespace is deleted, the controller would be stopped halfway through relabelling.
		id, err = *last, nil
	case errors.Is(err, refs.ErrNotFound):
		id, err = c.local.systemUID(ctx)
	case err == nil:
		id, stored = strings.TrimSpace(string(data.Entries[installEntry])), true
	}
	if err == nil && (id == "" || len(validation.IsValidLabelValue(id)) > 0) {
		err = fmt.Errorf("the ConfigMap %s/%s needs an entry %q that is a valid label value", namespace, installConfigMap, installEntry)
	}
	if err == nil {
		c.lastInstallID.Store(new(id))
	}
	return id, stored, err
}

// IdentifyAsInstall is Identify for a controller in a namespace. For another cluster than its own it adds the install's id.
func (c *Connector) IdentifyAsInstall(ctx context.Context, sub *watch.Subscriber, cluster *Cluster, namespace string) (core.ClusterIdentity, error) {
	identity, err := c.Identify(ctx, cluster)
	if err != nil || identity == (core.ClusterIdentity{}) {
		return identity, err
	}
	var stored bool
	if identity.Install, stored, err = c.InstallID(ctx, sub, namespace); err == nil && !stored {
		err = c.storeInstallID(ctx, namespace, identity.Install)
	}
	return identity, err
}

// storeInstallID puts the id where a backup finds it.
func (c *Connector) storeInstallID(ctx context.Context, namespace, id string) error {
	if c.cannotStoreID.Load() {
		return nil
	}
	configMap := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": installConfigMap}, "data": map[string]any{installEntry: id},
	}}
	configMaps := c.local.own.Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(namespace)
	_, err := configMaps.Create(ctx, configMap, metav1.CreateOptions{FieldManager: core.LifecycleFieldManager})
	switch {
	case apierrors.IsNotFound(err) || apierrors.IsForbidden(err):
		// A controller that runs outside the cluster may have no namespace there.
		c.cannotStoreID.Store(true)
	case err != nil && !apierrors.IsAlreadyExists(err):
		return fmt.Errorf("storing the install's id: %w", err)
	}
	return nil
}

// IsOfAnotherInstall reports whether us must leave an object of owner alone. Labels without an id name the install in the
// object's own cluster. Where there is none, they are from before there were ids, and count as ours.
func (t *Target) IsOfAnotherInstall(ctx context.Context, owner, us tracker.Owner) bool {
	if !owner.IsOfAnotherInstall(us) || owner.Install != "" {
		return owner.IsOfAnotherInstall(us)
	}
	kind := kustomizev1.GroupVersion.WithKind(kustomizev1.KustomizationKind)
	if t.Tracker.Labels() == tracker.HelmReleaseLabels {
		kind = helmv1.GroupVersion.WithKind(helmv1.HelmReleaseKind)
	}
	_, err := t.Kinds.Lookup(ctx, kind)
	return !errors.Is(err, ErrUnknownKind)
}
