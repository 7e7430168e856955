package flux

import (
	"slices"
	"strings"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
)

// These places name other objects. Patch targets are not among them, because
// patches apply to a build that is still in Flux's form.
var (
	apiVersionPaths = []string{
		"spec.sourceRef", "spec.chartRef", "spec.chart.spec.sourceRef",
		"spec.healthChecks", "spec.healthCheckExprs", "spec.resources", "spec.eventSources",
	}
	targetPaths   = []string{"spec.ignore.target", "spec.driftDetection.ignore.target"}
	selectorPaths = []string{"spec.resources.matchLabels", "spec.eventSources.matchLabels", "spec.policySelector.matchLabels"}
)

var requestAnnotations = map[string]string{
	"reconcile.fluxcd.io/requestedAt": core.ReconcileAnnotation,
	"reconcile.fluxcd.io/forceAt":     helmv1.ForceUpgradeAnnotation,
	"reconcile.fluxcd.io/resetAt":     helmv1.ResetRetriesAnnotation,
}

// translateRequests leaves the other control annotations, since both spellings are honoured.
func (e *editor) translateRequests() {
	for _, annotations := range e.at("metadata.annotations") {
		for theirs, ours := range requestAnnotations {
			rename(annotations, theirs, ours)
		}
		// An ArtifactGenerator has no spec.suspend.
		const generatorSwitch = ExtensionsGroup + "/reconcile"
		if e.obj.GetKind() == "ArtifactGenerator" && strings.EqualFold(textOf(annotations[generatorSwitch]), "disabled") {
			annotations[core.SuspendAnnotation] = generatorSwitch + " is disabled"
		}
	}
}

func (e *editor) translateReferences() {
	for _, path := range apiVersionPaths {
		for _, ref := range e.at(path) {
			name, _, _ := strings.Cut(textOf(ref["apiVersion"]), "/")
			if group, found := groups[name]; found {
				ref["apiVersion"] = group.ours + "/" + version
			}
		}
	}
	e.dropChecksOfFluxItself()
	for _, path := range targetPaths {
		for _, target := range e.at(path) {
			// The group is a regular expression, so its dots may be escaped.
			if group, found := groups[strings.ReplaceAll(textOf(target["group"]), `\.`, ".")]; found {
				target["group"] = group.ours
				delete(target, "version")
			}
		}
	}
	for _, path := range selectorPaths {
		for _, labels := range e.at(path) {
			for _, name := range []string{KustomizeGroup, HelmGroup} {
				rename(labels, name+"/name", groups[name].ours+"/name")
				rename(labels, name+"/namespace", groups[name].ours+"/namespace")
			}
		}
	}
}

// dropChecksOfFluxItself ends the wait for objects that are skipped, and for their events.
func (e *editor) dropChecksOfFluxItself() {
	e.dropEntries("healthChecks", "Flux itself is not installed", func(check map[string]any) bool {
		kind := textOf(check["kind"])
		return kind == "FluxInstance" ||
			kind == "Deployment" && textOf(check["namespace"]) == "flux-system" && slices.Contains(programs, textOf(check["name"]))
	})
	// An Alert for nothing else stays as it is, and so is held.
	isInstance := func(source map[string]any) bool { return source["kind"] == "FluxInstance" }
	if slices.ContainsFunc(e.at("spec.eventSources"), func(source map[string]any) bool { return !isInstance(source) }) {
		e.dropEntries("eventSources", "Flux itself is not installed", isInstance)
	}
}

// dropEntries removes references from a list in the spec, and says why.
func (e *editor) dropEntries(field, why string, drop func(map[string]any) bool) {
	for _, spec := range e.at("spec") {
		var dropped []string
		rest := slices.DeleteFunc(slices.Clone(listOf(spec[field])), func(item any) bool {
			entry, _ := item.(map[string]any)
			if drop(entry) {
				dropped = append(dropped, textOf(entry["kind"])+"/"+textOf(entry["name"]))
			}
			return drop(entry)
		})
		if len(dropped) > 0 {
			spec[field] = rest
			e.remarks = append(e.remarks, "spec."+field+" loses "+strings.Join(dropped, ", ")+", since "+why)
		}
	}
}
