package flux

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
)

// A policy's CEL can compare a name in many ways. So the comparisons stay as they are,
// and the fields that they read are converted: Fairlead's names then read as Flux's.

var (
	// tokenPattern finds the fields to convert. Its first alternatives pass over strings, comments and has().
	tokenPattern = regexp.MustCompile(`'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|//.*|\bhas\([^()]*\)|\bvariables\.\w+|` +
		`\buserInfo\.(?:username|groups)\b|\.(?:group|apiVersion)\b\(?`)
	// unconvertiblePattern finds the other ways to read a group, and the names that do not map one to one.
	unconvertiblePattern = regexp.MustCompile(`\.\?(group|apiVersion)\b|\[\??['"](group|apiVersion)['"]\]|\.group\(|apiGroups?\b|` +
		`extensions\\*\.fluxcd|fluxcd\\*\.io/v\d[ab]`)
	groupFieldPattern = regexp.MustCompile(`\.(group|apiVersion)\b`)
	userFieldPattern  = regexp.MustCompile(`\buserInfo\.(username|groups)\b`)
	// otherAccountLiteral is an account that only happens to live in Flux's namespace.
	otherAccountLiteral = regexp.MustCompile(`['"]system:serviceaccount:flux-system:[\w.-]+['"]`)
)

// survey gathers what the policy's CEL names.
func (p *policy) survey(value any) {
	fields, _ := value.(map[string]any)
	if text := ourLabel(textOf(fields["expression"])); text != "" {
		p.expressions += text + "\n"
		p.comparesGroups = p.comparesGroups || groupPattern.MatchString(text)
		if namespace := fluxNamespaceIn(text); namespace != "" && (p.fluxNamespace == "" || namespace < p.fluxNamespace) {
			p.fluxNamespace = namespace
		}
	}
	for _, child := range fields {
		p.survey(child)
	}
	for _, child := range listOf(value) {
		p.survey(child)
	}
}

func fluxNamespaceIn(text string) string {
	text = otherAccountLiteral.ReplaceAllStringFunc(text, func(literal string) string {
		if wholeUserPattern.MatchString(literal[1 : len(literal)-1]) {
			return literal
		}
		return ""
	})
	for _, match := range userPattern.FindAllStringSubmatch(text, -1) {
		if namespace := cmp.Or(match[1], match[2]); namespace != cluster.SystemNamespace {
			return namespace
		}
	}
	return ""
}

var ourGroupPattern = regexp.MustCompile(`fairlead\\*\.dev(/v\d|/?[^/\w])`)

func (p *policy) expression(path, text string) string {
	// CEL that names Fairlead's groups or accounts has been written, or converted, for both.
	convertGroups := p.comparesGroups && !ourGroupPattern.MatchString(p.expressions)
	convertUsers := p.fluxNamespace != "" && !strings.Contains(p.expressions, ":"+cluster.SystemNamespace)
	switch {
	case convertGroups && (unconvertiblePattern.MatchString(text) || groupPattern.MatchString(text) && !groupFieldPattern.MatchString(p.expressions)):
		p.refuse(path, "compares one of Flux's API groups in a way that cannot be converted")
	case convertUsers && fluxNamespaceIn(text) != "" && !userFieldPattern.MatchString(p.expressions):
		p.refuse(path, "compares Flux's accounts with something other than userInfo.username or userInfo.groups")
	}
	replace := func(from, to string) string { return fmt.Sprintf(".replace('%s', '%s')", from, to) }
	asFlux := replace("."+core.Domain, ".toolkit.fluxcd.io")
	return tokenPattern.ReplaceAllStringFunc(text, func(token string) string {
		const user, users = "system:serviceaccount:", "system:serviceaccounts:"
		switch {
		case convertGroups && token == ".group":
			return token + asFlux
		case convertGroups && token == ".apiVersion":
			return token + replace(groups[HelmGroup].ours+"/"+version, HelmGroup+"/v2") + asFlux
		case convertUsers && token == "userInfo.username":
			return token + replace(user+cluster.SystemNamespace+":", user+p.fluxNamespace+":")
		case convertUsers && token == "userInfo.groups":
			return token + fmt.Sprintf(".map(g, g == '%s' ? '%s' : g)", users+cluster.SystemNamespace, users+p.fluxNamespace)
		}
		return token
	})
}
