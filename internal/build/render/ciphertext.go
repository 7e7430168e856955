package render

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/text/sopsfile"
)

// ciphertext matches a whole value, so that text which only mentions the format passes.
var ciphertext = regexp.MustCompile(regexp.QuoteMeta(sopsfile.ValuePrefix) + `data:[\w+/=]*,iv:[\w+/=]+,tag:[\w+/=]+,type:\w+\]`)

// holdsCiphertext finds what decrypting whole files cannot reach, such as a
// value pasted from an encrypted file.
func holdsCiphertext(content map[string]any) bool {
	if mapAt(content, "sops") != nil || containsCiphertext(content) {
		return true
	}
	field := "binaryData"
	if groupKind(content) == "/Secret" {
		field = "data"
	}
	for _, value := range mapAt(content, field) {
		encoded, _ := value.(string)
		if decoded, _ := base64.StdEncoding.DecodeString(encoded); ciphertext.Match(decoded) {
			return true
		}
	}
	return false
}

func containsCiphertext(value any) bool {
	switch value := value.(type) {
	case string:
		return strings.Contains(value, sopsfile.ValuePrefix) && ciphertext.MatchString(value)
	case []any:
		return slices.ContainsFunc(value, containsCiphertext)
	case map[string]any:
		for _, child := range value {
			if containsCiphertext(child) {
				return true
			}
		}
	}
	return false
}

func ciphertextError(object manifest.Object, canDecrypt bool) error {
	advice := "set spec.decryption"
	if canDecrypt {
		advice = "only whole SOPS files are decrypted, so encrypt the file itself"
	}
	return fmt.Errorf("%s: it is encrypted with SOPS: %s, or label it fairlead.dev/decrypt: disabled to apply it as it is", object.Describe(), advice)
}
