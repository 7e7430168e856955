// Package helmchart prepares a chart, its values and its post-renderers for
// Helm, in memory and with no cluster.
package helmchart

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/build/decrypt"
	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/text"
	"fairlead.dev/internal/text/sopsfile"
	"fairlead.dev/internal/text/yamlfile"
)

// Archive is a packaged chart and what it takes to open it.
type Archive struct {
	Content []byte
	// ValuesFiles are merged, in order, to stand in for the chart's values.yaml.
	ValuesFiles []string
	// Decryptor is nil if no decryption is configured.
	Decryptor *decrypt.Decryptor
	// Secrets gains the values that are decrypted.
	Secrets *redact.Set
	// Derived, if set, learns the words of the files as they are published.
	Derived *redact.Derived
}

// Open unpacks and decrypts the chart.
func (a Archive) Open(ctx context.Context) (Source, error) {
	scan := &survey{keepsText: a.Derived != nil}
	if err := scan.check(bytes.NewReader(a.Content), 0); err != nil {
		return Source{}, err
	}
	files, err := archive.LoadArchiveFiles(bytes.NewReader(a.Content))
	if err != nil {
		return Source{}, fmt.Errorf("the artifact is not a chart archive: %w", err)
	}
	defaults, err := a.mergeValuesFiles(ctx, files)
	if err != nil {
		return Source{}, err
	}
	files = slices.DeleteFunc(files, func(file *archive.BufferedFile) bool {
		return strings.HasPrefix(file.Name, sourcev1.EmbeddedValuesDir+"/") || file.Name == "values.yaml" && len(a.ValuesFiles) > 0
	})
	for _, file := range files {
		if chartValues.MatchString(file.Name) {
			if file.Data, err = decodeValues(file.Data); err != nil {
				return Source{}, fmt.Errorf("%s: %w", file.Name, err)
			}
		}
		// Other files reach the cluster only if a template asks for them as they are.
		if path.Base(file.Name) == "values.yaml" || strings.Contains("/"+file.Name, "/templates/") {
			if file.Data, err = a.plain(ctx, file.Name, file.Data); err != nil {
				return Source{}, err
			}
		}
	}
	// This comes last, since a secret value that is made of public words is masked only once it has been decrypted.
	if a.Derived != nil {
		a.Derived.AddPublic(scan.texts...)
	}
	return Source{Files: files, Defaults: defaults}, nil
}

func (a Archive) mergeValuesFiles(ctx context.Context, files []*archive.BufferedFile) (map[string]any, error) {
	if len(a.ValuesFiles) == 0 {
		return nil, nil
	}
	byName := map[string][]byte{}
	for _, file := range files {
		byName[file.Name] = file.Data
	}
	merged := map[string]any{}
	for _, name := range a.ValuesFiles {
		content, found := byName[sourcev1.EmbeddedValuesDir+"/"+name]
		if !found {
			if content, found = byName[name]; !found {
				return nil, fmt.Errorf("the values file %s is not in the chart", name)
			}
		}
		content, err := decodeValues(content)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if content, err = a.plain(ctx, name, content); err != nil {
			return nil, err
		}
		values, err := ParseValues(content)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		merged = loader.MergeMaps(merged, values)
	}
	return merged, nil
}

func (a Archive) plain(ctx context.Context, name string, content []byte) ([]byte, error) {
	if !sopsfile.IsEncrypted(content) {
		return content, nil
	}
	if a.Decryptor == nil {
		return nil, fmt.Errorf("%s: it is encrypted with SOPS; set spec.decryption", name)
	}
	plain, err := a.Decryptor.Decrypt(ctx, name, content, a.Secrets)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return plain, nil
}

var (
	linePattern = regexp.MustCompile(`line \d+`)
	chartValues = regexp.MustCompile(`^(charts/[^/]+/)*values\.yaml$`)
)

// decodeValues comes before Helm's reader, which would take UTF-16 apart at the wrong bytes, and before the look for SOPS.
func decodeValues(content []byte) ([]byte, error) {
	decoded, err := text.Decode(content)
	if err != nil {
		return nil, fmt.Errorf("invalid YAML: %w", err)
	}
	return decoded, nil
}

// ParseValues reads a values file. Its error never quotes the text, which may be secret.
func ParseValues(content []byte) (map[string]any, error) {
	content, err := decodeValues(content)
	if err != nil {
		return nil, err
	}
	if err := yamlfile.Check(content); err != nil {
		return nil, err
	}
	values, err := loader.LoadValues(bytes.NewReader(content))
	if err == nil {
		return values, nil
	}
	if line := linePattern.FindString(err.Error()); line != "" {
		return nil, fmt.Errorf("%s: it is not valid YAML", line)
	}
	return nil, errors.New("it is not a YAML map")
}
