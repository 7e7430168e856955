package apply

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/manifest/fieldset"
)

// path is a JSON pointer's tokens.
type path []string

// IgnoreRules are compiled core.IgnoreRules. The zero value ignores nothing.
type IgnoreRules []ignoreRule

type ignoreRule struct {
	paths []path
	// patterns are for group, version, kind, namespace and name; nil matches all.
	patterns            [5]*regexp.Regexp
	labels, annotations labels.Selector
}

// CompileIgnoreRules checks and compiles rules.
func CompileIgnoreRules(rules []core.IgnoreRule) (IgnoreRules, error) {
	compiled := make(IgnoreRules, len(rules))
	for i, rule := range rules {
		var target core.Selector
		if rule.Target != nil {
			target = *rule.Target
		}
		if err := compiled[i].compile(rule.Paths, target); err != nil {
			return nil, fmt.Errorf("ignore[%d].target: %w", i, err)
		}
	}
	return compiled, nil
}

func (r *ignoreRule) compile(pointers []string, target core.Selector) (err error) {
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	for _, pointer := range pointers {
		tokens := strings.Split(pointer, "/")[1:]
		for i := range tokens {
			tokens[i] = unescape.Replace(tokens[i])
		}
		r.paths = append(r.paths, tokens)
	}
	for i, pattern := range []string{target.Group, target.Version, target.Kind, target.Namespace, target.Name} {
		if pattern != "" {
			if r.patterns[i], err = regexp.Compile("^(?:" + pattern + ")$"); err != nil {
				return err
			}
		}
	}
	if r.labels, err = labels.Parse(target.LabelSelector); err != nil {
		return err
	}
	r.annotations, err = labels.Parse(target.AnnotationSelector)
	return err
}

func (rules IgnoreRules) pathsFor(obj *unstructured.Unstructured) []path {
	var paths []path
	for _, rule := range rules {
		if rule.matches(obj) {
			paths = append(paths, rule.paths...)
		}
	}
	return paths
}

func (r *ignoreRule) matches(obj *unstructured.Unstructured) bool {
	gvk := obj.GroupVersionKind()
	for i, value := range []string{gvk.Group, gvk.Version, gvk.Kind, obj.GetNamespace(), obj.GetName()} {
		if r.patterns[i] != nil && !r.patterns[i].MatchString(value) {
			return false
		}
	}
	return r.labels.Matches(labels.Set(obj.GetLabels())) && r.annotations.Matches(labels.Set(obj.GetAnnotations()))
}

// yield makes applying desired leave the field at p as it is in live. Leaving a
// field out would delete it unless another manager owns it, so otherwise, and
// for a map or list that others may own only in part, the live value is sent.
func yield(desired, live *unstructured.Unstructured, p path, manager string) {
	value, present := valueAt(live.Object, p)
	_, wanted := valueAt(desired.Object, p)
	theirs := ownedBy(live, p, func(other string) bool { return other != manager })
	switch {
	case !present || theirs && isScalar(value):
		desired.Object, _ = without(desired.Object, p).(map[string]any)
	case wanted || !theirs || ownedBy(live, p, func(other string) bool { return other == manager }):
		setAt(desired.Object, p, value)
	}
}

func ownedBy(live *unstructured.Unstructured, p path, accept func(manager string) bool) bool {
	return slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return accept(entry.Manager) && fieldset.Has(entry, live.Object, p...)
	})
}

func isScalar(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return false
	}
	return true
}

func valueAt(node any, p path) (any, bool) {
	for _, token := range p {
		var found bool
		if node, found = child(node, token); !found {
			return nil, false
		}
	}
	return node, true
}

func child(node any, token string) (any, bool) {
	switch node := node.(type) {
	case map[string]any:
		value, found := node[token]
		return value, found
	case []any:
		if index, err := strconv.Atoi(token); err == nil && index >= 0 && index < len(node) {
			return node[index], true
		}
	}
	return nil, false
}

// setAt makes missing maps on the way, but no list items.
func setAt(node any, p path, value any) {
	next, found := child(node, p[0])
	if len(p) == 1 {
		next = value
	} else {
		if !found {
			if _, err := strconv.Atoi(p[1]); err == nil {
				return
			}
			next = map[string]any{}
		}
		setAt(next, p[1:], value)
	}
	put(node, p[0], next)
}

func put(node any, token string, value any) {
	switch node := node.(type) {
	case map[string]any:
		node[token] = value
	case []any:
		if index, err := strconv.Atoi(token); err == nil && index >= 0 && index < len(node) {
			node[index] = value
		}
	}
}

func without(node any, p path) any {
	next, found := child(node, p[0])
	if !found {
		return node
	}
	if len(p) > 1 {
		put(node, p[0], without(next, p[1:]))
		return node
	}
	if list, isList := node.([]any); isList {
		index, _ := strconv.Atoi(p[0])
		return slices.Delete(list, index, index+1)
	}
	fields, _ := node.(map[string]any)
	delete(fields, p[0])
	return node
}
