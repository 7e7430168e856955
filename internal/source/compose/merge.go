package compose

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/text"
	"fairlead.dev/internal/text/sopsfile"
	"fairlead.dev/internal/text/yamlfile"
)

// merge lays one YAML file over another. Its errors never quote them, since they may hold secrets.
func merge(baseName string, base artifact.Piece, overlayName string, overlay artifact.Piece) (artifact.Piece, error) {
	merged := map[string]any{}
	if err := mergeFile(merged, base); err != nil {
		return artifact.Piece{}, fmt.Errorf("the artifact's %s cannot be merged: %w", baseName, err)
	}
	if err := mergeFile(merged, overlay); err != nil {
		return artifact.Piece{}, fmt.Errorf("%s cannot be merged: %w", overlayName, err)
	}
	content, err := yaml.Marshal(merged)
	return artifact.Piece{Content: content}, err
}

func mergeFile(into map[string]any, file artifact.Piece) error {
	if file.BrokenCause != "" {
		return errors.New("it is a symlink that cannot be followed: " + file.BrokenCause)
	}
	content, err := text.Decode(file.Content)
	if err != nil {
		return fmt.Errorf("invalid YAML: %w", err)
	}
	if sopsfile.IsEncrypted(content) {
		return errors.New("it is encrypted with SOPS, and could not be decrypted afterwards")
	}
	if err := yamlfile.Check(content); err != nil {
		return err
	}
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(content)))
	for objects := 0; ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var fields map[string]any
		if err != nil || yaml.Unmarshal(document, &fields, keepDigits) != nil {
			return errors.New("it is not a valid YAML map")
		}
		if fields["apiVersion"] != nil && fields["kind"] != nil {
			if objects++; objects > 1 {
				return errors.New("it holds several objects, of which only one would be left")
			}
		}
		mergeMaps(into, fields)
	}
}

func keepDigits(decoder *json.Decoder) *json.Decoder {
	decoder.UseNumber()
	return decoder
}

func mergeMaps(into, overlay map[string]any) {
	for key, value := range overlay {
		below, wasMap := into[key].(map[string]any)
		if above, isMap := value.(map[string]any); wasMap && isMap {
			mergeMaps(below, above)
		} else {
			into[key] = value
		}
	}
}
