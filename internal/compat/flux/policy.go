package flux

import (
	"fmt"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/manifest"
)

// CompatibilityAnnotation has a policy applied as it is written, if it is set to None.
const CompatibilityAnnotation = core.Domain + "/compatibility"

// IsPolicy reports whether objects of a kind decide what the API server admits.
func IsPolicy(kind schema.GroupKind) bool {
	if kind.Group == "reports.kyverno.io" || kind.Group == "status.gatekeeper.sh" || strings.HasSuffix(kind.Kind, "Report") || kind.Kind == "UpdateRequest" {
		return false
	}
	domains := []string{".admissionregistration.k8s.io", ".kyverno.io", ".gatekeeper.sh"}
	return kind == schema.GroupKind{Kind: "ResourceQuota"} ||
		slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix("."+kind.Group, domain) })
}

var (
	// groupPattern leaves out Flux's annotations, which mean to Fairlead what they mean to Flux.
	groupPattern = regexp.MustCompile(`(toolkit|extensions)\\*\.fluxcd\\*\.io(/v\d|/\*|/?$|/?[^/\w])`)
	// userPattern finds the accounts of Flux's controllers, and all accounts of its usual namespace.
	userPattern = regexp.MustCompile(`system:serviceaccount:([\w-]+):(?:kustomize|helm)-controller\b|system:serviceaccounts?:(flux-system)(?:$|[^\w-])`)
	// ownerPattern finds the labels that name an object's Kustomization or HelmRelease.
	ownerPattern = regexp.MustCompile(`\b(kustomize|helm)\.toolkit\.fluxcd\.io(/name(?:space)?)\b`)
	// kindPattern is Kyverno's [group/]version/Kind[/subresource].
	kindPattern = regexp.MustCompile(`^(?:([^/]+)/)?(v\d[\w*]*|v?\*)/([A-Z*][\w*]*)(/.*)?$`)
)

// translatePolicy makes a policy say of Fairlead's objects and accounts what it says of Flux's.
// Translating it a second time changes nothing.
func translatePolicy(obj manifest.Object) (manifest.Object, Note) {
	if obj.Content().GetAnnotations()[CompatibilityAnnotation] == string(core.CompatibilityNone) {
		return obj, Note{}
	}
	translated, note := edit(obj, func(e *editor) {
		body := map[string]any{"spec": e.obj.Object["spec"], "webhooks": e.obj.Object["webhooks"]}
		p := &policy{editor: e}
		p.survey(body)
		p.object("", body)
		for field, value := range body {
			if value != nil {
				e.obj.Object[field] = value
			}
		}
	})
	if note.Outcome != core.TranslationHeld {
		return translated, note
	}
	note.Unsafe, note.Message = true, fmt.Sprintf("it would not hold for Fairlead as it does for Flux: %s; "+
		"make it cover both, and annotate it with %s: None", note.Message, CompatibilityAnnotation)
	return obj, note
}

type policy struct {
	*editor
	// comparesGroups and fluxNamespace say what its CEL names. A variable may part the name from the comparison.
	comparesGroups bool
	fluxNamespace  string
	// expressions is all of its CEL.
	expressions string
}

func (p *policy) refuse(path, why string) {
	p.problems = append(p.problems, strings.TrimPrefix(path, ".")+" "+why)
}

func (p *policy) object(path string, fields map[string]any) {
	p.widenCondition(fields)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		fields[name] = p.value(path+"."+name, name, fields[name])
		if ours := ourLabel(name); ours != name {
			rename(fields, name, ours)
		}
		if resource, isQuota := strings.CutPrefix(name, "count/"); isQuota {
			resource, theirs, _ := strings.Cut(resource, ".")
			if ours := "count/" + resource + "." + groups[theirs].ours; groups[theirs].ours != "" && fields[ours] == nil {
				fields[ours] = fields[name]
			}
		}
	}
}

func (p *policy) value(path, field string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		p.object(path, value)
	case []any:
		return p.list(path, field, value)
	case string:
		return p.text(path, field, value)
	}
	return value
}

// list puts an entry for Fairlead beside each one for Flux, so that what selects or exempts one does both.
func (p *policy) list(path, field string, items []any) []any {
	for i, item := range items {
		var twins []any
		switch item := item.(type) {
		case map[string]any:
			twins = slices.Concat(twinRules(item), twinSubjects(item))
		case string:
			// On the left of a condition, a longer list would not mean "or".
			if field != "key" {
				twins = twinNames(field, item)
			}
		}
		if twins == nil {
			items[i] = p.value(fmt.Sprintf("%s[%d]", path, i), field, item)
		}
		for _, twin := range twins {
			if !slices.ContainsFunc(items, func(other any) bool { return reflect.DeepEqual(other, twin) }) {
				items = append(items, twin)
			}
		}
	}
	return items
}

func (p *policy) text(path, field, text string) string {
	text = ourLabel(text)
	switch {
	case field == "expression":
		return p.expression(path, text)
	case field == "message" || field == "messageExpression" || field == "description" || field == "name" || field == "apiGroups" || field == "groups":
	case groupPattern.MatchString(text):
		p.refuse(path, "names one of Flux's API groups")
	case userPattern.MatchString(text) && !isOtherAccount(text):
		p.refuse(path, "names Flux's accounts")
	}
	return text
}

// isOtherAccount reports whether text is one account that happens to live in Flux's namespace.
func isOtherAccount(text string) bool { return otherAccountPattern.MatchString(text) }

var otherAccountPattern = regexp.MustCompile(`^system:serviceaccount:flux-system:[\w.-]+$`)

func ourLabel(text string) string { return ownerPattern.ReplaceAllString(text, "$1."+core.Domain+"$2") }

