package main

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
)

var (
	// sourceKinds have one object each, named main, which is not in git.
	sourceKinds = []string{
		"Alert", "Provider", "ImageUpdateAutomation", "ImagePolicy", "ImageRepository", "HelmRepository", "OCIRepository", "GitRepository",
	}
	managedKinds = []string{"Kustomization", "HelmRelease", "HelmChart", "ConfigMap", "Secret", "Service", "Deployment"}
)

func resourceOf(kind string) schema.GroupVersionResource {
	resource := schema.GroupVersionResource{Version: "v1", Resource: strings.ToLower(kind) + "s"}
	if stem, found := strings.CutSuffix(resource.Resource, "ys"); found {
		resource.Resource = stem + "ies"
	}
	switch kind {
	case "Deployment":
		resource.Group = "apps"
	case "Job":
		resource.Group = "batch"
	case "Lease":
		resource.Group = "coordination.k8s.io"
	case "Alert", "Provider":
		resource.Group = "notification.fairlead.dev"
	case "Kustomization":
		resource.Group = "kustomize.fairlead.dev"
	case "HelmRelease":
		resource.Group = "helm.fairlead.dev"
	case "GitRepository", "OCIRepository", "HelmRepository", "HelmChart":
		resource.Group = "source.fairlead.dev"
	case "ImageRepository", "ImagePolicy", "ImageUpdateAutomation":
		resource.Group = "image.fairlead.dev"
	}
	return resource
}

func (r *rig) create(namespace, manifest string) error {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(manifest), &object.Object); err != nil {
		return err
	}
	_, err := r.client.Resource(resourceOf(object.GetKind())).Namespace(namespace).Create(r.ctx, object, metav1.CreateOptions{FieldValidation: "Strict"})
	return err
}

func (r *rig) list(namespace string, kinds []string) (map[id]*unstructured.Unstructured, error) {
	found := map[id]*unstructured.Unstructured{}
	for _, kind := range kinds {
		// The server's cache is cheaper to ask, and a late answer only prolongs a wait.
		list, err := r.client.Resource(resourceOf(kind)).Namespace(namespace).List(r.ctx, metav1.ListOptions{ResourceVersion: "0"})
		if err != nil {
			return nil, err
		}
		for _, object := range list.Items {
			found[id{kind, object.GetName()}] = &object
		}
	}
	return found, nil
}

func field(object *unstructured.Unstructured, path ...string) string {
	text, _, _ := unstructured.NestedString(object.Object, path...)
	return text
}

// entries returns a list of maps in an object, which may be nil.
func entries(object *unstructured.Unstructured, path ...string) (found []map[string]any) {
	if object == nil {
		return nil
	}
	list, _, _ := unstructured.NestedSlice(object.Object, path...)
	for _, item := range list {
		entry, _ := item.(map[string]any)
		found = append(found, entry)
	}
	return found
}

// hasCondition looks for a condition of the current generation. An empty reason matches any.
func hasCondition(object *unstructured.Unstructured, conditionType, status, reason string) bool {
	return slices.ContainsFunc(entries(object, "status", "conditions"), func(c map[string]any) bool {
		return c["type"] == conditionType && c["status"] == status && (reason == "" || c["reason"] == reason) &&
			c["observedGeneration"] == object.GetGeneration()
	})
}
