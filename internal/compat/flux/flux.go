// Package flux translates objects that were written for Flux into Fairlead's.
// It needs no cluster.
package flux

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/manifest"
)

// Note tells of an object that did not simply translate. It may quote the
// object's values, so it has to be masked before it is shown.
type Note struct {
	Outcome core.TranslationOutcome
	// Object is the manifest as it was written.
	Object  manifest.Object
	Message string
	// Unsafe says that the object confines tenants in a way that cannot be carried over, so nothing beside it may be applied.
	Unsafe bool
}

// String is the form for messages.
func (n Note) String() string { return n.Object.Describe() + ": " + n.Message }

// Refusal returns why a build with these notes must not be applied, or nil.
func Refusal(notes []Note) error {
	for _, note := range notes {
		if note.Unsafe {
			return errors.New(note.String())
		}
	}
	return nil
}

// Result is a translated build.
type Result struct {
	// All has one entry for each object of the input, in the same order.
	All []manifest.Object
	// Objects are those to apply. Withheld are the held and the skipped, which must not be pruned either.
	Objects, Withheld []manifest.Object
	// Notes has at most one entry for each object, the held ones first.
	Notes []Note
}

// TranslateFor leaves objects as they are unless compatibility is Flux.
func TranslateFor(compatibility core.Compatibility, objects []manifest.Object) Result {
	if compatibility != core.CompatibilityFlux {
		return Result{All: objects, Objects: objects}
	}
	return Translate(objects)
}

// Translate takes objects that have been built, patched and substituted.
func Translate(objects []manifest.Object) Result {
	result := Result{All: make([]manifest.Object, len(objects))}
	accounts := accountsUsedBy(objects)
	for i, obj := range objects {
		translated, note := translate(obj, accounts)
		translated.Ordering = translated.Ordering.WithoutArgo()
		result.All[i] = translated
		if note.Outcome == core.TranslationHeld || note.Outcome == core.TranslationSkipped {
			result.Withheld = append(result.Withheld, translated)
		} else {
			result.Objects = append(result.Objects, translated)
		}
		if note.Object = obj; note.Outcome != "" {
			result.Notes = append(result.Notes, note)
		}
	}
	slices.SortStableFunc(result.Notes, func(a, b Note) int { return cmp.Compare(a.Outcome, b.Outcome) })
	return result
}

func translate(obj manifest.Object, accounts map[manifest.ID]bool) (manifest.Object, Note) {
	switch own := partOfFlux(obj, accounts); {
	case own.skip != "":
		return obj, noteLimits(obj, Note{Outcome: core.TranslationSkipped, Message: own.skip})
	case isRecord(obj.ID):
		return obj, noteLimits(obj, Note{Outcome: core.TranslationNoted, Message: "it stands for Flux's flags"})
	case own.needed:
		return obj, Note{Outcome: core.TranslationNoted, Message: "it is a part of Flux, and is applied because a serviceAccountName needs it"}
	case IsGroup(obj.Group):
		return translateKind(obj)
	case core.IsFairleadGroup(obj.Group):
		return edit(obj, (*editor).adoptNative)
	case isRole(obj.ID):
		return edit(obj, (*editor).translateRules)
	case IsPolicy(obj.GroupKind()):
		return translatePolicy(obj)
	}
	return obj, Note{}
}

func translateKind(obj manifest.Object) (manifest.Object, Note) {
	id, known := Counterpart(obj.ID)
	if !known {
		return obj, Note{Outcome: core.TranslationHeld, Message: fmt.Sprintf("Fairlead lacks the kind %s of %s", obj.Kind, obj.Group)}
	}
	return edit(obj, func(e *editor) {
		if !slices.Contains(versionsOf(obj.Group), obj.Version) {
			e.lacks("the version " + obj.Version + " of " + obj.Group)
		}
		e.obj.SetAPIVersion(id.Group + "/" + version)
		e.translateRequests()
		e.translateReferences()
		e.modernize()
		e.setFluxDefaults()
		e.inherit()
		e.problems = append(e.problems, check(e.obj)...)
	})
}

// editor changes one object, and gathers what there is to say about it.
type editor struct {
	obj *unstructured.Unstructured
	// problems hold the object, and remarks do not.
	problems, remarks []string
}

func (e *editor) lacks(what string) { e.problems = append(e.problems, "Fairlead lacks "+what) }

func edit(obj manifest.Object, change func(*editor)) (manifest.Object, Note) {
	e := &editor{obj: obj.Content()}
	change(e)
	edited, err := manifest.New(e.obj.Object, obj.Origin)
	switch {
	case err != nil:
		return obj, Note{Outcome: core.TranslationHeld, Message: err.Error()}
	case len(e.problems) > 0:
		return edited, Note{Outcome: core.TranslationHeld, Message: strings.Join(e.problems, "; ")}
	case len(e.remarks) > 0:
		return edited, Note{Outcome: core.TranslationNoted, Message: strings.Join(e.remarks, "; ")}
	}
	return edited, Note{}
}

// adoptNative serves a repository that is partly in Fairlead's own form.
func (e *editor) adoptNative() {
	e.translateReferences()
	e.inherit()
}

func (e *editor) inherit() {
	if IsApp(manifest.IDOf(e.obj)) {
		e.setDefault("spec", "compatibility", string(core.CompatibilityFlux))
	}
}
