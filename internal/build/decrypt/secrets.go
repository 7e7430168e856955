package decrypt

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/getsops/sops/v3/stores"
	"go.yaml.in/yaml/v3"

	"fairlead.dev/internal/redact"
)

// variableName matches a name with any hyphens and dots, and up to the first.
var variableName = regexp.MustCompile(`\$\{#?(([\pL\p{Nd}_]+)[\w.-]*)`)

// addValue registers a decrypted value in the forms that a message could quote.
func addValue(secrets *redact.Set, value any) {
	text := stores.ValToString(value)
	secrets.Add(text, fmt.Sprint(value), strings.Trim(text, `"'`))
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
		secrets.Add(string(decoded))
	}
	// Substitution's errors quote a variable's name, which here may be a piece of a password.
	for _, match := range variableName.FindAllStringSubmatch(text, -1) {
		secrets.Add(strconv.Quote(match[1]), strconv.Quote(match[2]))
	}
}

// addPayload registers the values inside a file that was encrypted as a whole,
// because a build may go on to read it as dotenv, INI, YAML or JSON.
func addPayload(secrets *redact.Set, payload []byte) {
	if !utf8.Valid(payload) {
		return
	}
	for line := range strings.Lines(string(payload)) {
		if i := strings.IndexAny(line, "=:"); i >= 0 {
			addValue(secrets, strings.TrimSpace(line[i+1:]))
		}
	}
	decoder := yaml.NewDecoder(bytes.NewReader(payload))
	for {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return
		}
		addScalars(secrets, &document)
	}
}

func addScalars(secrets *redact.Set, node *yaml.Node) {
	if node.Kind == yaml.ScalarNode {
		addValue(secrets, node.Value)
	}
	for i, child := range node.Content {
		if isKey := node.Kind == yaml.MappingNode && i%2 == 0; !isKey {
			addScalars(secrets, child)
		}
	}
}
