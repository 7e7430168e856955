// Package diff shows how two versions of an object differ, as a unified diff of YAML with secret values masked.
//
// What has changed is decided on the real values, and only then masked, so a change of a masked value still shows.
package diff

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/internal/redact"
)

// Masking says what must not be shown, besides a Secret's data.
type Masking struct {
	Secrets *redact.Set
	// Blind says that the old version may hold secret values that Secrets lacks.
	Blind bool
}

// Manifests compares two manifests. before is nil for an object that is new.
func (m Masking) Manifests(before, after *unstructured.Unstructured) string {
	return m.Live(before, after, after)
}

// Live compares a live object, which may be nil, with what applying manifest would make of it. The context
// has only values of the manifest: whatever else is in the live object could be someone else's secret.
func (m Masking) Live(live, expected, manifest *unstructured.Unstructured) string {
	_, withStatus := manifest.Object["status"]
	before, after := withoutServerFields(live, withStatus), withoutServerFields(expected, withStatus)
	if reflect.DeepEqual(before, after) {
		return ""
	}
	c := comparer{Masker: NewMasker(m.Secrets), blind: m.Blind, declared: leavesOf(manifest.Object), old: leavesOf(before)}
	return unified(c.maps(rootOf(expected.Object), before, after))
}

func withoutServerFields(obj *unstructured.Unstructured, withStatus bool) map[string]any {
	if obj == nil {
		return nil
	}
	content := maps.Clone(obj.Object)
	if !withStatus {
		delete(content, "status")
	}
	if metadata, isMap := content["metadata"].(map[string]any); isMap {
		metadata = maps.Clone(metadata)
		for _, field := range []string{"managedFields", "resourceVersion", "generation", "uid", "creationTimestamp"} {
			delete(metadata, field)
		}
		content["metadata"] = metadata
	}
	return content
}

// absent stands for a field or item that one side lacks. nil is YAML's null.
type absent struct{}

func isAbsent(value any) bool { return value == absent{} }

// leaf is a scalar, or an empty map or list, and its field.
type leaf struct{ field, value string }

func leavesOf(content map[string]any) map[leaf]bool {
	leaves := map[leaf]bool{}
	var walk func(at place, value any)
	walk = func(at place, value any) {
		switch shapeOf(value) {
		case mapping:
			for key, inner := range value.(map[string]any) {
				walk(at.child(key, ""), inner)
			}
		case sequence:
			for _, inner := range value.([]any) {
				walk(at.item(""), inner)
			}
		default:
			leaves[leaf{at.field, asJSON(value)}] = true
		}
	}
	walk(place{}, content)
	return leaves
}

type shape int

const (
	// oneLine covers scalars, and empty maps and lists.
	oneLine shape = iota
	multiLine
	mapping
	sequence
)

func shapeOf(value any) shape {
	switch value := value.(type) {
	case map[string]any:
		if len(value) > 0 {
			return mapping
		}
	case []any:
		if len(value) > 0 {
			return sequence
		}
	case string:
		if strings.Contains(value, "\n") {
			return multiLine
		}
	}
	return oneLine
}

func asJSON(value any) string {
	encoded, _ := json.Marshal(value) //nolint:errchkjson // It came from JSON.
	return string(encoded)
}

// comparer walks two versions side by side, and writes the lines of both.
type comparer struct {
	Masker
	blind bool
	// declared has the leaves of the manifest, and old those of the old version.
	declared, old map[leaf]bool
}

