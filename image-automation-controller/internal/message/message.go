// Package message words changes: as a commit message, and as a pull request.
package message

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"fairlead.dev/image-automation-controller/internal/update"
	"fairlead.dev/internal/text/phrase"
)

// GitHub takes 65,536 characters in a description.
const maxTableBytes = 40_000

// Subject sums changes up in one line.
func Subject(changes []update.Change) string {
	var policies []string
	var tag string
	for _, change := range changes {
		if !slices.Contains(policies, change.Policy) {
			policies = append(policies, change.Policy)
		}
		if !strings.HasSuffix(change.Setter, change.Policy+":name") && !strings.HasSuffix(change.Setter, change.Policy+":digest") {
			value, _, _ := strings.Cut(change.New, "@")
			tag = value[strings.LastIndexByte(value, ':')+1:]
		}
	}
	if len(policies) == 1 && tag != "" {
		return "Update " + policies[0] + " to " + tag
	}
	slices.Sort(policies)
	return "Update " + phrase.List(policies, ", ", 3)
}

// Default is the commit message of an automation without a template.
func Default(changes []update.Change) string {
	var text strings.Builder
	text.WriteString(Subject(changes) + "\n")
	for i, change := range changes {
		if i == 0 || changes[i-1].File != change.File {
			fmt.Fprintf(&text, "\n%s:\n", change.File)
		}
		fmt.Fprintf(&text, "- %s -> %s\n", cmp.Or(change.Old, `""`), change.New)
	}
	return text.String()
}

// Table lists changes in Markdown.
func Table(changes []update.Change) string {
	var text strings.Builder
	text.WriteString("| File | Policy | From | To |\n|---|---|---|---|\n")
	for i, change := range changes {
		row := rowOf(change) + "\n"
		if text.Len()+len(row) > maxTableBytes {
			fmt.Fprintf(&text, "\nAnd %d more.\n", len(changes)-i)
			break
		}
		text.WriteString(row)
	}
	return text.String()
}

// IsPartOf reports whether a text with a Table lists all of the changes, and one of the absent policies too.
func IsPartOf(text string, changes []update.Change, absent []string) bool {
	return slices.ContainsFunc(absent, func(policy string) bool { return strings.Contains(text, " | "+cell(policy)+" | ") }) &&
		!slices.ContainsFunc(changes, func(change update.Change) bool { return !strings.Contains(text, rowOf(change)) })
}

func rowOf(change update.Change) string {
	return fmt.Sprintf("| %s | %s | %s | %s |", cell(change.File), cell(change.Policy), cell(change.Old), cell(change.New))
}

// Text from git must not end its cell, where it could mention people or run a quick action.
var cellEscapes = strings.NewReplacer("|", `\|`, "`", "'", "\n", " ", "\r", " ", "<!--", "<! --")

func cell(text string) string {
	if text == "" {
		return ""
	}
	return "`" + cellEscapes.Replace(strings.ToValidUTF8(text, "?")) + "`"
}

// Fingerprint is equal for changes that write the same values to the same files, whatever they replace.
func Fingerprint(changes []update.Change) string {
	var targets []string
	for _, change := range changes {
		targets = append(targets, change.File+" "+change.Setter+" "+change.New)
	}
	slices.Sort(targets)
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", slices.Compact(targets))))
}
