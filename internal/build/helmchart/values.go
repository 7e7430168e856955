package helmchart

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/redact"
)

// ValuesSource is an entry of valuesFrom and the object that it names.
type ValuesSource struct {
	helmv1.ValuesReference
	// Entries is nil for an optional object that does not exist.
	Entries map[string][]byte
}

// MergeValues lays inline, a JSON document, over the documents of sources, and
// then sets their target paths. What comes from a Secret is added to secrets.
func MergeValues(sources []ValuesSource, inline []byte, secrets *redact.Set) (map[string]any, error) {
	merged := map[string]any{}
	var targeted []ValuesSource
	for _, source := range sources {
		content, found := source.Entries[source.key()]
		switch {
		case !found && source.Optional:
		case !found:
			return nil, fmt.Errorf("valuesFrom: %s %s has no entry %s", source.Kind, source.Name, source.key())
		case source.TargetPath != "":
			targeted = append(targeted, source)
		default:
			values, err := ParseValues(content)
			if err != nil {
				return nil, fmt.Errorf("valuesFrom: %s %s, entry %s: %w", source.Kind, source.Name, source.key(), err)
			}
			source.conceal(values, secrets)
			merged = loader.MergeMaps(merged, values)
		}
	}
	values, err := ParseValues(inline)
	if err != nil {
		return nil, fmt.Errorf("values: %w", err)
	}
	merged = loader.MergeMaps(merged, values)

	for _, source := range targeted {
		text := string(source.Content())
		var value any = text
		if !source.Literal {
			value = typed(text)
		}
		source.conceal([]any{text, value}, secrets)
		if err := setPath(merged, source.TargetPath, value); err != nil {
			return nil, fmt.Errorf("valuesFrom: targetPath %q: %w", source.TargetPath, secrets.Error(err))
		}
	}
	return merged, nil
}

func (s ValuesSource) key() string { return cmp.Or(s.ValuesKey, "values.yaml") }

// Content returns the entry that is referred to.
func (s ValuesSource) Content() []byte { return s.Entries[s.key()] }

func (s ValuesSource) conceal(value any, secrets *redact.Set) {
	if s.Kind != "Secret" {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		for _, inner := range value {
			s.conceal(inner, secrets)
		}
	case []any:
		for _, inner := range value {
			s.conceal(inner, secrets)
		}
	case string:
		secrets.Add(value)
	case float64:
		secrets.Add(strconv.FormatFloat(value, 'f', -1, 64), fmt.Sprint(value))
	case bool, int64:
		secrets.Add(fmt.Sprint(value))
	}
}

// setPath lets Helm parse the path but never the value, in which a comma would start another assignment.
func setPath(values map[string]any, path string, value any) error {
	if strings.ContainsAny(strings.NewReplacer(`\=`, "", `\,`, "").Replace(path), "=,") {
		return errors.New("escape = and , with a backslash")
	}
	return strvals.ParseIntoFile(path+"=_", values, func([]rune) (any, error) { return value, nil })
}

// typed reads one value as helm's --set does.
func typed(text string) any {
	for _, quote := range []string{`"`, `'`} {
		if len(text) >= 2 && strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) {
			return text[1 : len(text)-1]
		}
	}
	if len(text) > 2 && text[0] == '{' && text[len(text)-1] == '}' && !strings.ContainsAny(text[1:len(text)-1], "{}\":\n") {
		var list []any
		for item := range strings.SplitSeq(text[1:len(text)-1], ",") {
			list = append(list, typed(item))
		}
		return list
	}
	if number, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(number, 10) == text {
		return number
	}
	if known, found := map[string]any{"true": true, "false": false, "null": nil}[text]; found {
		return known
	}
	return text
}
