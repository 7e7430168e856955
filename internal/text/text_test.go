package text

import (
	"bytes"
	"errors"
	"testing"
)

func TestTextIsReadAndWrittenBackInItsForm(t *testing.T) {
	for content, want := range map[string]string{
		"":                              "",
		"a":                             "a",
		"é\r\n\ufffd":                   "é\r\n\ufffd",
		"\ufeffé\ufffd":                 "é\ufffd",
		"\xff\xfe":                      "",
		"\xff\xfe\xe9\x00\n\x00":        "é\n",
		"\xfe\xff\x00\xe9\xff\xfd":      "é\ufffd",
		"\xff\xfe\x3d\xd8\x00\xdea\x00": "😀a",
	} {
		got, err := Decode([]byte(content))
		if err != nil || string(got) != want {
			t.Errorf("%q: got %q, %v", content, got, err)
		}
		if again := Encode(got, []byte(content)); string(again) != content {
			t.Errorf("%q came back as %q", content, again)
		}
	}
}

func TestOtherEncodingsAreRefusedWithTheirLine(t *testing.T) {
	for _, c := range []struct {
		name, content string
		line          int
	}{
		{"Latin-1", "a\ncaf\xe9\n", 2},
		{"Latin-1 after a mark", "\ufeffcaf\xe9", 1},
		{"UTF-16 little-endian without a mark", "a\x00\n\x00", 1},
		{"UTF-16 big-endian without a mark", "\x00a\x00\n", 1},
		{"UTF-32 little-endian", "\xff\xfe\x00\x00a\x00\x00\x00", 1},
		{"UTF-32 big-endian", "\x00\x00\xfe\xff\x00\x00\x00a", 1},
		{"half a surrogate pair", "\xff\xfe\n\x00\x3d\xd8a\x00", 2},
		{"UTF-16 cut short", "\xff\xfea\x00b", 1},
	} {
		got, err := Decode([]byte(c.content))
		if refusal := new(Error); got != nil || !errors.As(err, &refusal) || refusal.Line != c.line {
			t.Errorf("%s: got %q, %v", c.name, got, err)
		}
	}
}

func FuzzNoByteIsLost(f *testing.F) {
	f.Add([]byte("\xff\xfe\x3d\xd8\x00\xde"))
	f.Add([]byte("\ufeff\ufeffa"))
	f.Fuzz(func(t *testing.T, content []byte) {
		if decoded, err := Decode(content); err == nil && !bytes.Equal(Encode(decoded, content), content) {
			t.Errorf("%q was read as %q", content, decoded)
		}
	})
}