// values compares one field or list item. label is "key:", or "-" for an item.
func (c *comparer) values(at place, label string, before, after any) []line {
	was, is := shapeOf(before), shapeOf(after)
	switch {
	case isAbsent(before):
		was = is
	case isAbsent(after):
		is = was
	}
	var nested []line
	switch {
	case was <= multiLine && is <= multiLine:
		return c.scalars(at, label, before, after)
	case was != is:
		return append(c.values(at, label, before, absent{}), c.values(at, label, absent{}, after)...)
	case is == mapping:
		beforeMap, _ := before.(map[string]any)
		afterMap, _ := after.(map[string]any)
		nested = c.maps(at, beforeMap, afterMap)
	default:
		beforeList, _ := before.([]any)
		afterList, _ := after.([]any)
		nested = c.lists(at, beforeList, afterList)
	}
	switch {
	case len(nested) == 0:
		return nil
	case label == itemLabel:
		return asItem(nested)
	case is == mapping:
		indent(nested)
	}
	heading := line{op: unchanged, text: label, path: at.parent}
	if isAbsent(before) {
		heading.op = added
	} else if isAbsent(after) {
		heading.op = removed
	}
	return append([]line{heading}, nested...)
}

func (c *comparer) maps(at place, before, after map[string]any) (lines []line) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	keys = slices.Compact(keys)
	if i := slices.Index(keys, at.itemKey); i > 0 && at.itemKey != "" {
		keys = slices.Insert(slices.Delete(keys, i, i+1), 0, at.itemKey)
	}
	for _, key := range keys {
		shown := yamlScalar(maskLogins(key, c.text(key)))
		field := at.child(key, shown)
		// An item that changes needs its first line, which says which one it is.
		field.required = key == at.itemKey && !reflect.DeepEqual(before, after)
		lines = append(lines, c.values(field, shown+":", valueOf(before, key), valueOf(after, key))...)
	}
	return lines
}

func valueOf(fields map[string]any, key string) any {
	if value, found := fields[key]; found {
		return value
	}
	return absent{}
}

// itemKeys are the fields that identify the items of Kubernetes' lists. A volume can be mounted twice, so name is not the first.
var itemKeys = []string{"mountPath", "devicePath", "name", "containerPort", "port", "ip", "host", "path", "topologyKey", "key", "type"}

// lists matches items by their key, or else by their content. One that has moved shows as removed and added, since order can matter.
func (c *comparer) lists(at place, before, after []any) (lines []line) {
	key := ""
	if i := slices.IndexFunc(itemKeys, func(key string) bool { return identifies(key, before) && identifies(key, after) }); i >= 0 {
		key = itemKeys[i]
	}
	compare := func(before, after any) {
		item := at.item(c.itemName(at, key, after))
		item.itemKey = key
		lines = append(lines, c.values(item, itemLabel, before, after)...)
	}
	i, j := 0, 0
	end := lcs.Diff{Start: len(before), End: len(before), ReplStart: len(after), ReplEnd: len(after)}
	for _, edit := range append(lcs.DiffLines(identities(key, before), identities(key, after)), end) {
		// Without keys, an item that takes the place of another is most likely an edit of it.
		for ; i < edit.Start || key == "" && i < edit.End && j < edit.ReplEnd; i, j = i+1, j+1 {
			compare(before[i], after[j])
		}
		for ; i < edit.End; i++ {
			compare(before[i], absent{})
		}
		for ; j < edit.ReplEnd; j++ {
			compare(absent{}, after[j])
		}
	}
	return lines
}

// itemName is how an item appears in a path, as in [name=web].
func (c *comparer) itemName(list place, key string, item any) string {
	fields, _ := item.(map[string]any)
	value, found := fields[key]
	if field := list.item("").child(key, ""); !found || field.hidden || !c.declared[leaf{field.field, asJSON(value)}] {
		return "[]"
	}
	text := asText(value)
	return "[" + key + "=" + Printable(maskLogins(text, c.text(text))) + "]"
}

// identifies reports whether every item has its own value for key.
func identifies(key string, items []any) bool {
	seen := make(map[string]bool, len(items))
	for _, item := range items {
		fields, _ := item.(map[string]any)
		value := fields[key]
		if value == nil || shapeOf(value) != oneLine || seen[asJSON(value)] {
			return false
		}
		seen[asJSON(value)] = true
	}
	return true
}

func identities(key string, items []any) []string {
	all := make([]string, len(items))
	for i, item := range items {
		if fields, _ := item.(map[string]any); key != "" {
			item = fields[key]
		}
		all[i] = asJSON(item)
	}
	return all
}
