// Package helmrevision reads what Helm has rendered or stored, for the controller
// and the command alike: which objects a revision puts in the cluster, and whether
// one that someone else made is the one that a HelmRelease asks for.
package helmrevision

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
	sigsyaml "sigs.k8s.io/yaml"

	"fairlead.dev/internal/compat/flux"
)

// Object is one object of a chart's output. It may have no name.
type Object struct {
	*unstructured.Unstructured
	// Template is the chart's file that it came from, if Helm has noted that.
	Template string
	// AsWritten is set if a translation has changed the object.
	AsWritten *unstructured.Unstructured
}

var sourceComment = regexp.MustCompile(`(?m)^# Source: (.+)$`)

// Decode reads a stream of manifests. Its errors quote none of the text.
func Decode(manifests string) ([]Object, error) { return decodeUpTo(manifests, math.MaxInt) }

// decodeUpTo stops once it has that many objects.
func decodeUpTo(manifests string, enough int) ([]Object, error) {
	var objects []Object
	reader := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(manifests)))
	for document := 1; len(objects) < enough; document++ {
		text, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		var raw json.RawMessage
		var content map[string]any
		if err != nil || yaml.Unmarshal(text, &raw) != nil || len(raw) > 0 && kjson.Unmarshal(raw, &content) != nil {
			return nil, fmt.Errorf("document %d is not a YAML map", document)
		}
		var template string
		if match := sourceComment.FindSubmatch(text); match != nil {
			template = string(match[1])
		}
		switch obj := (&unstructured.Unstructured{Object: content}); {
		case obj.IsList():
			err := obj.EachListItem(func(item runtime.Object) error {
				inner, _ := item.(*unstructured.Unstructured)
				objects = append(objects, Object{Unstructured: inner, Template: template})
				return nil
			})
			if err != nil {
				return nil, fmt.Errorf("document %d is not a list of objects", document)
			}
		case len(content) > 0:
			objects = append(objects, Object{Unstructured: obj, Template: template})
		}
	}
	return objects, nil
}

// Encode reverses Decode.
func Encode(objects []Object) (string, error) {
	var stream strings.Builder
	for _, obj := range objects {
		text, err := sigsyaml.Marshal(obj.Object)
		if err != nil {
			return "", err
		}
		stream.WriteString("---\n" + string(text))
	}
	return stream.String(), nil
}

// MayDrift reports whether an object opts out of drift detection, by label or annotation.
func MayDrift(obj *unstructured.Unstructured) bool {
	const key = flux.HelmGroup + "/driftDetection"
	return strings.EqualFold(obj.GetLabels()[key], "disabled") || strings.EqualFold(obj.GetAnnotations()[key], "disabled")
}
