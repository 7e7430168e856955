package yamlfile

import (
	"bytes"
	"errors"

	"fairlead.dev/internal/text"
)

// Text decodes a YAML file, and gives it LF line ends.
func Text(path string, content []byte) ([]byte, error) {
	decoded, err := text.Decode(content)
	if refusal := new(text.Error); errors.As(err, &refusal) {
		return nil, Errorf(path, refusal.Line, "invalid YAML: %w", text.ErrEncoding)
	}
	return Normalize(decoded), err
}

// Normalize returns decoded text with LF line ends, and no byte-order mark at the start of a line. It keeps line numbers.
func Normalize(decoded []byte) []byte {
	for bytes.HasPrefix(decoded, []byte(text.ByteOrderMark)) {
		decoded = decoded[len(text.ByteOrderMark):]
	}
	// Files that were joined together have a mark at the start of each.
	for _, pair := range [][2]string{{"\r\r\n", "\n"}, {"\r\n", "\n"}, {"\r", "\n"}, {"\n" + text.ByteOrderMark, "\n"}} {
		if bytes.Contains(decoded, []byte(pair[0])) {
			decoded = bytes.ReplaceAll(decoded, []byte(pair[0]), []byte(pair[1]))
		}
	}
	return decoded
}
