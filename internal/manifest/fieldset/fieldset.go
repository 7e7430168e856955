// Package fieldset works on the sets in metadata.managedFields, which say who
// set which field of an object.
package fieldset

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
)

// Set is a tree in the FieldsV1 form. Keys are "f:<field>", "k:<list key>",
// "v:<list value>" and "i:<index>"; "." marks an inner node as a member.
type Set map[string]Set

const self = "."

// Of decodes an entry's fields. The server wrote them, so they are well formed.
func Of(entry metav1.ManagedFieldsEntry) Set {
	set := Set{}
	if entry.FieldsV1 != nil {
		_ = json.Unmarshal(entry.FieldsV1.GetRawBytes(), &set)
	}
	return set
}

// Encode reverses Of.
func (s Set) Encode() *metav1.FieldsV1 {
	raw, _ := json.Marshal(s) //nolint:errchkjson // Maps of strings always encode.
	fields := &metav1.FieldsV1{}
	fields.SetRawBytes(raw)
	return fields
}

// Has reports whether s holds the field at path in obj, or one below it. path
// is a JSON pointer's tokens; obj turns list indexes into keys.
func (s Set) Has(obj any, path []string) bool {
	for _, token := range path {
		key, child := s.step(obj, token)
		below, found := s[key]
		if !found {
			return false
		}
		s, obj = below, child
	}
	return true
}

// Cut takes the field at path, with all below it, out of s and returns it.
func (s Set) Cut(obj any, path []string) Set {
	if len(path) == 0 {
		all := maps.Clone(s)
		clear(s)
		return all
	}
	key, child := s.step(obj, path[0])
	below, found := s[key]
	if !found {
		return nil
	}
	// A list without items in the set is owned as a whole.
	if _, isList := child.([]any); len(path) == 1 || isList && len(below) == 0 {
		delete(s, key)
		return Set{key: below}
	}
	cut := below.Cut(child, path[1:])
	if len(cut) == 0 {
		return nil
	}
	if _, member := below[self]; len(below) == 0 || len(below) == 1 && member {
		// A container that only held the field goes with it.
		cut.Merge(below)
		delete(s, key)
	}
	return Set{key: cut}
}

// step finds the key in s, and the value in obj, that token leads to.
func (s Set) step(obj any, token string) (string, any) {
	list, isList := obj.([]any)
	if !isList {
		fields, _ := obj.(map[string]any)
		return "f:" + token, fields[token]
	}
	index, err := strconv.Atoi(token)
	if err != nil || index < 0 || index >= len(list) {
		return "", nil
	}
	for key := range s {
		if namesItem(key, index, list[index]) {
			return key, list[index]
		}
	}
	return "", nil
}

func namesItem(key string, index int, item any) bool {
	kind, text, _ := strings.Cut(key, ":")
	switch kind {
	case "i":
		return text == strconv.Itoa(index)
	case "v":
		return sameJSON(json.RawMessage(text), item)
	case "k":
		var wanted map[string]json.RawMessage
		fields, _ := item.(map[string]any)
		if json.Unmarshal([]byte(text), &wanted) != nil {
			return false
		}
		for name, value := range wanted {
			if !sameJSON(value, fields[name]) {
				return false
			}
		}
		return true
	}
	return false
}

func sameJSON(raw json.RawMessage, value any) bool {
	var decoded any
	if json.Unmarshal(raw, &decoded) != nil {
		return false
	}
	left, leftErr := json.Marshal(decoded)
	right, rightErr := json.Marshal(value)
	return leftErr == nil && rightErr == nil && string(left) == string(right)
}

// Merge adds other's fields to s.
func (s Set) Merge(other Set) {
	for key, below := range other {
		mine, found := s[key]
		if !found {
			s[key] = below.Clone()
			continue
		}
		// An empty node is a member, and must say so once it has children.
		if (len(mine) == 0) != (len(below) == 0) {
			mine[self] = Set{}
		}
		mine.Merge(below)
	}
}

// Without returns the leaves of s that other lacks.
func (s Set) Without(other Set) Set {
	rest := Set{}
	for key, below := range s {
		theirs, found := other[key]
		if len(below) == 0 {
			if !found && key != self {
				rest[key] = Set{}
			}
		} else if left := below.Without(theirs); len(left) > 0 {
			rest[key] = left
		}
	}
	return rest
}

// Clone returns a deep copy.
func (s Set) Clone() Set {
	clone := make(Set, len(s))
	for key, below := range s {
		clone[key] = below.Clone()
	}
	return clone
}

// Paths lists the fields for people, sorted. It stops at lists, whose keys are
// values and could be secret.
func (s Set) Paths() []string {
	var paths []string
	for key, below := range s {
		name, isField := strings.CutPrefix(key, "f:")
		if !isField {
			continue
		}
		inner := below.Paths()
		for _, path := range inner {
			paths = append(paths, fmt.Sprintf("%s.%s", name, path))
		}
		if len(inner) == 0 {
			paths = append(paths, name)
		}
	}
	slices.Sort(paths)
	return paths
}

// FromSource reports whether an annotation was applied from a manifest, as
// opposed to being set by hand.
func FromSource(obj metav1.Object, annotation string) bool {
	if _, present := obj.GetAnnotations()[annotation]; !present {
		return false
	}
	return slices.ContainsFunc(obj.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return (entry.Manager == core.KustomizeFieldManager || entry.Manager == core.HelmFieldManager) &&
			Of(entry).Has(nil, []string{"metadata", "annotations", annotation})
	})
}

// Rename gives the entries that match to another manager, and merges those that are then the same to the server.
func Rename(entries []metav1.ManagedFieldsEntry, to string, matches func(metav1.ManagedFieldsEntry) bool) (result []metav1.ManagedFieldsEntry, renamed bool) {
	for _, entry := range entries {
		if matches(entry) {
			entry.Manager, renamed = to, true
		}
		twin := slices.IndexFunc(result, func(other metav1.ManagedFieldsEntry) bool {
			return other.Manager == entry.Manager && other.Operation == entry.Operation && other.Subresource == entry.Subresource &&
				(other.APIVersion == entry.APIVersion || entry.Operation == metav1.ManagedFieldsOperationApply)
		})
		if twin < 0 {
			result = append(result, entry)
			continue
		}
		fields := Of(result[twin])
		fields.Merge(Of(entry))
		result[twin].FieldsV1 = fields.Encode()
	}
	return result, renamed
}
