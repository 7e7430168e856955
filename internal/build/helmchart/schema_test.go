package helmchart

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	chart "helm.sh/helm/v4/pkg/chart/v2"
)

func TestWhatAValuesSchemaMayReferTo(t *testing.T) {
	served := map[string]string{
		"https://schemas.test/text.json":  `{"type": "string"}`,
		"https://schemas.test/count.json": `{"$ref": "whole.json"}`,
		"https://schemas.test/whole.json": `{"type": "integer"}`,
		"https://schemas.test/local.json": `{"$ref": "file:///other.json"}`,
	}
	fetch := func(url string) ([]byte, error) {
		if served[url] == "" {
			return nil, errors.New("not served")
		}
		return []byte(served[url]), nil
	}
	const refused = "only to http and https"
	for schema, want := range map[string]string{
		`{"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"}`:     "",
		`{"properties": {"a": {"$ref": "#/$defs/b"}}, "$defs": {"b": {"minimum": 1}}}`: "",
		`{"properties": {"a": {"$ref": "https://schemas.test/count.json"}}}`:           "",
		`{"properties": {"a": {"$ref": "https://schemas.test/text.json"}}}`:            "at '/a': got number, want string",
		`{"$ref": "urn:example:any"}`:                                                  "",
		`{"$ref": "https://schemas.test/missing.json"}`:                                "not served",
		`{"$ref": "https://schemas.test/local.json"}`:                                  refused,
		`{"$ref": "FILE:///other.json"}`:                                               refused,
		`{"$ref": "other.json"}`:                                                       refused,
		`{"$dynamicRef": "other.json"}`:                                                refused,
		`{"$schema": "file:///other.json"}`:                                            refused,
		`{"$id": "file:///dir/", "$ref": "other.json"}`:                                refused,
	} {
		parent := &chart.Chart{Metadata: &chart.Metadata{Name: "parent"}}
		parent.AddDependency(&chart.Chart{Metadata: &chart.Metadata{Name: "sub"}, Schema: []byte(schema)})
		err := Validate(parent, map[string]any{"sub": map[string]any{"a": int64(3)}}, fetch)
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", schema, err, want)
		}
	}
}
