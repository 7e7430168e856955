package fieldset

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func entryWith(fields string) metav1.ManagedFieldsEntry {
	entry := metav1.ManagedFieldsEntry{FieldsV1: &metav1.FieldsV1{}}
	entry.FieldsV1.SetRawBytes([]byte(fields))
	return entry
}

func TestAPointerFindsItsFieldInEachKindOfList(t *testing.T) {
	obj := map[string]any{
		"ports":      []any{map[string]any{"port": int64(80), "name": "a"}, map[string]any{"port": int64(443), "name": "b"}},
		"finalizers": []any{"x", "y"},
		"args":       []any{"one"},
	}
	const ports, finalizers = `"f:ports":{"k:{\"port\":443}":{".":{},"f:name":{},"f:port":{}}}`, `"f:finalizers":{"v:\"y\"":{}}`
	for _, c := range []struct {
		fields, pointer string
		has             bool
		without         string
	}{
		{ports, "ports/1/name", true, `"f:ports":{"k:{\"port\":443}":{".":{},"f:port":{}}}`},
		{ports, "ports/1", true, ""},
		{ports, "ports", true, ""},
		{ports, "ports/0/name", false, ports},
		{ports, "ports/2", false, ports},
		{finalizers, "finalizers/1", true, ""},
		{finalizers, "finalizers/0", false, finalizers},
		{`"f:args":{},"f:other":{}`, "args/0", false, `"f:other":{}`},
		{`"f:map":{".":{},"f:a":{}}`, "map/a", true, ""},
		{`"f:map":{".":{},"f:a":{},"f:b":{}}`, "map/a", true, `"f:map":{".":{},"f:b":{}}`},
		{`"f:map":{}`, "map/a", false, `"f:map":{}`},
	} {
		entry, pointer := entryWith("{"+c.fields+"}"), strings.Split(c.pointer, "/")
		if got := Has(entry, obj, pointer...); got != c.has {
			t.Errorf("%s has %s: %t", c.fields, c.pointer, got)
		}
		if got := string(Encode(Without(Of(entry), obj, pointer)).GetRawBytes()); got != "{"+c.without+"}" {
			t.Errorf("%s without %s is %s", c.fields, c.pointer, got)
		}
	}
}

func TestExclusiveFieldsAreNamedWithoutTheKeysOfLists(t *testing.T) {
	mine := entryWith(`{"f:spec":{"f:env":{"k:{\"name\":\"secret\"}":{"f:name":{},"f:value":{}}},"f:own":{},"f:map":{},"f:shared":{}}}`)
	theirs := entryWith(`{"f:spec":{"f:map":{"f:a":{}},"f:shared":{}}}`)
	if got := strings.Join(Names(Exclusive(Of(mine), Of(theirs))), " "); got != "spec.env spec.own" {
		t.Errorf("got %s", got)
	}
}
