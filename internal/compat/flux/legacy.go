package flux

import (
	"encoding/json"
	"slices"
)

// needless lists, by kind, fields whose loss changes nothing that is applied.
var needless = map[string][]struct{ path, field, why string }{
	"GitRepository":  {{"spec", "gitImplementation", noEffect}, {"spec", "accessFrom", noEffect}},
	"HelmRepository": {{"spec", "accessFrom", noEffect}},
	"HelmChart":      {{"spec", "accessFrom", noEffect}},
	"Bucket":         {{"spec", "accessFrom", noEffect}},
	"Kustomization":  {{"spec", "validation", noEffect}},
	"Provider":       {{"spec", "interval", noEffect}},
	"HelmRelease": {
		{"spec.rollback", "recreate", noEffect},
		{"spec", "persistentClient", "Fairlead's clients learn of new CRDs by themselves"},
	},
}

const noEffect = "it has no effect in Flux 2.9 either"

// modernize rewrites fields that Fairlead has in another form, and drops those that it has no need of.
func (e *editor) modernize() {
	kind := e.obj.GetKind()
	for _, old := range needless[kind] {
		for _, parent := range e.at(old.path) {
			if _, found := parent[old.field]; found {
				delete(parent, old.field)
				e.remarks = append(e.remarks, old.path+"."+old.field+" is left out: "+old.why)
			}
		}
	}
	switch kind {
	case "Kustomization":
		e.mergePatchLists("spec")
	case "HelmChart":
		e.mergeValuesFile("spec")
	case "HelmRelease":
		e.mergePatchLists("spec.postRenderers.kustomize")
		e.mergeValuesFile("spec.chart.spec")
		e.modernizeActions()
	case "Receiver":
		e.dropFollowers()
	}
}

// mergePatchLists keeps the order in which kustomize applies the three lists.
func (e *editor) mergePatchLists(path string) {
	asText := func(value any) string {
		text, _ := json.Marshal(value) // It was decoded from JSON.
		return string(text)
	}
	for _, parent := range e.at(path) {
		var first, last []any
		for _, patch := range listOf(parent["patchesStrategicMerge"]) {
			first = append(first, map[string]any{"patch": asText(patch)})
		}
		for _, patch := range mapsAt(parent, "patchesJson6902") {
			patch["patch"] = asText(patch["patch"])
			last = append(last, patch)
		}
		// One that is no list stays, and holds the object.
		for _, field := range []string{"patchesStrategicMerge", "patchesJson6902"} {
			if listOf(parent[field]) != nil {
				delete(parent, field)
			}
		}
		if len(first)+len(last) > 0 {
			parent["patches"] = slices.Concat(first, listOf(parent["patches"]), last)
		}
	}
}

func (e *editor) mergeValuesFile(path string) {
	for _, parent := range e.at(path) {
		if file := textOf(parent["valuesFile"]); file != "" {
			parent["valuesFiles"] = append([]any{file}, listOf(parent["valuesFiles"])...)
			delete(parent, "valuesFile")
		}
	}
}

func (e *editor) modernizeActions() {
	for _, install := range e.at("spec.install") {
		if skip, found := install["skipCRDs"].(bool); found {
			if delete(install, "skipCRDs"); skip {
				e.setDefault("spec.install", "crds", "Skip")
			}
		}
	}
	for _, spec := range e.at("spec") {
		// Fairlead judges readiness as Flux's poller does.
		if strategy, _ := spec["waitStrategy"].(map[string]any); len(strategy) == 1 && strategy["name"] == "poller" {
			delete(spec, "waitStrategy")
		}
	}
}

var followers = []string{"Kustomization", "HelmRelease", "ImagePolicy", "ImageUpdateAutomation"}

// dropFollowers leaves a Receiver that lists nothing else as it is, and so held.
func (e *editor) dropFollowers() {
	follows := func(ref map[string]any) bool { return slices.Contains(followers, textOf(ref["kind"])) }
	if slices.ContainsFunc(e.at("spec.resources"), func(ref map[string]any) bool { return !follows(ref) }) {
		e.dropEntries("resources", "a change to a source reaches such objects at once", follows)
	}
}
