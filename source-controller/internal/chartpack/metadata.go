// Package chartpack packages a Helm chart that lies in a source, in memory and
// reproducibly, and looks into chart archives. Values may be encrypted, so it
// parses nothing but Chart.yaml and the files that list dependencies, and its
// errors name a line and never quote one.
package chartpack

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"
	"sigs.k8s.io/yaml"

	"fairlead.dev/internal/text/yamlfile"
)

const (
	metadataFile = "Chart.yaml"
	// Parsed YAML takes many times its size.
	maxMetadataBytes = 1 << 20
)

// Metadata is the part of Chart.yaml that packaging needs. Helm's own type would
// bring all of Kubernetes' with it.
type Metadata struct {
	Name         string       `json:"name"`
	Version      string       `json:"version"`
	Dependencies []Dependency `json:"dependencies"`
}

// Dependency is an entry of Chart.yaml or Chart.lock.
type Dependency struct {
	Name       string `json:"name"`
	Version    string `json:"version"`
	Repository string `json:"repository"`
}

var lineNumber = regexp.MustCompile(`yaml: (line \d+)`)

// decode reads YAML as Helm does.
func decode(name string, content []byte, into any) error {
	if len(content) > maxMetadataBytes {
		return fmt.Errorf("%s is larger than %d bytes", name, maxMetadataBytes)
	}
	if err := yamlfile.Check(content); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	err := yaml.Unmarshal(content, into)
	if err == nil {
		return nil
	}
	if match := lineNumber.FindStringSubmatch(err.Error()); match != nil {
		return fmt.Errorf("%s is not valid YAML at %s", name, match[1])
	}
	return fmt.Errorf("%s is not valid YAML, or one of its fields has the wrong type", name)
}

func parseMetadata(name string, content []byte) (Metadata, error) {
	var metadata Metadata
	if err := decode(name, content, &metadata); err != nil {
		return Metadata{}, err
	}
	if !isName(metadata.Name) {
		return Metadata{}, fmt.Errorf("the name in %s is missing or not that of a chart", name)
	}
	if _, err := semver.NewVersion(metadata.Version); err != nil {
		return Metadata{}, fmt.Errorf("the version in %s is missing or not a semantic version", name)
	}
	return metadata, nil
}

// isName reports whether a chart's name can serve as a folder's.
func isName(name string) bool {
	return name != "" && name != "." && name != ".." && len(name) <= 250 && !strings.ContainsAny(name, "/\\\x00\n")
}

// isHigher compares two versions that parseMetadata has accepted.
func isHigher(version, other string) bool {
	return semver.MustParse(version).GreaterThan(semver.MustParse(other))
}
