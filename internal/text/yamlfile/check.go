package yamlfile

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v3"

	"fairlead.dev/internal/limits"
)

// Check holds a file that another library will read, such as Helm's values, to the limits on one
// document, on aliases and on nesting. It leaves wrong syntax for that library to report.
func Check(content []byte) error {
	if int64(Separators(content)) > limits.DocumentValues.Get() {
		return tooDense(limits.DocumentValues)
	}
	var parser Parser
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if invalid := decoder.Decode(&document) != nil; invalid {
			return nil
		}
		for _, root := range document.Content {
			if err := (expansion{parser: &parser}).walk(root); err != nil {
				return err
			}
		}
	}
}

func tooDense(limit *limits.Amount) error {
	return fmt.Errorf("the file has more commas, colons and list items than the limit of %s", limit.Stated())
}

// walk visits what node would copy.
func (e expansion) walk(from *yaml.Node) error {
	if line, err := e.enter(from); err != nil {
		return fmt.Errorf("line %d: %w", line, err)
	}
	if from.Kind == yaml.AliasNode {
		return e.walk(from.Alias)
	}
	for _, child := range from.Content {
		if err := e.walk(child); err != nil {
			return err
		}
	}
	return nil
}
