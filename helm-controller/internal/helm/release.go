package helm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	chartutil "helm.sh/helm/v4/pkg/chart/common/util"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/manifest"
)

// What Helm adds to each object, and knows its own by.
const (
	releaseNameAnnotation      = "meta.helm.sh/release-name"
	releaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
	managedByLabel             = "app.kubernetes.io/managed-by"
)

// Release is what is kept of one revision. It leaves out the chart, which can be large.
type Release struct {
	// Snapshot has the fields that the revision itself tells.
	Snapshot helmv1.Snapshot
	// Items are its objects as Helm applies them. One of a kind that is not served has no Resource.
	Items []apply.Item
	// MayDrift holds those that opt out of drift detection.
	MayDrift map[manifest.ID]bool
	// FluxOrigin names the HelmRelease of Flux's that made the revision, if one did.
	FluxOrigin types.NamespacedName
	// MayLookUp says that its templates can have read a Secret. It is set only for a revision that was read from storage.
	MayLookUp bool

	// Compatibility is what Items were translated for, and Notes tells of the objects that did not simply translate.
	Compatibility core.Compatibility
	Notes         []flux.Note
	// Withheld are the held and the skipped, which are not among Items.
	Withheld []manifest.Object
	// asWritten holds the manifests of the items that translating has changed.
	asWritten map[manifest.ID]*unstructured.Unstructured

	// hooks are the manifests of the hooks.
	hooks []string
	// unfinishedHooks are those that have begun, if not all of them have succeeded.
	unfinishedHooks       []*releasev1.Hook
	isInstall, isRollback bool

	values     []byte
	serverSide bool
}

func summarize(ctx context.Context, target *cluster.Target, release *releasev1.Release, compatibility core.Compatibility) (*Release, error) {
	summary := &Release{Snapshot: helmv1.Snapshot{
		Name: release.Name, Namespace: release.Namespace, Version: release.Version, Status: release.Info.Status.String(),
		ChartName: release.Chart.Name(), ChartVersion: release.Chart.Metadata.Version, AppVersion: release.Chart.AppVersion(),
		FirstDeployed: metav1.NewTime(release.Info.FirstDeployed.Truncate(time.Second)),
		LastDeployed:  metav1.NewTime(release.Info.LastDeployed.Truncate(time.Second)),
	}, serverSide: release.ApplyMethod == string(releasev1.ApplyMethodServerSideApply), Compatibility: compatibility, FluxOrigin: helmrevision.FluxOrigin(release)}
	for _, hook := range release.Hooks {
		summary.hooks = append(summary.hooks, hook.Manifest)
	}
	summary.unfinishedHooks = unfinishedHooks(release)
	summary.isInstall, summary.isRollback = release.Info.FirstDeployed.Equal(release.Info.LastDeployed), release.Info.RollbackRevision > 0
	var err error
	if summary.values, err = canonicalJSON(release.Config); err != nil {
		return nil, err
	}
	if err := summary.readObjects(ctx, target, release); err != nil {
		return nil, fmt.Errorf("revision %d of the release: %w", release.Version, err)
	}
	return summary, nil
}

func (r *Release) readObjects(ctx context.Context, target *cluster.Target, release *releasev1.Release) error {
	reader := helmrevision.Reader{Compatibility: r.Compatibility, Namespace: release.Namespace}
	objects, err := reader.Read(release.Manifest, "")
	if err != nil {
		return err
	}
	r.MayDrift, r.asWritten = map[manifest.ID]bool{}, map[manifest.ID]*unstructured.Unstructured{}
	for _, obj := range objects {
		markAsHelms(obj.Unstructured, release)
		// One without a name, as with generateName, cannot be found again, and Helm does not try either.
		if obj.GetName() == "" {
			continue
		}
		item, err := locate(ctx, target, obj.Unstructured)
		if err != nil {
			return err
		}
		r.Items = append(r.Items, item)
		if helmrevision.MayDrift(obj.Unstructured) {
			r.MayDrift[item.ID] = true
		}
		if obj.AsWritten != nil {
			r.asWritten[item.ID] = obj.AsWritten
		}
	}
	if r.Compatibility == core.CompatibilityFlux {
		// Only their notes are needed. An error is for whoever comes to write them.
		_, _ = reader.Hooks(release.Hooks)
		_, _ = reader.CRDs(release.Chart.CRDObjects())
	}
	r.Withheld, r.Notes = reader.Withheld, reader.Notes
	return nil
}

func markAsHelms(obj *unstructured.Unstructured, release *releasev1.Release) {
	obj.SetLabels(with(obj.GetLabels(), map[string]string{managedByLabel: "Helm"}))
	obj.SetAnnotations(with(obj.GetAnnotations(), map[string]string{releaseNameAnnotation: release.Name, releaseNamespaceAnnotation: release.Namespace}))
}

func locate(ctx context.Context, target *cluster.Target, obj *unstructured.Unstructured) (apply.Item, error) {
	frozen, err := manifest.New(obj.Object, "")
	if err != nil {
		return apply.Item{}, err
	}
	mapping, err := target.Kinds.LookupAnyVersion(ctx, frozen.GroupVersionKind())
	if errors.Is(err, cluster.ErrUnknownKind) {
		return apply.Item{Location: cluster.Location{ID: frozen.ID}, Manifest: frozen}, nil
	}
	return apply.Item{Location: mapping.Locate(frozen.ID), Manifest: frozen}, err
}

// Inventory returns the revision's objects.
func (r *Release) Inventory() inventory.Set {
	set := make(inventory.Set, len(r.Items))
	for _, item := range r.Items {
		set[item.ID] = inventory.Entry{Version: item.Manifest.Version, Keep: item.Manifest.Directives.NoPrune}
	}
	return set
}

// PendingJobs returns the state of the revision's Jobs before it is written. Helm creates each one that is gone.
func (r *Release) PendingJobs() map[manifest.ID]inventory.JobState {
	states := map[manifest.ID]inventory.JobState{}
	for _, item := range r.Items {
		if item.GroupKind() == health.JobKind {
			states[item.ID] = inventory.JobIncomplete
		}
	}
	return states
}

// HasValues reports whether the revision was made with values. With preserve,
// it may have others besides.
func (r *Release) HasValues(values map[string]any, preserve bool) bool {
	wanted, err := canonicalJSON(values)
	if preserve && err == nil {
		var fresh, old map[string]any
		if err = errors.Join(json.Unmarshal(wanted, &fresh), json.Unmarshal(r.values, &old)); err == nil {
			wanted, err = canonicalJSON(chartutil.CoalesceTables(fresh, old))
		}
	}
	return err == nil && bytes.Equal(wanted, r.values)
}

// canonicalJSON gives values the form in which they come back from storage.
func canonicalJSON(values map[string]any) ([]byte, error) {
	stored := map[string]any{}
	encoded, err := json.Marshal(values)
	if err == nil && len(values) > 0 {
		err = json.Unmarshal(encoded, &stored)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(stored)
}

func with(entries, more map[string]string) map[string]string {
	if entries == nil {
		entries = make(map[string]string, len(more))
	}
	maps.Copy(entries, more)
	return entries
}
