package render

import (
	"encoding/base64"
	"fmt"
	"strings"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/build/kustomize"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
)

// podSpecPaths says where the built-in kinds keep a pod's spec.
var podSpecPaths = map[string][]string{
	"/Pod":                   {"spec"},
	"/PodTemplate":           {"template", "spec"},
	"/ReplicationController": {"spec", "template", "spec"},
	"apps/DaemonSet":         {"spec", "template", "spec"},
	"apps/Deployment":        {"spec", "template", "spec"},
	"apps/ReplicaSet":        {"spec", "template", "spec"},
	"apps/StatefulSet":       {"spec", "template", "spec"},
	"batch/Job":              {"spec", "template", "spec"},
	"batch/CronJob":          {"spec", "jobTemplate", "spec", "template", "spec"},
}

// objectsOf makes built documents fit to apply.
func objectsOf(documents []kustomize.Document, req Request, secrets *redact.Set) ([]manifest.Object, error) {
	objects := make([]manifest.Object, 0, len(documents))
	origins := make(map[manifest.ID]string, len(documents))
	for _, document := range documents {
		content, err := document.Content()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", document.Origin, secrets.Error(err))
		}
		kind := groupKind(content)
		if strings.HasPrefix(kind, kustomize.ConfigGroup+"/") {
			continue
		}
		if kind == "/Secret" {
			noteSecretValues(content, secrets)
		}
		normalise(content, kind)
		addMetadata(content, req.Spec.CommonMetadata)
		object, err := manifest.New(content, document.Origin)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", document.Origin, secrets.Error(err))
		}
		if !object.Directives.NoDecrypt && holdsCiphertext(content) {
			return nil, ciphertextError(object, req.Decryptor != nil)
		}
		// kustomize takes two versions of one object for two objects.
		if first, taken := origins[object.ID]; taken {
			return nil, fmt.Errorf("%s is declared more than once: in %s and in %s", object.ID, first, object.Origin)
		}
		origins[object.ID] = object.Origin
		objects = append(objects, object)
	}
	return objects, nil
}

// groupKind returns <group>/<kind>.
func groupKind(content map[string]any) string {
	apiVersion, _ := content["apiVersion"].(string)
	kind, _ := content["kind"].(string)
	return apiVersion[:max(strings.Index(apiVersion, "/"), 0)] + "/" + kind
}

// normalise removes what would make server-side apply fail or never settle.
func normalise(content map[string]any, kind string) {
	delete(content, "status")
	delete(mapAt(content, "metadata"), "creationTimestamp")
	switch kind {
	case "/Service":
		defaultProtocols(mapAt(content, "spec"))
	case "apiextensions.k8s.io/CustomResourceDefinition":
		client := mapAt(content, "spec", "conversion", "webhook", "clientConfig")
		if bundle, _ := client["caBundle"].(string); isPlaceholder(bundle) {
			delete(client, "caBundle")
		}
	}
	if path, found := podSpecPaths[kind]; found {
		for _, field := range []string{"initContainers", "containers"} {
			for _, container := range mapsIn(mapAt(content, path...)[field]) {
				defaultProtocols(container)
			}
		}
	}
}

// defaultProtocols spells out TCP, since the protocol is part of a port's merge key.
func defaultProtocols(owner map[string]any) {
	for _, port := range mapsIn(owner["ports"]) {
		if port["protocol"] == nil || port["protocol"] == "" {
			port["protocol"] = "TCP"
		}
	}
}

// isPlaceholder is true of a caBundle such as "Cg==", which stands in for one
// that a controller injects.
func isPlaceholder(bundle string) bool {
	if strings.Contains(bundle, "${") {
		return false
	}
	decoded, _ := base64.StdEncoding.DecodeString(bundle)
	return !strings.Contains(string(decoded), "-----BEGIN") && !strings.Contains(bundle, "-----BEGIN")
}

func addMetadata(content map[string]any, common *core.CommonMetadata) {
	metadata := mapAt(content, "metadata")
	if common == nil || metadata == nil {
		return
	}
	for field, entries := range map[string]map[string]string{"labels": common.Labels, "annotations": common.Annotations} {
		for key, value := range entries {
			if mapAt(metadata, field) == nil {
				metadata[field] = map[string]any{}
			}
			mapAt(metadata, field)[key] = value
		}
	}
}

// mapAt returns the map below the given keys, or nil.
func mapAt(content map[string]any, keys ...string) map[string]any {
	for _, key := range keys {
		content, _ = content[key].(map[string]any)
	}
	return content
}

// mapsIn returns the maps in a list.
func mapsIn(value any) []map[string]any {
	var found []map[string]any
	items, _ := value.([]any)
	for _, item := range items {
		if entry, isMap := item.(map[string]any); isMap {
			found = append(found, entry)
		}
	}
	return found
}
