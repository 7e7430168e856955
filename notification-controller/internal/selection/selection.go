// Package selection interprets the lists of objects in Receivers and Alerts. It
// knows the other controllers' kinds by name only, so none has to be installed.
package selection

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"fairlead.dev/api/core"
	notificationv1 "fairlead.dev/api/notification/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
)

var resources = map[string]schema.GroupVersionResource{
	"GitRepository":         resource("source", "gitrepositories"),
	"OCIRepository":         resource("source", "ocirepositories"),
	"Bucket":                resource("source", "buckets"),
	"HelmRepository":        resource("source", "helmrepositories"),
	"HelmChart":             resource("source", "helmcharts"),
	"ArtifactGenerator":     resource("source", "artifactgenerators"),
	"ExternalArtifact":      resource("source", "externalartifacts"),
	"Kustomization":         resource("kustomize", "kustomizations"),
	"HelmRelease":           resource("helm", "helmreleases"),
	"ImageRepository":       resource("image", "imagerepositories"),
	"ImagePolicy":           resource("image", "imagepolicies"),
	"ImageUpdateAutomation": resource("image", "imageupdateautomations"),
}

func resource(group, plural string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: group + "." + core.Domain, Version: "v1", Resource: plural}
}

// Ref names a Fairlead object.
type Ref struct{ Kind, Namespace, Name string }

// String gives <kind>/<namespace>/<name>.
func (r Ref) String() string { return r.Kind + "/" + r.Namespace + "/" + r.Name }

// APIVersion is empty for a kind that cannot be selected.
func (r Ref) APIVersion() string { return resources[r.Kind].GroupVersion().String() }

// Scope covers the objects of r's kind in r's namespace.
func (r Ref) Scope() watch.Scope {
	return watch.Scope{Resource: resources[r.Kind], Namespace: r.Namespace}
}

// Selector is one entry of a list, with its namespace filled in.
type Selector struct {
	Ref
	Labels labels.Set
}

// IsWildcard reports whether s can select more than one object.
func (s Selector) IsWildcard() bool { return s.Name == notificationv1.AnyName }

// Matches reports whether s selects an object.
func (s Selector) Matches(ref Ref, objectLabels map[string]string) bool {
	return s.Kind == ref.Kind && s.Namespace == ref.Namespace &&
		(s.Name == ref.Name || s.IsWildcard() && s.Labels.AsSelectorPreValidated().Matches(labels.Set(objectLabels)))
}

// Parse checks the list of an object in namespace. Its errors are terminal, unless the limits on tenants cannot be read.
func Parse(ctx context.Context, sub *watch.Subscriber, entries []notificationv1.ObjectSelector, namespace string, tenancy cluster.Tenancy) ([]Selector, error) {
	var selectors []Selector
	for _, entry := range entries {
		ref := Ref{Kind: entry.Kind, Namespace: cmp.Or(entry.Namespace, namespace), Name: entry.Name}
		if entry.APIVersion != "" && entry.APIVersion != ref.APIVersion() {
			return nil, errclass.Terminal(core.InvalidSpecReason, fmt.Errorf("the apiVersion of %s is %s, not %s", ref, ref.APIVersion(), entry.APIVersion))
		}
		if err := tenancy.CheckAccess(ctx, sub, namespace, ref.Kind, ref.Namespace, ref.Name); err != nil {
			return nil, err
		}
		selectors = append(selectors, Selector{Ref: ref, Labels: entry.MatchLabels})
	}
	return selectors, nil
}
