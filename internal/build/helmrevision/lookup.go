package helmrevision

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"

	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
)

// namedTemplate matches the definition or the use of a named template.
var namedTemplate = regexp.MustCompile(`\b(define|block|include|template)\s+"([^"]+)"`)

// MayLookUp reports whether a stored revision can have been rendered with lookup. It is for one that does not say whether it was.
func MayLookUp(revision *releasev1.Release) bool {
	// tpl runs values and other files as templates.
	values, err := json.Marshal([]any{revision.Chart.Values, revision.Config})
	texts := [][]byte{values}
	for _, file := range slices.Concat(revision.Chart.Templates, revision.Chart.Files) {
		texts = append(texts, file.Data)
	}
	return err != nil || mayHaveSubcharts(revision) || slices.ContainsFunc(texts, func(text []byte) bool {
		return bytes.Contains(text, []byte("{{")) && bytes.Contains(text, []byte("lookup"))
	})
}

// mayHaveSubcharts goes by their traces, since Helm does not store them and Chart.yaml need not name them.
func mayHaveSubcharts(revision *releasev1.Release) bool {
	chart := revision.Chart
	subcharts := chart.Name() + "/charts/"
	// A post-renderer can drop the comments that name each manifest's template.
	isUntraceable := strings.TrimSpace(revision.Manifest) != "" && !strings.Contains(revision.Manifest, "# Source: "+chart.Name()+"/")
	if len(chart.Metadata.Dependencies) > 0 || isUntraceable || strings.Contains(revision.Manifest, "# Source: "+subcharts) ||
		slices.ContainsFunc(revision.Hooks, func(hook *releasev1.Hook) bool { return strings.HasPrefix(hook.Path, subcharts) }) {
		return true
	}
	// A library chart renders nothing by itself, but defines what the chart uses.
	defined, used := map[string]bool{}, []string{}
	for _, file := range chart.Templates {
		for _, match := range namedTemplate.FindAllSubmatch(file.Data, -1) {
			if action, name := string(match[1]), string(match[2]); action == "define" || action == "block" {
				defined[name] = true
			} else {
				used = append(used, name)
			}
		}
	}
	return slices.ContainsFunc(used, func(name string) bool { return !defined[name] })
}

// ConcealLookup adds to secrets the values of the Secrets that a template has looked up, and reports whether there are any.
func ConcealLookup(found map[string]any, secrets *redact.Set) (hasSecret bool) {
	items, _ := found["items"].([]any)
	for _, item := range append(items, found) {
		content, _ := item.(map[string]any)
		if content["apiVersion"] != "v1" || content["kind"] != "Secret" {
			continue
		}
		hasSecret = true
		// Helm's own storage is large, and would slow down every message.
		if secret, err := manifest.New(content, ""); err == nil && content["type"] != "helm.sh/release.v1" {
			secrets.Add(secret.SecretValues()...)
		}
	}
	return hasSecret
}
