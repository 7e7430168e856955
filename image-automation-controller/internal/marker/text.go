package marker

import (
	"regexp"
	"strings"

	"fairlead.dev/internal/text"
)

// The parser counts the last three as line breaks too.
var lineBreak = regexp.MustCompile("\r\r\n|\r\n|[\r\n\u0085\u2028\u2029]")

// source is a file as UTF-8, with all else as it was saved.
type source struct {
	content string
	lines   []line
}

// line holds offsets. It leaves out a byte-order mark before it and the break after it.
type line struct{ start, end int }

// index finds the lines, and returns the text in a form whose lines and columns the parser counts alike.
func (t *source) index() string {
	var plain strings.Builder
	start := 0
	for _, gap := range append(lineBreak.FindAllStringIndex(t.content, -1), []int{len(t.content), len(t.content)}) {
		body := strings.TrimLeft(t.content[start:gap[0]], text.ByteOrderMark)
		t.lines = append(t.lines, line{gap[0] - len(body), gap[0]})
		plain.WriteString(body)
		if ending := t.content[gap[0]:gap[1]]; strings.HasPrefix(ending, "\r") {
			plain.WriteByte('\n')
		} else {
			plain.WriteString(ending)
		}
		start = gap[1]
	}
	return plain.String()
}

// offset finds a column, which counts characters from 1.
func (t *source) offset(on line, column int) int {
	for i := range t.content[on.start:on.end] {
		if column--; column == 0 {
			return on.start + i
		}
	}
	return on.end
}
