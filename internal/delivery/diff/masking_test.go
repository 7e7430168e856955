package diff

import (
	"encoding/base64"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/internal/redact"
)

func TestSecretsAreMaskedInAnyShape(t *testing.T) {
	masking := Masking{Secrets: &redact.Set{}}
	masking.Secrets.Add("hunter22", "4711")
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for _, test := range []struct {
		reason, kind string
		data         any
		masked       bool
	}{
		{"A secret may be encoded as part of a longer text.", "ConfigMap", "Basic " + encode("user:hunter22"), true},
		{"A secret may have become a number.", "ConfigMap", int64(4711), true},
		{"A Secret's data is secret even if it is no map.", "Secret", []any{"unknown"}, true},
		{"Base64 alone is no secret.", "ConfigMap", encode("user:guest"), false},
	} {
		before := &unstructured.Unstructured{Object: map[string]any{"kind": test.kind}}
		changes := masking.Fields(before, &unstructured.Unstructured{Object: map[string]any{"kind": test.kind, "data": test.data}})
		if len(changes) != 1 || (changes[0].After == redact.Mask) != test.masked {
			t.Errorf("%s Got %+v", test.reason, changes)
		}
	}
}
