package apply

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/internal/manifest/fieldset"
)

// serverFields differ between two answers without meaning a change.
var serverFields = map[string]bool{
	"status": true, "metadata.managedFields": true, "metadata.resourceVersion": true, "metadata.generation": true,
}

// ChangedFields lists where two versions of an object differ. It names no values.
func ChangedFields(before, after *unstructured.Unstructured) []string {
	return appendChanged(nil, "", before.Object, after.Object)
}

func appendChanged(fields []string, at string, before, after any) []string {
	if serverFields[at] {
		return fields
	}
	beforeMap, wasMap := before.(map[string]any)
	afterMap, isMap := after.(map[string]any)
	if wasMap && isMap {
		keys := slices.Concat(slices.Collect(maps.Keys(beforeMap)), slices.Collect(maps.Keys(afterMap)))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			fields = appendChanged(fields, strings.TrimPrefix(at+"."+key, "."), beforeMap[key], afterMap[key])
		}
		return fields
	}
	beforeList, wasList := before.([]any)
	afterList, isList := after.([]any)
	if wasList && isList && len(beforeList) == len(afterList) {
		for i := range beforeList {
			fields = appendChanged(fields, at+"["+strconv.Itoa(i)+"]", beforeList[i], afterList[i])
		}
		return fields
	}
	if !reflect.DeepEqual(before, after) {
		fields = append(fields, at)
	}
	return fields
}

// displacedManagers names the managers, other than ours, that lose fields between two versions.
func displacedManagers(before, after *unstructured.Unstructured, ours string) []string {
	remaining := map[string][]metav1.ManagedFieldsEntry{}
	for _, entry := range after.GetManagedFields() {
		remaining[entry.Manager] = append(remaining[entry.Manager], entry)
	}
	var managers []string
	for _, entry := range before.GetManagedFields() {
		if entry.Manager == ours || entry.Subresource == "status" {
			continue
		}
		if !fieldset.Exclusive(fieldset.Of(entry), fieldset.Of(remaining[entry.Manager]...)).Empty() {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}

func sortedSet(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

// overlay stands in for the answer to a dry run that the server has refused.
func overlay(live, desired *unstructured.Unstructured) *unstructured.Unstructured {
	merged, _ := overlaid(live.Object, desired.Object).(map[string]any)
	return &unstructured.Unstructured{Object: merged}
}

func overlaid(base, top any) any {
	baseMap, wasMap := base.(map[string]any)
	topMap, isMap := top.(map[string]any)
	if !wasMap || !isMap {
		return top
	}
	merged := maps.Clone(baseMap)
	for key, value := range topMap {
		merged[key] = overlaid(baseMap[key], value)
	}
	return merged
}
