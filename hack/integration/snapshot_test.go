//go:build upgrade

package integration

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/internal/testing/testenv"
)

// snapshot holds each object's values by their path, such as .spec.replicas, under the object's Kind/name.
type snapshot map[string]map[string]string

func workloadKinds() (lists []*unstructured.UnstructuredList) {
	for kind, version := range map[string]string{
		"Deployment": "apps/v1", "Job": "batch/v1", "ConfigMap": "v1", "Secret": "v1", "PersistentVolumeClaim": "v1",
	} {
		lists = append(lists, &unstructured.UnstructuredList{Object: object{"apiVersion": version, "kind": kind + "List"}})
	}
	return lists
}

func takeSnapshot(t *testing.T, cluster *testenv.Env, namespace string, kinds []*unstructured.UnstructuredList) snapshot {
	taken := snapshot{}
	for _, list := range kinds {
		check(t, cluster.Client.List(t.Context(), list, client.InNamespace(namespace)))
		for _, item := range list.Items {
			values := map[string]string{}
			flatten(values, "", item.Object)
			taken[item.GetKind()+"/"+item.GetName()] = values
		}
	}
	return taken
}

// flatten names an item of a list by its type, as conditions have one, or else by its position.
func flatten(into map[string]string, path string, value any) {
	switch value := value.(type) {
	case object:
		for key, inner := range value {
			flatten(into, path+"."+key, inner)
		}
	case []any:
		for i, inner := range value {
			var key any = i
			if fields, _ := inner.(object); fields["type"] != nil {
				key = fields["type"]
			}
			flatten(into, fmt.Sprintf("%s[%v]", path, key), inner)
		}
	default:
		into[path] = fmt.Sprint(value)
	}
}

// tolerance says which paths may get a value that they lacked, and which may change in any way. Nil matches none.
type tolerance struct{ added, changed *regexp.Regexp }

// differences lists how now departs from s, beyond what is tolerated.
func (s snapshot) differences(now snapshot, allowed tolerance) (found []string) {
	matches := func(pattern *regexp.Regexp, path string) bool { return pattern != nil && pattern.MatchString(path) }
	for ref := range now {
		if s[ref] == nil {
			found = append(found, ref+" is new")
		}
	}
	for ref, old := range s {
		if now[ref] == nil {
			found = append(found, ref+" is gone")
			continue
		}
		paths := maps.Clone(old)
		maps.Copy(paths, now[ref])
		for path := range paths {
			was, existed := old[path]
			if is := now[ref][path]; is != was && !matches(allowed.changed, path) && (existed || !matches(allowed.added, path)) {
				found = append(found, fmt.Sprintf("%s: %s was %.200q, and is %.200q", ref, path, was, is))
			}
		}
	}
	slices.Sort(found)
	return found
}
