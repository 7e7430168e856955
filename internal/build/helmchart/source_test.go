package helmchart

import (
	"bytes"
	"encoding/gob"
	"errors"
	"reflect"
	"testing"

	chart "helm.sh/helm/v4/pkg/chart/v2"
)

func load(t *testing.T, packed Archive) (*chart.Chart, error) {
	source, err := packed.Open(t.Context())
	if err != nil {
		return nil, err
	}
	return source.Load()
}

func TestValuesReachAWorkerAsTheyAre(t *testing.T) {
	for _, values := range []Values{nil, {}, {
		"integer": int64(1<<53 + 1), "negative": int64(-1), "float": 3.0, "null": nil, "binary": "\xff",
		"list": []any{}, "map": map[string]any{}, "nested": []any{map[string]any{"a": true}, nil},
	}} {
		var pipe bytes.Buffer
		var got Source
		if err := errors.Join(gob.NewEncoder(&pipe).Encode(Source{Defaults: values}), gob.NewDecoder(&pipe).Decode(&got)); err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(got.Defaults, values) {
			t.Errorf("sent %#v, got %#v", values, got.Defaults)
		}
	}
}
