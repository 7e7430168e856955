// Package fieldset connects metadata.managedFields, which say who set which field of
// an object, with the sets of structured-merge-diff and with JSON pointers.
package fieldset

import (
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"fairlead.dev/api/core"
)

// Of returns all the fields of entries. The server wrote them, so they are well formed.
func Of(entries ...metav1.ManagedFieldsEntry) *fieldpath.Set {
	all := fieldpath.NewSet()
	for _, entry := range entries {
		if set := fieldpath.NewSet(); entry.FieldsV1 != nil && set.FromJSON(entry.FieldsV1.GetRawReader()) == nil {
			all = all.Union(set)
		}
	}
	return all
}

// Encode reverses Of.
func Encode(set *fieldpath.Set) *metav1.FieldsV1 {
	// What was decoded from JSON always encodes.
	raw, _ := set.ToJSON()
	fields := &metav1.FieldsV1{}
	fields.SetRawBytes(raw)
	return fields
}

// Has reports whether an entry holds a field of obj, or one below it. pointer is a JSON pointer's tokens.
func Has(entry metav1.ManagedFieldsEntry, obj any, pointer ...string) bool {
	path, _ := resolve(Of(entry), obj, pointer)
	return len(path) == len(pointer)
}

// Without returns set less the field of obj at pointer, and all below it.
func Without(set *fieldpath.Set, obj any, pointer []string) *fieldpath.Set {
	path, atomicList := resolve(set, obj, pointer)
	switch {
	case len(pointer) == 0:
		return fieldpath.NewSet()
	case len(path) < len(pointer) && !atomicList:
		return set
	}
	set = set.RecursiveDifference(fieldpath.NewSet(path))
	// A map or list that held only this field goes with it.
	for path = path[:len(path)-1]; len(path) > 0 && below(set, path).Empty(); path = path[:len(path)-1] {
		set = set.Difference(fieldpath.NewSet(path))
	}
	return set
}

// resolve follows pointer as far as set has it, and turns list indexes into the
// keys of obj's items. It reports whether it has stopped at a list that is owned as a whole.
func resolve(set *fieldpath.Set, obj any, pointer []string) (path fieldpath.Path, atomicList bool) {
	for _, token := range pointer {
		var element fieldpath.PathElement
		if list, isList := obj.([]any); isList {
			index, err := strconv.Atoi(token)
			if set.Empty() || err != nil || index < 0 || index >= len(list) {
				return path, set.Empty()
			}
			element, obj = elementFor(set, index, list[index]), list[index]
		} else {
			fields, _ := obj.(map[string]any)
			element, obj = fieldpath.FieldNameElement(token), fields[token]
		}
		if !set.Members.Has(element) && set.WithPrefix(element).Empty() {
			break
		}
		path, set = append(path, element), set.WithPrefix(element)
	}
	return path, false
}

// elementFor finds the key or value by which set names a list item. Only the kind's schema could tell that otherwise.
func elementFor(set *fieldpath.Set, index int, item any) fieldpath.PathElement {
	fields, _ := item.(map[string]any)
	differs := func(key value.Field) bool { return !value.Equals(key.Value, value.NewValueInterface(fields[key.Name])) }
	for _, element := range slices.AppendSeq(slices.Collect(set.Members.All()), set.Children.All()) {
		if element.Key != nil && !slices.ContainsFunc(*element.Key, differs) ||
			element.Value != nil && value.Equals(*element.Value, value.NewValueInterface(item)) {
			return element
		}
	}
	return fieldpath.IndexElement(index)
}

func below(set *fieldpath.Set, path fieldpath.Path) *fieldpath.Set {
	for _, element := range path {
		set = set.WithPrefix(element)
	}
	return set
}

// Exclusive returns the leaves of set at and below which other has nothing.
func Exclusive(set, other *fieldpath.Set) *fieldpath.Set {
	rest := fieldpath.NewSet()
	for path := range set.Leaves().All() {
		if !other.Has(path) && below(other, path).Empty() {
			rest.Insert(path)
		}
	}
	return rest
}

// Names lists the fields for people, sorted. It stops at lists, whose keys are values and could be secret.
func Names(set *fieldpath.Set) (names []string) {
	for path := range set.Leaves().All() {
		var fields []string
		for i := 0; i < len(path) && path[i].FieldName != nil; i++ {
			fields = append(fields, *path[i].FieldName)
		}
		names = append(names, strings.Join(fields, "."))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// FromSource reports whether an annotation was applied from a manifest, as
// opposed to being set by hand.
func FromSource(obj metav1.Object, annotation string) bool {
	if _, present := obj.GetAnnotations()[annotation]; !present {
		return false
	}
	return slices.ContainsFunc(obj.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return (entry.Manager == core.KustomizeFieldManager || entry.Manager == core.HelmFieldManager) &&
			Has(entry, nil, "metadata", "annotations", annotation)
	})
}

// Add appends an entry, or merges it into the one that is the same to the server. It may edit entries.
func Add(entries []metav1.ManagedFieldsEntry, entry metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
	twin := slices.IndexFunc(entries, func(other metav1.ManagedFieldsEntry) bool {
		return other.Manager == entry.Manager && other.Operation == entry.Operation && other.Subresource == entry.Subresource &&
			(other.APIVersion == entry.APIVersion || entry.Operation == metav1.ManagedFieldsOperationApply)
	})
	if twin < 0 {
		return append(entries, entry)
	}
	entries[twin].FieldsV1 = Encode(Of(entries[twin], entry))
	return entries
}

// Rename gives the entries that match to another manager. client-go's csaupgrade
// would pass over those of server-side applies, and drop those of another API version.
func Rename(
	entries []metav1.ManagedFieldsEntry, to string, matches func(metav1.ManagedFieldsEntry) bool,
) (result []metav1.ManagedFieldsEntry, renamed bool) {
	for _, entry := range entries {
		if matches(entry) {
			entry.Manager, renamed = to, true
		}
		result = Add(result, entry)
	}
	return result, renamed
}