// widenCondition turns Kyverno's comparison with one of Flux's names into one with a list.
func (p *policy) widenCondition(fields map[string]any) {
	operator, found := map[string]string{"Equals": "AnyIn", "Equal": "AnyIn", "NotEquals": "AnyNotIn", "NotEqual": "AnyNotIn"}[textOf(fields["operator"])]
	if value := textOf(fields["value"]); found && twinNames("value", value) != nil {
		fields["operator"], fields["value"] = operator, []any{value}
	}
}

// twinRules serves the rules of Kubernetes, and Gatekeeper's kinds and applyTo.
func twinRules(rule map[string]any) (twins []any) {
	groupsField, versionsField := "apiGroups", "apiVersions"
	if rule[groupsField] == nil {
		groupsField, versionsField = "groups", "versions"
	}
	named, versions := textsOf(listOf(rule[groupsField])), textsOf(listOf(rule[versionsField]))
	anyVersion := len(versions) == 0 || slices.Contains(versions, "*")
	for _, theirs := range slices.Sorted(maps.Keys(groups)) {
		twin := runtime.DeepCopyJSON(rule)
		twin[groupsField] = []any{groups[theirs].ours}
		if !anyVersion {
			twin[versionsField] = []any{version}
		}
		for _, field := range []string{"resources", "kinds"} {
			if twin[field] != nil {
				twin[field] = groups[theirs].narrow(field, textsOf(listOf(twin[field])))
			}
		}
		// A rule for all groups misses Fairlead's only by its version.
		byVersion := slices.Contains(named, "*") && !anyVersion && !slices.Contains(versions, version) &&
			slices.ContainsFunc(versions, func(name string) bool { return slices.Contains(versionsOf(theirs), name) })
		selects := twin["resources"] == nil && twin["kinds"] == nil || len(listOf(twin["resources"]))+len(listOf(twin["kinds"])) > 0
		if selects && (slices.Contains(named, theirs) || byVersion) {
			twins = append(twins, twin)
		}
	}
	return twins
}

// narrow returns the resources or kinds among names that are the group's. Two groups
// of Flux's share one of Fairlead's, so there a wildcard is spelled out.
func (g group) narrow(field string, names []string) (narrowed []any) {
	for _, name := range names {
		base, sub, hasSub := strings.Cut(name, "/")
		if base == "*" && g.ours != groups[SourceGroup].ours {
			narrowed = append(narrowed, name)
			continue
		}
		for _, kind := range g.kinds {
			if field == "resources" {
				kind = strings.Replace(strings.ToLower(kind)+"s", "ys", "ies", 1)
			}
			switch {
			case base != "*" && base != kind:
			case hasSub && name != "*/*":
				narrowed = append(narrowed, kind+"/"+sub)
			case hasSub:
				narrowed = append(narrowed, kind, kind+"/status")
			default:
				narrowed = append(narrowed, kind)
			}
		}
	}
	return narrowed
}

// twinSubjects serves Kyverno's subjects, which are written as in a RoleBinding.
func twinSubjects(subject map[string]any) (twins []any) {
	name := textOf(subject["name"])
	with := func(field string, value any) any {
		twin := maps.Clone(subject)
		twin[field] = value
		return twin
	}
	switch subject["kind"] {
	case "ServiceAccount":
		if applies(name) || name == "*" && subject["namespace"] == "flux-system" {
			twins = append(twins, with("namespace", cluster.SystemNamespace))
		}
	case "User", "Group":
		for _, ours := range twinNames("name", name) {
			twins = append(twins, with("name", ours))
		}
	}
	return twins
}

var wholeUserPattern = regexp.MustCompile(
	`^(system:serviceaccount:)[\w-]+(:(?:kustomize|helm)-controller)$|^(system:serviceaccounts?:)flux-system(:\*|:)?$`)

// twinNames serves an entry that is a user, a group of users, an API group or an apiVersion, or one of Kyverno's kinds.
func twinNames(field, name string) (twins []any) {
	if wholeUserPattern.MatchString(name) {
		return []any{wholeUserPattern.ReplaceAllString(name, "${1}${3}"+cluster.SystemNamespace+"${2}${4}")}
	}
	if field == "apiGroups" || field == "groups" {
		return nil
	}
	if parts := kindPattern.FindStringSubmatch(name); parts != nil && field == "kinds" {
		return twinKinds(parts[1], parts[2], parts[3], parts[4])
	}
	// To name the sources' group would be to name too much.
	switch theirs, _, hasVersion := strings.Cut(name, "/"); {
	case groups[theirs].ours == "" || theirs == ExtensionsGroup || !groupPattern.MatchString(name) || strings.Count(name, "/") > 1:
		return nil
	case hasVersion:
		return []any{groups[theirs].ours + "/" + version}
	default:
		return []any{groups[theirs].ours}
	}
}

func twinKinds(groupGlob, versionGlob, kindGlob, subresource string) (twins []any) {
	anyGroup := groupGlob == "" || groupGlob == "*"
	if anyGroup && (globMatches(versionGlob, version) || strings.Contains(kindGlob, "*")) {
		return nil
	}
	for _, theirs := range slices.Sorted(maps.Keys(groups)) {
		for _, kind := range groups[theirs].kinds {
			if (anyGroup || globMatches(groupGlob, theirs)) && globMatches(kindGlob, kind) {
				twins = append(twins, groups[theirs].ours+"/"+version+"/"+kind+subresource)
			}
		}
	}
	return twins
}

func globMatches(glob, name string) bool {
	matches, _ := path.Match(glob, name) // A malformed pattern matches nothing.
	return matches
}
