package helmchart

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// schemaURL is where Helm takes a chart's schema to be, so a schema may refer to itself by it.
const schemaURL = "file:///values.schema.json"

// SchemaFetcher downloads a schema that another refers to, by an http or https URL.
type SchemaFetcher func(url string) ([]byte, error)

// Load implements the schema library's loader.
func (fetch SchemaFetcher) Load(url string) (any, error) {
	switch scheme, _, _ := strings.Cut(strings.ToLower(url), ":"); scheme {
	case "urn":
		// As with Helm, a name that leads nowhere admits any value.
		return true, nil
	case "http", "https":
		content, err := fetch(url)
		if err != nil {
			return nil, err
		}
		return jsonschema.UnmarshalJSON(bytes.NewReader(content))
	}
	return nil, errors.New("a values schema may refer only to http and https URLs")
}

// Validate checks coalesced values against the schemas of a chart and its subcharts.
// It stands in for Helm's check, which opens any file and address that a schema names.
func Validate(c *chart.Chart, values map[string]any, fetch SchemaFetcher) error {
	var errs []error
	if c.Schema != nil {
		if err := validate(c.Schema, values, fetch); err != nil {
			errs = append(errs, fmt.Errorf("the values schema of %s: %w", c.Name(), err))
		}
	}
	for _, subchart := range c.Dependencies() {
		// Coalescing has refused anything but a map.
		if own, ok := values[subchart.Name()].(map[string]any); ok {
			errs = append(errs, Validate(subchart, own, fetch))
		}
	}
	return errors.Join(errs...)
}

func validate(text []byte, values map[string]any, fetch SchemaFetcher) error {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(fetch)
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return err
	}
	schema, err := compiler.Compile(schemaURL)
	if err != nil {
		return err
	}
	if err := schema.Validate(values); err != nil {
		// The first line only names schemaURL.
		_, problems, _ := strings.Cut(err.Error(), "\n")
		return fmt.Errorf("the values do not meet it:\n%s", problems)
	}
	return nil
}
