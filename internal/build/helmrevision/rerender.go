package helmrevision

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"text/template"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	chartutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/engine"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/internal/build/helmchart"
	"fairlead.dev/internal/build/kustomize"
	"fairlead.dev/internal/compat/flux"
)

// rendersAlike renders the chart twice, as a first install long ago and as an
// upgrade now, and compares the stored manifest wherever the two agree. That
// leaves out what is random, or depends on the time, the revision or a lookup.
// It is false if it cannot tell, which leads to an upgrade that reports the cause.
func (c comparer) rendersAlike(ctx context.Context) bool {
	// Every part of this date differs from today's.
	longAgo := template.FuncMap{"now": func() time.Time { return time.Now().AddDate(-1, -2, -3).Add(-time.Hour - time.Minute - time.Second) }}
	install, online := common.ReleaseOptions{Revision: 1, IsInstall: true}, engine.Engine{CustomTemplateFuncs: template.FuncMap{"lookup": c.lookup}}
	upgraded, upgradeErr := c.render(ctx, online, common.ReleaseOptions{Revision: c.Stored.Version + 1, IsUpgrade: true})
	installed, installErr := c.render(ctx, engine.Engine{CustomTemplateFuncs: longAgo}, install)
	// A chart may insist on finding what it looks up.
	if maps.Copy(online.CustomTemplateFuncs, longAgo); installErr != nil {
		installed, installErr = c.render(ctx, online, install)
	}
	stored, err := c.normalize(ctx, c.Stored.Manifest)
	return errors.Join(installErr, upgradeErr, err) == nil && agrees(stored, installed, upgraded)
}

func (c comparer) render(ctx context.Context, renderer engine.Engine, options common.ReleaseOptions) (map[string]any, error) {
	// Templates have seen the version with Flux's suffix.
	alike := *c.chart
	alike.Metadata, alike.Values = new(*c.chart.Metadata), c.Stored.Chart.Values
	alike.Metadata.Version = c.Stored.Chart.Metadata.Version
	options.Name, options.Namespace = c.Stored.Name, c.Stored.Namespace
	capabilities := c.Capabilities.Copy()
	capabilities.APIVersions = slices.Concat(capabilities.APIVersions, APIVersions(c.Spec.Compatibility))
	values, err := chartutil.ToRenderValuesWithSchemaValidation(&alike, c.Stored.Config, options, capabilities, true)
	if err != nil {
		return nil, err
	}
	files, err := renderer.RenderWithContext(ctx, &alike, values)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	hooks, manifests, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return nil, err
	}
	stream := &bytes.Buffer{}
	for _, one := range manifests {
		stream.WriteString("\n---\n" + one.Content)
	}
	// A patch fails without its target, which may be a hook.
	if strategy := c.Spec.PostRenderStrategy; strategy == "" || strategy == "combined" {
		for _, hook := range hooks {
			stream.WriteString("\n---\n" + hook.Manifest)
		}
	}
	if edits := helmchart.NewPostRenderer(ctx, c.Spec); edits != nil {
		if stream, err = edits.Run(stream); err != nil {
			return nil, err
		}
	}
	return c.normalize(ctx, stream.String())
}

// normalize returns objects by their names, without hooks and without what Flux does to every manifest.
func (c comparer) normalize(ctx context.Context, manifests string) (map[string]any, error) {
	// kustomize, through which Flux passes it, reads some YAML otherwise than Kubernetes does.
	if FluxOrigin(c.Stored).Name != "" {
		if passed, err := kustomize.Patch(ctx, []byte(manifests), nil, nil); err == nil {
			manifests = string(passed)
		}
	}
	objects, err := Decode(manifests)
	byName := map[string]any{}
	for _, obj := range objects {
		if obj.GetAnnotations()[releasev1.HookAnnotation] != "" {
			continue
		}
		unstructured.RemoveNestedField(obj.Object, "metadata", "labels", flux.HelmLabels.Name)
		unstructured.RemoveNestedField(obj.Object, "metadata", "labels", flux.HelmLabels.Namespace)
		for _, field := range []string{"labels", "annotations"} {
			if entries, _, _ := unstructured.NestedMap(obj.Object, "metadata", field); len(entries) == 0 {
				unstructured.RemoveNestedField(obj.Object, "metadata", field)
			}
		}
		byName[fmt.Sprint(obj.GroupVersionKind(), obj.GetNamespace(), "/", obj.GetName())] = obj.Object
	}
	return byName, err
}

// agrees reports whether stored equals a and b wherever those equal each other.
func agrees(stored, a, b any) bool {
	if reflect.DeepEqual(a, b) {
		return reflect.DeepEqual(stored, a)
	}
	if mapA, mapB, ok := both[map[string]any](a, b); ok {
		found, _ := stored.(map[string]any)
		keys := slices.AppendSeq(slices.Collect(maps.Keys(mapA)), maps.Keys(found))
		return !slices.ContainsFunc(keys, func(key string) bool { return !agrees(found[key], mapA[key], mapB[key]) })
	}
	listA, listB, ok := both[[]any](a, b)
	if !ok {
		return true
	}
	found, _ := stored.([]any)
	if len(listA) != len(listB) || len(found) != len(listA) {
		return reflect.DeepEqual(stored, a) || reflect.DeepEqual(stored, b)
	}
	for i := range found {
		if !agrees(found[i], listA[i], listB[i]) {
			return false
		}
	}
	return true
}

func both[T any](a, b any) (first, second T, ok bool) {
	first, firstOK := a.(T)
	second, secondOK := b.(T)
	return first, second, firstOK && secondOK
}
