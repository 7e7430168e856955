package helmrevision

import (
	"fmt"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"

	"fairlead.dev/internal/limits"
	"fairlead.dev/internal/text/yamlfile"
)

// outputSize is what the worker's parent will have to parse and hold. The worker parses it first, where that can be stopped.
type outputSize struct{ text, parsed yamlfile.Size }

// share is how much of the nearer limit the output takes, from 0 to 1.
func (s *outputSize) share() float64 {
	return max(float64(s.text.Bytes)/float64(limits.BuildBytes.Get()), float64(s.parsed.Values)/float64(limits.BuildValues.Get()))
}

func (s *outputSize) addRelease(revision *releasev1.Release) error {
	if err := s.text.Grow(yamlfile.Size{Bytes: int64(len(revision.Info.Notes))}); err != nil {
		return fmt.Errorf("NOTES.txt: %w", err)
	}
	if err := s.add(revision.Manifest); err != nil {
		return fmt.Errorf("the chart's output: %w", err)
	}
	for _, hook := range revision.Hooks {
		if err := s.add(hook.Manifest); err != nil {
			return fmt.Errorf("%s: %w", hook.Path, err)
		}
	}
	return nil
}

func (s *outputSize) add(manifests string) error {
	// Repeated keys cost the parser memory, and leave nothing in its result.
	if err := s.text.Grow(yamlfile.Size{Bytes: int64(len(manifests)), Values: int64(yamlfile.Separators(manifests))}); err != nil {
		return err
	}
	objects, err := Decode(manifests)
	for _, obj := range objects {
		var size yamlfile.Size
		Walk(obj.Object, func(value any) {
			text, _ := value.(string)
			size = size.Plus(yamlfile.Size{Bytes: int64(len(text)), Values: 1})
		})
		if size.Values > limits.DocumentValues.Get() {
			return fmt.Errorf("an object has more than %s", limits.DocumentValues.Stated())
		}
		if err := s.parsed.Grow(size); err != nil {
			return err
		}
	}
	return err
}

// Walk visits a decoded value, and every key and value below it.
func Walk(value any, visit func(any)) {
	visit(value)
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			visit(key)
			Walk(inner, visit)
		}
	case []any:
		for _, inner := range value {
			Walk(inner, visit)
		}
	}
}
