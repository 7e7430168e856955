package adoption_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/kube"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/build/helmchart"
)

// This file leaves the cluster as Flux would, and answers in its place. It applies and prunes nothing after that.

var fluxKinds = map[string]schema.GroupVersionResource{
	"GitRepository": {Group: "source.toolkit.fluxcd.io", Version: "v1", Resource: "gitrepositories"},
	"HelmChart":     {Group: "source.toolkit.fluxcd.io", Version: "v1", Resource: "helmcharts"},
	"Kustomization": {Group: "kustomize.toolkit.fluxcd.io", Version: "v1", Resource: "kustomizations"},
	"HelmRelease":   {Group: "helm.toolkit.fluxcd.io", Version: "v2", Resource: "helmreleases"},
	"FluxInstance":  {Group: "fluxcd.controlplane.io", Version: "v1", Resource: "fluxinstances"},
	"ResourceSet":   {Group: "fluxcd.controlplane.io", Version: "v1", Resource: "resourcesets"},
}

func installFluxKinds(ctx context.Context) error {
	var files []string
	for kind, resource := range fluxKinds {
		file := filepath.Join(scratch, kind+".yaml")
		files = append(files, file)
		err := os.WriteFile(file, fmt.Appendf(nil, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.%[2]s},
  spec: {group: %[2]s, scope: Namespaced, names: {plural: %[1]s, kind: %[3]s}, versions: [{name: %[4]s, served: true, storage: true,
    subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
			resource.Resource, resource.Group, kind, resource.Version), 0o600)
		if err != nil {
			return err
		}
	}
	return env.Cluster.InstallCRDs(ctx, files...)
}

// applyAsFlux applies a folder as the Kustomization with that name, and gives that its inventory.
func (w *world) applyAsFlux(name, folder string) {
	files, err := filepath.Glob(filepath.Join(w.repository.WorkTree, folder, "*.yaml"))
	check(w.t, err)
	var entries []any
	for _, file := range files {
		text, err := os.ReadFile(file)
		check(w.t, err)
		for document := range strings.SplitSeq(strings.ReplaceAll(string(text), "${password}", password), "\n---\n") {
			obj := &unstructured.Unstructured{}
			check(w.t, yaml.Unmarshal([]byte(document), obj))
			for key, value := range map[string]string{"name": name, "namespace": w.Namespace} {
				check(w.t, unstructured.SetNestedField(obj.Object, value, "metadata", "labels", "kustomize.toolkit.fluxcd.io/"+key))
			}
			kind := obj.GroupVersionKind()
			id := strings.Join([]string{obj.GetNamespace(), strings.ReplaceAll(obj.GetName(), ":", "__"), kind.Group, kind.Kind}, "_")
			entries = append(entries, map[string]any{"id": id, "v": kind.Version})
			check(w.t, env.Client.Apply(w.t.Context(), client.ApplyConfigurationFromUnstructured(obj), client.FieldOwner("kustomize-controller"), client.ForceOwnership))
		}
	}
	w.inventories[name] = entries
}

// Only the test's own Helm writes as Flux. The controllers are other processes.
var writeAsFlux = sync.OnceFunc(func() { kube.ManagedFieldsManager = "helm-controller" })

func (w *world) installAsFlux() {
	writeAsFlux()
	w.Apply(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmChart, metadata: {name: "@NS@-web", namespace: "@NS@"},
  spec: {interval: 1h, chart: ./chart, version: "*", sourceRef: {kind: GitRepository, name: repo}}}`)
	chart, err := loader.Load(filepath.Join(w.repository.WorkTree, "chart"))
	check(w.t, err)
	config := action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	check(w.t, config.Init(&genericclioptions.ConfigFlags{KubeConfig: &kubeconfig, Namespace: &w.Namespace, CacheDir: new(w.t.TempDir())}, w.Namespace, "secret"))
	install := action.NewInstall(config)
	install.ReleaseName, install.Namespace, install.WaitStrategy, install.ServerSideApply = "web", w.Namespace, kube.HookOnlyStrategy, true
	install.PostRenderer = helmchart.NewPostRenderer(w.t.Context(), &helmv1.HelmReleaseSpec{CommonMetadata: &core.CommonMetadata{
		Labels: map[string]string{"helm.toolkit.fluxcd.io/name": "web", "helm.toolkit.fluxcd.io/namespace": w.Namespace},
	}})
	_, err = install.Run(chart, map[string]any{"colour": "blue", "password": password})
	check(w.t, err)
}

// answerAsFlux writes the status that Flux would, for all but the object that is busy.
func (w *world) answerAsFlux() {
	for kind, resource := range fluxKinds {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(resource.GroupVersion().WithKind(kind + "List"))
		events, err := env.Client.Watch(w.t.Context(), list, client.InNamespace(w.Namespace), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
		check(w.t, err)
		go func() {
			for event := range events.ResultChan() {
				if obj, isObject := event.Object.(*unstructured.Unstructured); isObject && event.Type != watch.Deleted {
					w.answer(obj)
				}
			}
		}()
	}
}

func (w *world) answer(obj *unstructured.Unstructured) {
	if meddle := w.meddle.Load(); meddle != nil && (*meddle)(obj) {
		return
	}
	status := map[string]any{}
	if request := obj.GetAnnotations()["reconcile.fluxcd.io/requestedAt"]; request != "" {
		status["lastHandledReconcileAt"] = request
	}
	if suspended, _, _ := unstructured.NestedBool(obj.Object, "spec", "suspend"); !suspended {
		status["observedGeneration"] = obj.GetGeneration()
		status["conditions"] = []any{map[string]any{"type": "Ready", "status": "True", "observedGeneration": obj.GetGeneration()}}
		if obj.GetKind() == "Kustomization" {
			status["inventory"], status["lastAttemptedRevision"] = map[string]any{"entries": w.inventories[obj.GetName()]}, "main"
		} else if obj.GetKind() != "HelmRelease" {
			status["artifact"] = map[string]any{"revision": "main"}
		}
	}
	patch, _ := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": obj.GetResourceVersion()}, "status": status})
	// After a conflict the newer version arrives by watch.
	_ = env.Client.Status().Patch(w.t.Context(), obj, client.RawPatch(types.MergePatchType, patch), client.FieldOwner("gotk"))
}

// keepBusy has Flux say nothing about an object until the returned function is called.
func (w *world) keepBusy(kind, name string) (finish func()) {
	w.meddle.Store(new(func(obj *unstructured.Unstructured) bool { return obj.GetKind() == kind && obj.GetName() == name }))
	return func() {
		w.meddle.Store(nil)
		w.answer(w.theirs(kind, name))
	}
}
