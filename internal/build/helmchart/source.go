package helmchart

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/fxamacker/cbor/v2"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"sigs.k8s.io/yaml"
)

// Source is a chart's files, decrypted. It can be sent to a worker process.
type Source struct {
	Files []*archive.BufferedFile
	// Defaults stand in for the chart's values.yaml, unless they are nil.
	Defaults Values
}

// Name returns the chart's name, or "" if Load is going to fail for the lack of one.
func (s Source) Name() string {
	var metadata struct{ Name string }
	for _, file := range s.Files {
		if file.Name == "Chart.yaml" {
			_ = yaml.Unmarshal(file.Data, &metadata)
		}
	}
	return metadata.Name
}

// ErrMissingDependency marks a chart that was packaged without one of its subcharts.
var ErrMissingDependency = errors.New("is named in Chart.yaml, but missing from the chart")

// Load parses the files, and makes the checks that the helm command makes and its library does not.
func (s Source) Load() (*chart.Chart, error) {
	for _, file := range s.Files {
		// An empty file reaches a worker as nil, which Helm would store otherwise.
		if file.Data == nil {
			file.Data = []byte{}
		}
	}
	loaded, err := loader.LoadFiles(s.Files)
	if err != nil {
		return nil, err
	}
	if s.Defaults != nil {
		loaded.Values = s.Defaults
	}
	if loaded.Metadata.Type == "library" {
		return nil, fmt.Errorf("%s is a library chart, which cannot be installed", loaded.Name())
	}
	for _, wanted := range loaded.Metadata.Dependencies {
		if !slices.ContainsFunc(loaded.Dependencies(), func(present *chart.Chart) bool { return present.Name() == wanted.Name }) {
			return nil, fmt.Errorf("the dependency %s %w", wanted.Name, ErrMissingDependency)
		}
	}
	return loaded, nil
}

// Values reach a worker process as they are. Templates tell an integer from
// a float, which JSON does not, and an empty list from none, which gob does not.
type Values map[string]any

// GobEncode implements gob.GobEncoder.
func (v Values) GobEncode() ([]byte, error) { return cbor.Marshal(map[string]any(v)) }

// GobDecode implements gob.GobDecoder.
func (v *Values) GobDecode(encoded []byte) error {
	mode, err := cbor.DecOptions{
		DefaultMapType: reflect.TypeFor[map[string]any](), IntDec: cbor.IntDecConvertSignedOrBigInt, UTF8: cbor.UTF8DecodeInvalid,
		MaxNestedLevels: math.MaxUint16, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32,
	}.DecMode()
	if err != nil {
		return err
	}
	return mode.Unmarshal(encoded, (*map[string]any)(v))
}
