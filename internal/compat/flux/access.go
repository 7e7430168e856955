package flux

import (
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"fairlead.dev/internal/manifest"
)

func isRole(id manifest.ID) bool {
	return id.Group == rbacv1.GroupName && (id.Kind == "Role" || id.Kind == "ClusterRole")
}

func (e *editor) translateRules() {
	var added []any
	for _, rule := range e.at("rules") {
		named := listOf(rule["apiGroups"])
		if !slices.ContainsFunc(named, func(name any) bool { return groups[textOf(name)].ours != "" }) {
			continue
		}
		var translated []any
		for _, name := range named {
			// Fairlead has ArtifactGenerator among the sources, and a right to it must not grow to cover them.
			if name == ExtensionsGroup && !slices.Contains(named, any(SourceGroup)) {
				added = append(added, generatorRule(rule)...)
			} else if group, found := groups[textOf(name)]; found {
				name = group.ours
			}
			if text, isText := name.(string); !isText || !slices.Contains(translated, any(text)) {
				translated = append(translated, name)
			}
		}
		rule["apiGroups"] = translated
	}
	if len(added) > 0 {
		e.obj.Object["rules"] = append(listOf(e.obj.Object["rules"]), added...)
	}
}

// generatorRule returns what a rule allows on ArtifactGenerators, if anything.
func generatorRule(rule map[string]any) []any {
	const generators = "artifactgenerators"
	var resources []any
	for _, item := range listOf(rule["resources"]) {
		switch resource, sub, hasSub := strings.Cut(textOf(item), "/"); {
		case resource == generators:
			resources = append(resources, item)
		case resource == "*" && hasSub:
			resources = append(resources, generators+"/"+sub)
		case resource == "*":
			resources = append(resources, generators, generators+"/status")
		}
	}
	if len(resources) == 0 {
		return nil
	}
	narrow := maps.Clone(rule)
	narrow["apiGroups"], narrow["resources"] = []any{groups[ExtensionsGroup].ours}, resources
	return []any{narrow}
}
