package diff

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	contextLines = 3
	// longestContext cuts unchanged lines only.
	longestContext = 200

	indentation = "  "
	itemLabel   = "-"

	unchanged = ' '
	removed   = '-'
	added     = '+'
)

// line is one line of YAML, of the old version, the new one or both.
type line struct {
	op   byte
	text string
	// path leads to the map, list or text that holds the line.
	path string
}

func indent(lines []line) {
	for i := range lines {
		lines[i].text = indentation + lines[i].text
	}
}

// asItem indents lines, and puts a dash before the first one of each version.
func asItem(lines []line) []line {
	firstOld := slices.IndexFunc(lines, func(l line) bool { return l.op != added })
	firstNew := slices.IndexFunc(lines, func(l line) bool { return l.op != removed })
	if later := max(firstOld, firstNew); later > 0 && lines[later].op == unchanged {
		// It has the dash in one version only.
		lines = slices.Insert(lines, later, lines[later])
		lines[later].op, lines[later+1].op = removed, added
		if later == firstNew {
			firstNew++
		}
	}
	for i := range lines {
		if i == firstOld || i == firstNew {
			lines[i].text = itemLabel + " " + lines[i].text
		} else {
			lines[i].text = indentation + lines[i].text
		}
	}
	return lines
}

// unified keeps the changed lines and their context. Where diff -p has a function, each heading has the path of the first change.
func unified(lines []line) string {
	shown := make([]bool, len(lines))
	for i, l := range lines {
		for j := max(i-contextLines, 0); l.op != unchanged && j <= min(i+contextLines, len(lines)-1); j++ {
			shown[j] = true
		}
	}
	var out strings.Builder
	oldLines, newLines := 0, 0
	for start, end := 0, 0; start < len(lines); start = end {
		for end < len(lines) && shown[end] == shown[start] {
			end++
		}
		hunk := lines[start:end]
		oldCount, newCount := countWithout(hunk, added), countWithout(hunk, removed)
		if shown[start] {
			writeHunk(&out, fmt.Sprintf("@@ -%s +%s @@", span(oldLines, oldCount), span(newLines, newCount)), hunk)
		}
		oldLines, newLines = oldLines+oldCount, newLines+newCount
	}
	return out.String()
}

func countWithout(lines []line, op byte) (count int) {
	for _, l := range lines {
		if l.op != op {
			count++
		}
	}
	return count
}

// span numbers count lines that follow preceding others. An empty span names the line before it.
func span(preceding, count int) string { return fmt.Sprintf("%d,%d", preceding+min(count, 1), count) }

func writeHunk(out *strings.Builder, heading string, hunk []line) {
	first := slices.IndexFunc(hunk, func(l line) bool { return l.op != unchanged })
	out.WriteString(strings.TrimSpace(heading+" "+hunk[first].path) + "\n")
	for _, l := range hunk {
		if l.op == unchanged && len(l.text) > longestContext {
			l.text = strings.ToValidUTF8(l.text[:longestContext], "") + "…"
		}
		out.WriteString(string(rune(l.op)) + l.text + "\n")
	}
}

// Lines returns the lines of a diff for people to read. A new object needs no heading.
func Lines(diff string) []string {
	if strings.HasPrefix(diff, "@@ -0,0 ") {
		_, diff, _ = strings.Cut(diff, "\n")
	}
	return strings.FieldsFunc(diff, func(r rune) bool { return r == '\n' })
}

// Printable spells out what would break a line or steer a terminal.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || r == '\t' {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
