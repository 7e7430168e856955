package render

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
)

// FoldStringData moves a Secret's stringData into its data, as the API server
// would. Applied as stringData, a key would stay in the live Secret after it
// has left the manifest. Call it after substitution. Other objects pass through.
func FoldStringData(object manifest.Object) (manifest.Object, error) {
	if object.Group != "" || object.Kind != "Secret" {
		return object, nil
	}
	content := object.Content().Object
	if _, found := content["stringData"]; !found {
		return object, nil
	}
	for _, field := range []string{"data", "stringData"} {
		if _, isMap := content[field].(map[string]any); !isMap && content[field] != nil {
			return manifest.Object{}, fmt.Errorf("%s: %s must be a map of strings", object.Describe(), field)
		}
	}
	plain, _ := content["stringData"].(map[string]any)
	data, _ := content["data"].(map[string]any)
	if data == nil {
		data = map[string]any{}
	}
	for _, key := range slices.Sorted(maps.Keys(plain)) {
		// A key with no value is the empty string to the API server too.
		text, isString := plain[key].(string)
		if !isString && plain[key] != nil {
			return manifest.Object{}, fmt.Errorf("%s: stringData.%s is not a string: put its value in quotes", object.Describe(), key)
		}
		data[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	delete(content, "stringData")
	if len(data) > 0 {
		content["data"] = data
	}
	return manifest.New(content, object.Origin)
}

// noteSecretValues registers a built Secret's values, wherever they came from.
func noteSecretValues(content map[string]any, secrets *redact.Set) {
	for _, value := range mapAt(content, "stringData") {
		if value != nil {
			secrets.Add(fmt.Sprint(value))
		}
	}
	for _, value := range mapAt(content, "data") {
		if value == nil {
			continue
		}
		// What is not base64 is a mistake or a variable, and secret all the same.
		text := fmt.Sprint(value)
		if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
			text = string(decoded)
		}
		secrets.Add(text)
	}
}
