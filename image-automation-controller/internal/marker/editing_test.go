package marker

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

var markers = strings.NewReplacer("@M", `# {"$imagepolicy": "ns:web:tag"}`)

// In each file, «old|new» is the text before and after the edit.
var edits = []struct{ reason, file, value string }{
	{"line ends and spaces stay", "---\r\n# c\r\na:   «x|v2»   @M\r\nb: >\r\n  t\r\n", "v2"},
	{"old Macs end lines with CR", "a: 1\rb: «x|v2» @M\r", "v2"},
	{"a byte-order mark is no column", "\ufeffa: «x|v2» @M\n\ufeff---\nb: 1\n", "v2"},
	{"columns count characters", "größe😀: «x|v2» @M", "v2"},
	{"the parser breaks lines at U+2028", "a: 'x\u2028  y'\nb: «x|v2» @M", "v2"},
	{"double quotes stay", `a: "«x\"#|1.20»" @M`, "1.20"},
	{"single quotes stay", `a: '«it''s|1.20»' @M`, "1.20"},
	{"a tag that looks like a float is quoted", `a: «1.19|"1.20"» @M`, "1.20"},
	{"a string does not become an integer", `a: «abc|"1234567"» @M`, "1234567"},
	{"nor a float", `a: «abc|"12e4567"» @M`, "12e4567"},
	{"nor a boolean", `a: «abc|"on"» @M`, "on"},
	{"nor a date", `a: «abc|"2025-03-01"» @M`, "2025-03-01"},
	{"an integer stays one", `a: «41|42» @M`, "42"},
	{"unless it would lose a digit", `a: «41|"042"» @M`, "042"},
	{"an empty value is filled", "a:«| v2» @M\nb: 1", "v2"},
	{"an anchor and a tag stay", "a: &t !!str «x|v2» @M\nb: *t", "v2"},
	{"a list item", "- «x|v2» @M", "v2"},
	{"a value below its key", "a:\n  «x|v2» @M", "v2"},
	{"flow style over lines", "{\n a: «x|v2», @M\n b: y}", "v2"},
	{"flow style on one line", "i: {tag: «x|v2», repository: y} @M", "v2"},
	{"a folded scalar", "a: >- @M\n  «x|v2»\nb: 1", "v2"},
	{"later documents", "a: 1\n---\n---\nb: «x|v2» @M\n...\n", "v2"},
	{"no spaces", `a: «x|v2» #{"$imagepolicy":"ns:web:tag"}`, "v2"},
	{"a line that is commented out", "# a: x @M\nb: «x|v2» @M", "v2"},
}

func versions(file string) (before, after string) {
	head, rest, _ := strings.Cut(markers.Replace(file), "«")
	old, rest, _ := strings.Cut(rest, "|")
	replacement, tail, _ := strings.Cut(rest, "»")
	return head + old + tail, head + replacement + tail
}

func TestOnlyTheMarkedValueChanges(t *testing.T) {
	for _, c := range edits {
		before, after := versions(c.file)
		for i, saved := range []encoding.Encoding{
			unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		} {
			content, _ := saved.NewEncoder().Bytes([]byte(before))
			want, _ := saved.NewEncoder().Bytes([]byte(after))
			file, err := Scan(content)
			if err != nil || len(file.Markers) != 1 || len(file.Problems) > 0 {
				t.Fatalf("%s, encoding %d: found %+v, %v", c.reason, i, file, err)
			}
			if got, err := file.Replace(map[int]string{0: c.value}); err != nil || !bytes.Equal(got, want) {
				t.Errorf("%s, encoding %d: got %q, %v", c.reason, i, got, err)
			}
		}
	}
}

func TestWhatCannotBeEditedIsExplained(t *testing.T) {
	for _, c := range []struct{ reason, file, want string }{
		{"a block's text is no comment", "a: |\n  b: x @M\n", "2 the marker is not a comment"},
		{"nor is a string's", "a: 'x @M'\n", "1 the marker is not a comment"},
		{"a marker stands alone", "@M\na: x\n", "1 the marker is not a comment"},
		{"an alias has no text", "a: &t x\nb: *t @M\n", "2 the value is an alias"},
		{"several values could be meant", "a: [x, y] @M\n", "several values"},
		{"the namespace is missing", `a: x # {"$imagepolicy": "web"}`, "not namespace:name"},
		{"a brace is missing", `a: x # {"$imagepolicy": "ns:web"`, "of the form"},
		{"UTF-16 without a mark could hide a marker", "a\x00:\x00", "line 1: the text is not UTF-8"},
		{"an edit would lose the bytes of Latin-1", "a: x @M\n# caf\xe9", "line 2: the text is not UTF-8"},
		{"the file is broken", "a: [\nb: x @M\n", "does not parse"},
		{"values cost more memory than text", "a: x @M\nb: [" + strings.Repeat("1,", 600_000) + "]", "--max-marked-file-bytes"},
		{"the MAC covers plain values too", "a: x @M\nsops:\n  mac: ENC[AES256_GCM,data:x]\n", "SOPS"},
	} {
		file, err := Scan([]byte(markers.Replace(c.file)))
		if got := fmt.Sprint(err); err == nil && (len(file.Markers) > 0 || !strings.Contains(fmt.Sprint(file.Problems), c.want)) || err != nil && !strings.Contains(got, c.want) {
			t.Errorf("%s: got %+v, %v", c.reason, file, err)
		}
	}
}

func TestMergingCarriesOnlyMarkedValues(t *testing.T) {
	for _, c := range []struct{ reason, ours, theirs, want string }{
		{"their value joins our text", "b: 1\na: x @M", `a: "1.20" @M`, "b: 1\na: \"1.20\" @M false true"},
		{"our value wins a clash", "a: v3 @M", "a: v2 @M", "a: v3 @M true true"},
		{"their other text is never dropped", "a: v3 @M", "a: v2 @M\nb: 1", " false false"},
		{"nor is their indentation", "a: v3 @M", " a: v2 @M", " false false"},
	} {
		merged, clashed, ok := Merge([]byte(markers.Replace("a: x @M")), []byte(markers.Replace(c.ours)), []byte(markers.Replace(c.theirs)))
		if got := fmt.Sprintf("%s %t %t", merged, clashed, ok); got != markers.Replace(c.want) {
			t.Errorf("%s: got %q", c.reason, got)
		}
	}
}

func FuzzAnEditReadsBackAndTouchesNothingElse(f *testing.F) {
	for _, c := range edits {
		before, _ := versions(c.file)
		f.Add([]byte(before), c.value)
	}
	f.Fuzz(func(t *testing.T, content []byte, value string) {
		file, err := Scan(content)
		if err != nil {
			return
		}
		if same, err := file.Replace(nil); err != nil || !bytes.Equal(same, content) {
			t.Fatalf("no edit gives %q, %v", same, err)
		}
		for i := range file.Markers {
			edited, err := file.Replace(map[int]string{i: value})
			if err != nil {
				continue
			}
			again, err := Scan(edited)
			if err != nil || len(again.Markers) != len(file.Markers) || again.Markers[i].Value != value || !bytes.Equal(again.blanked(), file.blanked()) {
				t.Fatalf("the edit gives %q, %v", edited, err)
			}
		}
	})
}
