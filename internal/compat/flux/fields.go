package flux

import "strings"

// mapsAt returns the objects at a dotted path. It passes through every list on
// the way, and over whatever has the wrong type, which check reports.
func mapsAt(value any, path string) []map[string]any {
	switch value := value.(type) {
	case []any:
		var found []map[string]any
		for _, item := range value {
			found = append(found, mapsAt(item, path)...)
		}
		return found
	case map[string]any:
		if path == "" {
			return []map[string]any{value}
		}
		first, rest, _ := strings.Cut(path, ".")
		return mapsAt(value[first], rest)
	}
	return nil
}

func (e *editor) at(path string) []map[string]any { return mapsAt(e.obj.Object, path) }

// setDefault sets a field that is missing from an object that is there.
func (e *editor) setDefault(path, field string, value any) {
	for _, parent := range e.at(path) {
		if parent[field] == nil {
			parent[field] = value
		}
	}
}

func textOf(value any) string {
	text, _ := value.(string)
	return text
}

func listOf(value any) []any {
	list, _ := value.([]any)
	return list
}

func rename(entries map[string]any, from, to string) {
	if value, found := entries[from]; found {
		delete(entries, from)
		if _, taken := entries[to]; !taken {
			entries[to] = value
		}
	}
}

func textsOf(list []any) []string {
	texts := make([]string, len(list))
	for i, item := range list {
		texts[i] = textOf(item)
	}
	return texts
}
