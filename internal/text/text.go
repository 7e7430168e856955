// Package text is the one place where the bytes of a file become text.
package text

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ByteOrderMark is the mark as UTF-8.
const ByteOrderMark = "\ufeff"

// ErrEncoding is the cause of every Error.
var ErrEncoding = errors.New("the text is not UTF-8, or UTF-16 with a byte-order mark: save the file as UTF-8")

// Error gives the first line that is not text. It quotes nothing, since the file may be secret.
type Error struct{ Line int }

func (e *Error) Error() string { return fmt.Sprintf("line %d: %v", e.Line, ErrEncoding) }
func (e *Error) Unwrap() error { return ErrEncoding }

// Decode returns content as UTF-8 without its byte-order mark. It never guesses an encoding, and never replaces a byte.
func Decode(content []byte) ([]byte, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, err
	}
	// The library puts U+FFFD in place of damaged UTF-16.
	replaced := bytes.ContainsRune(decoded, '\ufffd') && !bytes.Equal(Encode(decoded, content), content)
	number := 0
	for line := range bytes.Lines(decoded) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 || replaced && bytes.ContainsRune(line, '\ufffd') {
			return nil, &Error{Line: number}
		}
	}
	return decoded, nil
}

// Encode undoes Decode: it returns decoded with the byte-order mark and the encoding of original.
func Encode(decoded, original []byte) []byte {
	for _, form := range []transform.Transformer{
		transform.Nop,
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder(),
		unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder(),
	} {
		// These encoders have no errors.
		if mark, _, _ := transform.Bytes(form, []byte(ByteOrderMark)); bytes.HasPrefix(original, mark) {
			encoded, _, _ := transform.Append(form, mark, decoded)
			return encoded
		}
	}
	return decoded
}
