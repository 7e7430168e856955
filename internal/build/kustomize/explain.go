package kustomize

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var errDuplicate = errors.New("is declared more than once")

var (
	registeredID = regexp.MustCompile(`(?:already registered id: |ResId\{Gvk:resid\.Gvk\{[^}]*Kind:")([^."]+)(?:\.[^/\s]*/(\S+)\.[^.\s]+|"[^}]*\}, Name:"([^"]+)".* exists; (?:behavior must be|can not use behavior))`)
	dumpedMark   = regexp.MustCompile(originField + `":"(d\d+)"`)

	// kustomize repeats in each error how it got there, and dumps its input,
	// which can hold a Secret's values in forms that masking would miss.
	clutter = []struct {
		pattern     *regexp.Regexp
		replacement string
	}{
		{regexp.MustCompile("(?s) with config: `\n.*`: "), ": "},
		{regexp.MustCompile(`(?s)\[patch: \\*".*"\]`), "[inline patch]"},
		{regexp.MustCompile(`(?s)(\*\*\*\* Too many possible| in object | for the following resource|: node contents:|\nnode contents:|literal sources \[).*`), ""},
		{regexp.MustCompile(`(?s)(patch and path)( in\n| can't be set at the same time)\n?.*`), "$1, and only one"},
		{regexp.MustCompile("(?s)`.*`( as a !!| into )"), "a value$1"},
		{regexp.MustCompile(`merging from generator &\{[^}]*\}: id resid.ResId\{Gvk:resid.Gvk\{[^}]*Kind:"(\w+)"[^}]*\}, Name:"([^"]*)"[^}]*\}`), "generator: $1/$2"},
		{regexp.MustCompile(` in \[[\d ]+\]`), ""},
		{regexp.MustCompile(`accumulation err='accumulating resources from '[^']*': file does not exist': `), ""},
		{regexp.MustCompile(`accumulating (resources|components): `), ""},
		{regexp.MustCompile(`(?s)^.*recursed accumulation of path '([^']*)': `), "$1: "},
	}
)

// explain rewrites an error from kustomize for the author of the files.
func (b *build) explain(err error) error {
	message := err.Error()
	var duplicates []declaration
	if match := registeredID.FindStringSubmatch(message); match != nil {
		duplicates = b.declared(match[1], match[2]+match[3], 2)
	} else if before, dump, found := strings.Cut(message, "ID conflict"); found {
		message = before + "two objects of one name"
		for _, mark := range dumpedMark.FindAllStringSubmatch(strings.ReplaceAll(dump, `\`, ""), -1) {
			if d, known := b.marked(mark[1]); known {
				duplicates = append(duplicates, d)
			}
		}
	}
	if len(duplicates) == 0 {
		return errors.New("kustomize: " + b.tidy(message))
	}
	var places []string
	for _, d := range duplicates {
		if !slices.Contains(places, d.String()) {
			places = append(places, d.String())
		}
	}
	where := strings.Join(places, " and in ")
	if len(places) == 1 {
		where += ", which is included twice"
	}
	return fmt.Errorf("%s/%s %w: in %s", duplicates[0].kind, duplicates[0].name, errDuplicate, where)
}

// declared returns the declarations that an object can come from. If fewer than
// want have its very name, it allows for prefixes and suffixes.
func (b *build) declared(kind, name string, want int) []declaration {
	var exact, affixed []declaration
	for _, d := range b.declarations {
		if d.kind == kind && d.name == name {
			exact = append(exact, d)
		}
		if d.kind == kind && strings.Contains(name, d.name) {
			affixed = append(affixed, d)
		}
	}
	if len(exact) >= want {
		return exact
	}
	return affixed
}

func (b *build) tidy(message string) string {
	// An error in a Component is quoted once for each level.
	for strings.Contains(message, `accumulateDirectory: "`) {
		before, quoted, _ := strings.Cut(message, `accumulateDirectory: `)
		var inner string
		if _, err := fmt.Sscanf(quoted, "%q", &inner); err != nil {
			break
		}
		message = before + inner
	}
	for _, rule := range clutter {
		message = rule.pattern.ReplaceAllString(message, rule.replacement)
	}
	return strings.TrimSpace(b.overlay.sourcePaths(message))
}
