// Package diff lists the fields in which two versions of an object differ, with
// secret values masked, for people to read.
package diff

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/redact"
)

const longestValue = 200

// unshown are fields that the server keeps, or that repeat the whole object.
var unshown = map[string]bool{
	"status": true, "metadata.managedFields": true, "metadata.resourceVersion": true, "metadata.generation": true,
	"metadata.uid": true, "metadata.creationTimestamp": true,
	"metadata.annotations.kubectl.kubernetes.io/last-applied-configuration": true,
}

// Masking says what must not be shown, besides a Secret's data.
type Masking struct {
	Secrets *redact.Set
	// Blind says that the old version may hold secret values that Secrets lacks.
	Blind bool
}

// Fields compares two versions. before is nil for an object that is new.
func (m Masking) Fields(before, after *unstructured.Unstructured) []core.FieldChange {
	w := walker{Masking: m, isSecret: after.GetKind() == "Secret"}
	var old any
	if before != nil {
		old = before.Object
	}
	w.walk("", old, after.Object)
	return w.changes
}

type walker struct {
	Masking
	isSecret bool
	changes  []core.FieldChange
}

func (w *walker) walk(path string, before, after any) {
	if unshown[path] || reflect.DeepEqual(before, after) {
		return
	}
	beforeMap, _ := before.(map[string]any)
	afterMap, _ := after.(map[string]any)
	keys := slices.Concat(slices.Collect(maps.Keys(beforeMap)), slices.Collect(maps.Keys(afterMap)))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		w.walk(strings.TrimPrefix(path+"."+key, "."), beforeMap[key], afterMap[key])
	}
	beforeList, _ := before.([]any)
	afterList, _ := after.([]any)
	for i := range max(len(beforeList), len(afterList)) {
		w.walk(path+"["+strconv.Itoa(i)+"]", itemOf(beforeList, i), itemOf(afterList, i))
	}
	if old, fresh := scalar(before), scalar(after); old != "" || fresh != "" {
		w.changes = append(w.changes, w.mask(path, old, fresh))
	}
}

func itemOf(list []any, i int) any {
	if i < len(list) {
		return list[i]
	}
	return nil
}

// scalar gives a value as JSON, or "" if it is none.
func scalar(value any) string {
	switch value.(type) {
	case nil, map[string]any, []any:
		return ""
	}
	encoded, _ := json.Marshal(value) //nolint:errchkjson // It came from JSON.
	return string(encoded)
}

// mask hides both sides if either holds a secret: the other is most likely its predecessor.
// With Blind, Secrets may be guessing about the old side, so that has no say.
func (w *walker) mask(path, before, after string) core.FieldChange {
	isData := w.isSecret && (strings.HasPrefix(path, "data") || strings.HasPrefix(path, "stringData"))
	secret := isData || !w.Blind && w.holdsSecret(before) || w.holdsSecret(after)
	show := func(value string, hidden bool) string {
		switch value = redact.Logins(value); {
		case value != "" && hidden:
			return redact.Mask
		case len(value) > longestValue:
			return strings.ToValidUTF8(value[:longestValue], "") + "…"
		}
		return value
	}
	return core.FieldChange{Path: w.Secrets.Text(path), Before: show(before, secret || w.Blind), After: show(after, secret)}
}

// holdsSecret also looks inside base64, where a secret that is part of a longer text has no fixed form.
func (w *walker) holdsSecret(value string) bool {
	if w.Secrets.Text(value) != value {
		return true
	}
	for word := range strings.FieldsSeq(strings.Trim(value, `"`)) {
		decoded, err := base64.StdEncoding.DecodeString(word)
		if text := string(decoded); err == nil && utf8.ValidString(text) && w.Secrets.Text(text) != text {
			return true
		}
	}
	return false
}
