package diff

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"fairlead.dev/internal/redact"
)

// lastApplied repeats a whole object, a Secret's data included.
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// place is where a value stands in its object.
type place struct {
	// field is the real path, the same for all items of a list. It is never shown.
	field string
	// path and parent are masked paths, for the headings of hunks.
	path, parent string
	// inSecret is true at the top of a Secret.
	inSecret bool
	// hidden values are never shown, and public ones always.
	hidden, public bool
	// itemKey is the field that identifies this list item, if one does.
	itemKey string
	// required is true for a value that has a line even if it is unchanged and not in the manifest.
	required bool
}

func rootOf(content map[string]any) place { return place{inSecret: content["kind"] == "Secret"} }

func (p place) child(key, shown string) place {
	public := p.field == "" && (key == "apiVersion" || key == "kind")
	isData := p.inSecret && !public && key != "metadata" && key != "type" && key != "immutable"
	return place{
		field: p.field + "\x00" + key, path: strings.TrimPrefix(p.path+"."+shown, "."), parent: p.path,
		hidden: p.hidden || isData || key == lastApplied, public: public,
	}
}

func (p place) item(shown string) place {
	return place{field: p.field + "\x01", path: p.path + shown, parent: p.path, hidden: p.hidden}
}

// Masker masks a Secret's data and known secret values. It is not safe for concurrent use.
type Masker struct {
	matcher *redact.Matcher
	masked  map[string]string
}

// NewMasker masks the values that secrets holds now.
func NewMasker(secrets *redact.Set) Masker {
	return Masker{matcher: secrets.Matcher(), masked: map[string]string{}}
}

func (m Masker) text(text string) string {
	masked, found := m.masked[text]
	if !found {
		masked = m.matcher.Text(text)
		m.masked[text] = masked
	}
	return masked
}

// Object returns a copy of a manifest with its secret values masked.
func (m Masker) Object(content map[string]any) any {
	return m.value(rootOf(content), content)
}

func (m Masker) value(at place, value any) any {
	switch value := value.(type) {
	case nil:
		return nil
	case map[string]any:
		masked := make(map[string]any, len(value))
		for i, key := range slices.Sorted(maps.Keys(value)) {
			shown := m.text(key)
			if shown != key {
				// Two masked keys must not become one.
				shown = fmt.Sprintf("%s (%d)", shown, i+1)
			}
			masked[shown] = m.value(at.child(key, shown), value[key])
		}
		return masked
	case []any:
		masked := make([]any, len(value))
		for i, item := range value {
			masked[i] = m.value(at.item(""), item)
		}
		return masked
	}
	switch text := asText(value); {
	case at.hidden:
		return redact.Mask
	case !at.public && m.text(text) != text:
		return m.text(text)
	}
	return value
}

func asText(value any) string {
	if text, isText := value.(string); isText {
		return text
	}
	return asJSON(value)
}
