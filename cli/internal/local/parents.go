package local

import (
	"context"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/text/yamlfile"
)

// parents finds the secret values that an app has put into another's spec, or into a ConfigMap, when a command starts below it.
type parents struct {
	options *options
	inputs  *inputs
	// built has nil for an app that is being built, since an app can apply itself.
	built map[manifest.ID]*app
}

// conceal adds to a's secrets what may be secret in an input that was read from the cluster.
func (p *parents) conceal(ctx context.Context, a *app, live manifest.Object) {
	if !p.useSecrets(ctx, live) {
		return
	}
	a.usesSecrets = true
	id, _ := parentOf(live)
	parent, started := p.built[id]
	if !started {
		p.built[id], parent = nil, &app{ID: id, secrets: &redact.Set{}}
		newBuilder(p.options, p.inputs).build(ctx, parent)
		p.built[id] = parent
	}
	if parent == nil {
		return
	}
	a.inherit(live, parent.secrets)

	// The cluster can hold an older secret than the checkout. So only what the parent still declares is known to be plain.
	declared, masked := map[string]bool{}, false
	for _, obj := range parent.objects {
		if obj.ID == live.ID || obj.Namespace == "" && obj.Kind == live.Kind && obj.Name == live.Name {
			declared = setOf(stringsPassedOn(obj))
		}
	}
	for _, text := range stringsPassedOn(live) {
		if !declared[text] {
			a.secrets.Add(text)
			masked = true
		}
	}
	if masked {
		a.note("values of %s are masked, since %s may have put secrets there and the checkout does not give the same", live.ID, id)
	}
}

// useSecrets reports whether the apps above a live object work with secrets. One that cannot be read might.
func (p *parents) useSecrets(ctx context.Context, live manifest.Object) bool {
	if !flux.IsApp(live.ID) && live.GroupKind() != (schema.GroupKind{Kind: "ConfigMap"}) {
		return false
	}
	for seen := map[manifest.ID]bool{}; ; {
		id, found := parentOf(live)
		if !found || seen[id] {
			return false
		}
		seen[id] = true
		parent, _ := p.inputs.server.read(ctx, id)
		if parent == nil || mayHaveUsedSecrets(*parent) {
			return true
		}
		live = *parent
	}
}

func mayHaveUsedSecrets(obj manifest.Object) bool {
	if obj.GroupKind() == helmReleaseKind {
		var hr helmv1.HelmRelease
		return decode(obj, &hr) != nil || helmrevision.HasSecretInputs(&hr.Spec) || mayRunEarlierSpec(&hr)
	}
	var ks kustomizev1.Kustomization
	return decode(obj, &ks) != nil || buildsWithSecrets(&ks.Spec) || mayRunEarlierSpec(&ks)
}

// mayRunEarlierSpec reports whether an app's objects may still be those of an earlier spec, which may have used secrets.
func mayRunEarlierSpec(live core.Deliverer) bool {
	ready := apimeta.FindStatusCondition(live.Lifecycle().Conditions, meta.ReadyCondition)
	applied := ready != nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == live.GetGeneration()
	// Ready describes the last applied state while a plan waits.
	return live.GetGeneration() > 1 && (!applied || live.Delivery().Plan != nil)
}

func parentOf(live manifest.Object) (id manifest.ID, found bool) {
	labels := live.Content().GetLabels()
	kind, name, namespace := kustomizationKind, labels[kustomizev1.NameLabel], labels[kustomizev1.NamespaceLabel]
	if name == "" {
		kind, name, namespace = helmReleaseKind, labels[helmv1.NameLabel], labels[helmv1.NamespaceLabel]
	}
	return manifest.ID{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}, name != ""
}

// stringsPassedOn returns the text that an app or a ConfigMap gives to a build.
func stringsPassedOn(obj manifest.Object) (found []string) {
	content := obj.Content().Object
	for _, field := range [][]string{
		{"data"}, {"spec", "values"}, {"spec", "postRenderers"},
		{"spec", "postBuild", "substitute"}, {"spec", "patches"}, {"spec", "images"}, {"spec", "commonMetadata"},
	} {
		value, _, _ := unstructured.NestedFieldNoCopy(content, field...)
		found = append(found, stringsIn(value)...)
	}
	return found
}

// stringsIn also looks into text that is YAML, as a patch and a file of values are.
func stringsIn(value any) (found []string) {
	switch value := value.(type) {
	case map[string]any:
		for _, inner := range value {
			found = append(found, stringsIn(inner)...)
		}
	case []any:
		for _, inner := range value {
			found = append(found, stringsIn(inner)...)
		}
	case string:
		found = []string{value}
		var parsed any
		if yamlfile.Check([]byte(value)) == nil && yaml.Unmarshal([]byte(value), &parsed) == nil {
			if _, isText := parsed.(string); !isText {
				found = append(found, stringsIn(parsed)...)
			}
		}
	}
	return found
}

func setOf(values []string) map[string]bool {
	set := make(map[string]bool, len(values))
	for _, value := range values {
		set[value] = true
	}
	return set
}
