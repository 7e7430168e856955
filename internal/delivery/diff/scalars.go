package diff

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
	"go.yaml.in/yaml/v3"

	"fairlead.dev/internal/redact"
)

// scalarLine is one line of a scalar's YAML.
type scalarLine struct {
	// raw is compared, and never shown.
	raw string
	// masked has the known secret values masked, and hidden all of the value.
	masked, hidden string
	holdsSecret    bool
}

// scalars compares two scalars line by line. Either may be absent.
func (c *comparer) scalars(at place, label string, before, after any) (lines []line) {
	same, declared := reflect.DeepEqual(before, after), c.declared[leaf{at.field, asJSON(after)}]
	if same && !declared && !at.required {
		return nil
	}
	old, fresh := c.split(at, label, before), c.split(at, label, after)
	edits := lcs.DiffLines(rawLines(old), rawLines(fresh))
	var secretGoes, secretComes bool
	for _, edit := range edits {
		secretGoes = secretGoes || anyHoldsSecret(old[edit.Start:edit.End])
		secretComes = secretComes || anyHoldsSecret(fresh[edit.ReplStart:edit.ReplEnd])
	}
	// What a secret replaces, or is replaced by, is most likely another version of it.
	// When blind, Secrets may be guessing about the old side, so that has no say.
	hideOld := c.blind || secretGoes || secretComes
	hideNew := !c.blind && secretGoes && !secretComes
	// The server may have copied a value that the manifest lacks from the old version.
	hideNew = hideNew || c.blind && !declared && c.old[leaf{at.field, asJSON(after)}]

	add := func(op byte, part []scalarLine, hide bool) {
		for _, one := range part {
			text := one.masked
			if hide {
				text = one.hidden
			}
			lines = append(lines, line{op: op, text: text, path: at.parent})
			if strings.HasPrefix(one.raw, indentation) {
				lines[len(lines)-1].path = at.path
			}
		}
	}
	next := 0
	for _, edit := range edits {
		add(unchanged, fresh[next:edit.ReplStart], !declared)
		add(removed, old[edit.Start:edit.End], hideOld)
		add(added, fresh[edit.ReplStart:edit.ReplEnd], hideNew)
		next = edit.ReplEnd
	}
	add(unchanged, fresh[next:], !declared)
	return lines
}

// split writes a scalar as YAML: on the line of its label, or as a block below it.
func (c *comparer) split(at place, label string, value any) []scalarLine {
	if isAbsent(value) {
		return nil
	}
	text, masked := asText(value), asText(value)
	first := scalarLine{raw: asJSON(value), hidden: label + " " + yamlScalar(redact.Mask)}
	first.masked = label + " " + first.raw
	switch value.(type) {
	case nil, map[string]any, []any:
		// These are empty, and so have nothing to hide.
		first.hidden = first.masked
		return []scalarLine{first}
	}
	if at.hidden {
		first.masked = first.hidden
		return []scalarLine{first}
	}
	if !at.public {
		masked = c.text(text)
	}
	if shapeOf(value) == oneLine {
		if _, isText := value.(string); isText || masked != text {
			first.masked, first.holdsSecret = label+" "+yamlScalar(maskLogins(text, masked)), masked != text
		}
		return []scalarLine{first}
	}

	indicator := "|"
	if !strings.HasSuffix(text, "\n") {
		indicator = "|-"
	}
	lines := []scalarLine{{raw: indicator, masked: label + " " + indicator, hidden: label + " " + indicator}}
	maskedLines := strings.Split(masked, "\n")
	for i, raw := range strings.Split(strings.TrimSuffix(text, "\n"), "\n") {
		lines = append(lines, scalarLine{
			raw: indentation + raw, holdsSecret: maskedLines[i] != raw,
			masked: indentation + Printable(maskLogins(raw, maskedLines[i])), hidden: indentation + redact.Mask,
		})
	}
	return lines
}

// maskLogins masks the passwords of URLs in masked, which is raw with its secret values masked.
func maskLogins(raw, masked string) string {
	// Masking may have taken away what a URL is recognised by, such as its scheme or the @.
	if redact.Logins(raw) != raw && strings.Count(masked, "://")+strings.Count(masked, "@") != strings.Count(raw, "://")+strings.Count(raw, "@") {
		return redact.Mask
	}
	return redact.Logins(masked)
}

func rawLines(lines []scalarLine) []string {
	all := make([]string, len(lines))
	for i, one := range lines {
		all[i] = one.raw
	}
	return all
}

func anyHoldsSecret(lines []scalarLine) bool {
	return slices.ContainsFunc(lines, func(one scalarLine) bool { return one.holdsSecret })
}

// yamlScalar quotes text where YAML needs it, and always gives one printable line.
func yamlScalar(text string) string {
	encoded, err := yaml.Marshal(text)
	if written := strings.TrimSuffix(string(encoded), "\n"); err == nil && Printable(written) == written {
		return written
	}
	return strconv.Quote(text)
}
