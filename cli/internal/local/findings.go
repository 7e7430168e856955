package local

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/manifest"
)

// Verdict says what becomes of an object.
type Verdict string

// The verdicts. Three are a translation's outcomes.
const (
	// Failed is for a Kustomization that does not build.
	Failed  Verdict = "Failed"
	Held            = Verdict(core.TranslationHeld)
	Noted           = Verdict(core.TranslationNoted)
	Skipped         = Verdict(core.TranslationSkipped)
	// Unchecked is for an app whose files, variables or values are not at hand.
	Unchecked Verdict = "Unchecked"
	Runs      Verdict = "Runs"
)

// Verdicts lists all, the gravest first.
var Verdicts = []Verdict{Failed, Held, Noted, Unchecked, Skipped, Runs}

// Finding is one thing to know of one object. It holds no secret.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	File    string  `json:"file"`
	Object  string  `json:"object"`
	Message string  `json:"message,omitempty"`
}

// Survey is what becomes of one cluster's objects.
type Survey struct {
	// Path is the cluster's folder in the repository.
	Path     string    `json:"path"`
	Findings []Finding `json:"findings"`
	// Limits are the flags of Flux's that would confine tenants, by controller.
	Limits string `json:"limits,omitempty"`
	// RemoteCharts counts the HelmReleases whose charts lie elsewhere, and so were not rendered.
	RemoteCharts int `json:"remoteCharts"`
}

// Blocked reports whether anything would not run.
func (s Survey) Blocked() bool {
	return slices.ContainsFunc(s.Findings, func(f Finding) bool { return f.Verdict == Failed || f.Verdict == Held })
}

func (b *builder) summarize(folder string, apps []*app, limits cluster.FluxLimits) Survey {
	survey := Survey{Path: folder, Findings: []Finding{}, Limits: flux.DescribeLimits(limits)}
	remarked := map[[2]string]bool{}
	add := func(a *app, verdict Verdict, obj manifest.Object, message string) {
		f := Finding{verdict, cmp.Or(obj.Origin, folder), obj.String(), message}
		for ; a != nil; a = a.parent {
			f.Object, f.Message = a.secrets.Text(f.Object), a.secrets.Text(f.Message)
		}
		if key := [2]string{f.File, f.Object}; verdict != Runs || !remarked[key] {
			remarked[key], survey.Findings = true, append(survey.Findings, f)
		}
	}
	for _, a := range apps {
		own, declared := b.inputs.built[a.ID]
		if !declared {
			own = b.inputs.given[a.ID]
		}
		if refusal := refusedBy(limits, own); refusal != "" {
			add(a, Failed, own, refusal)
		} else if a.skipped && a.GroupKind() == helmReleaseKind {
			survey.RemoteCharts++
		} else if verdict, message := judge(a, own); verdict != Runs {
			add(a, verdict, own, message)
		}
		for _, note := range a.translation {
			add(a, Verdict(note.Outcome), b.inFile(a, note.Object), note.Message)
		}
		for _, obj := range a.objects {
			if needed := flagNeededBy(obj); needed != "" {
				add(a, Noted, b.inFile(a, obj), needed)
			}
		}
	}
	for _, a := range apps {
		for _, obj := range slices.Concat(a.objects, a.hooks) {
			add(a, Runs, b.inFile(a, obj), "")
		}
	}
	slices.SortFunc(survey.Findings, func(x, y Finding) int {
		return cmp.Or(cmp.Compare(x.File, y.File), slices.Index(Verdicts, x.Verdict)-slices.Index(Verdicts, y.Verdict),
			cmp.Compare(x.Object, y.Object), cmp.Compare(x.Message, y.Message))
	})
	survey.Findings = slices.Compact(survey.Findings)
	return survey
}

// inFile gives an object that no file declares, such as a chart's, the file of its app.
func (b *builder) inFile(a *app, obj manifest.Object) manifest.Object {
	obj.Origin = cmp.Or(obj.Origin, b.inputs.built[a.ID].Origin)
	return obj
}

// judge tells how far an app's own build got.
func judge(a *app, own manifest.Object) (Verdict, string) {
	switch {
	case a.err != nil && a.GroupKind() == helmReleaseKind:
		return Unchecked, "its chart was not rendered: " + a.err.Error()
	case a.err != nil && a.parent != nil && len(a.parent.lacking) > 0 && hasVariables(own):
		return Unchecked, "its spec needs variables from " + strings.Join(a.parent.lacking, " or ") + "; pass them with --var"
	case a.err != nil:
		return Failed, a.err.Error()
	case a.skipped:
		return Unchecked, strings.Join(a.notes, "; ")
	case len(a.lacking) > 0 && slices.ContainsFunc(a.objects, hasVariables):
		return Unchecked, "fields that use variables from " + strings.Join(a.lacking, " or ") + " were not checked; pass --var or --sops-key"
	}
	return Runs, ""
}

func hasVariables(obj manifest.Object) bool {
	text, _ := json.Marshal(obj.Content().Object) // It was decoded from JSON.
	return strings.Contains(string(text), "${")
}

// flagNeededBy names what a controller has to be allowed before it serves obj.
func flagNeededBy(obj manifest.Object) string {
	if !core.IsFairleadGroup(obj.Group) || obj.Origin == "" {
		return ""
	}
	readsRemote := obj.Group == sourcev1.GroupVersion.Group || obj.Kind == "ImageRepository"
	if readsRemote && slices.Contains([]string{"aws", "azure", "gcp"}, textAt(obj, "spec", "provider")) && fieldAt(obj, "spec", "secretRef") == nil {
		return "spec.provider needs the controller's flag --allow-cloud-identity"
	}
	if fieldAt(obj, "spec", "decryption") != nil && fieldAt(obj, "spec", "decryption", "secretRef") == nil {
		return "spec.decryption has no secretRef, so the controller needs --sops-secret or --allow-sops-controller-identity"
	}
	return ""
}
