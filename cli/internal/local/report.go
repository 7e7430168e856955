package local

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"strings"

	"fairlead.dev/api/core"
	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/delivery/diff"
)

// GitHub refuses a comment of more than 65,536 characters.
const commentBytes = 60_000

// actions are in the order of the summary.
var actions = []core.PlanAction{core.PlanCreate, core.PlanChange, core.PlanRecreate, core.PlanDelete}

var signs = map[core.PlanAction]string{core.PlanCreate: "+", core.PlanChange: "!", core.PlanRecreate: "!", core.PlanDelete: "-", "": "#"}

var colours = map[byte]session.Colour{'+': session.Green, '-': session.Red, '!': session.Yellow, '#': session.Cyan, '@': session.Faint}

// report is a diff that is masked and safe to print.
type report struct {
	sections []section
	counts   map[core.PlanAction]int
	// unchecked counts the apps that failed or were left out.
	unchecked int
}

// section is one app's part, in the syntax of a unified diff.
type section struct {
	title string
	lines []string
}

func newReport(all []*comparison) *report {
	r := &report{counts: map[core.PlanAction]int{}}
	for _, one := range all {
		mask := one.secrets.Matcher()
		s := section{title: diff.Printable(mask.Text(one.String()))}
		say := func(text string) { s.lines = append(s.lines, diff.Printable(mask.Text(text))) }
		for _, note := range one.notes {
			say("# " + note)
		}
		if one.err != nil || one.skipped {
			r.unchecked++
		}
		if one.err != nil {
			say("# failed: " + one.err.Error())
		}
		for _, found := range one.changes {
			if found.Action == "" && found.Note == "" {
				continue
			}
			r.counts[found.Action]++
			heading := strings.Join(strings.Fields(signs[found.Action]+" "+word(found.Action)+" "+found.Item.String()), " ")
			if found.Note != "" {
				heading += " (" + found.Note + ")"
			}
			say(heading)
			for _, line := range diff.Lines(found.Step(diff.Masking{Secrets: one.secrets, Blind: one.usesSecrets}).Diff) {
				// The indent sets the lines of an object off from its heading, and the sign stays first for GitHub's colours.
				if line[0] != '@' {
					line = line[:1] + "   " + line[1:]
				}
				s.lines = append(s.lines, line)
			}
		}
		if len(s.lines) > 0 {
			r.sections = append(r.sections, s)
		}
	}
	return r
}

func word(action core.PlanAction) string { return strings.ToLower(string(action)) }

func (r *report) differs() bool {
	return slices.ContainsFunc(actions, func(action core.PlanAction) bool { return r.counts[action] > 0 })
}

func (r *report) summary() string {
	var parts []string
	for _, action := range actions {
		if count := r.counts[action]; count > 0 {
			parts = append(parts, fmt.Sprintf("%d to %s", count, word(action)))
		}
	}
	summary := cmp.Or(strings.Join(parts, ", "), "No changes")
	if r.unchecked > 0 {
		return fmt.Sprintf("%s found; %d not fully compared.", summary, r.unchecked)
	}
	return summary + "."
}

// text is empty if there is nothing to tell.
func (r *report) text(paint func(session.Colour, string) string) string {
	if len(r.sections) == 0 {
		return ""
	}
	var out strings.Builder
	for _, s := range r.sections {
		out.WriteString(paint(session.Bold, s.title) + "\n")
		for _, line := range s.lines {
			out.WriteString(paint(colours[line[0]], line) + "\n")
		}
		out.WriteString("\n")
	}
	out.WriteString(r.summary() + "\n")
	return out.String()
}

// markdown puts all that comes from manifests or the cluster into code, where it is neither markup nor a mention.
func (r *report) markdown() string {
	var out strings.Builder
	out.WriteString("### Fairlead diff\n\n" + r.summary() + "\n")
	for _, s := range r.sections {
		room := commentBytes - out.Len() - len(html.EscapeString(s.title))
		fit := slices.IndexFunc(s.lines, func(line string) bool {
			room -= len(line) + 1 + 2*strings.Count(line, "`")
			return room < 0
		})
		if fit >= 0 {
			s.lines = s.lines[:fit]
		}
		body, fence := strings.Join(s.lines, "\n"), "```"
		for strings.Contains(body, fence) {
			fence += "`"
		}
		fmt.Fprintf(&out, "\n<details open><summary><code>%s</code></summary>\n\n%sdiff\n%s\n%s\n\n</details>\n", html.EscapeString(s.title), fence, body, fence)
		if fit >= 0 {
			out.WriteString("\nThe rest is too long for a comment. Run `fairlead diff` to see all of it.\n")
			break
		}
	}
	return out.String()
}
