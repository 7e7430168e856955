package delivery

import (
	"context"
	"fmt"
	"slices"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/text/phrase"
)

// ReasonUnsupported is given while an object that was written for Flux is held.
const ReasonUnsupported = "Unsupported"

// NoteTranslation sets status.translation. A held object makes its owner OutOfSync, and is warned of once.
func (r *Report) NoteTranslation(notes []core.TranslationNote) {
	status := r.obj.Delivery()
	fresh := slices.DeleteFunc(slices.Clone(notes), func(note core.TranslationNote) bool { return slices.Contains(status.Translation, note) })
	if message := DescribeHeld(fresh); message != "" {
		r.pass.Warn(ReasonUnsupported, message)
	}
	status.Translation = notes
}

// NoteLimits shows the limits from Flux that hold for the object. It fails if they have been lost.
func (r *Report) NoteLimits(ctx context.Context, sub *watch.Subscriber, tenancy cluster.Tenancy) error {
	wasConfined := apimeta.IsStatusConditionTrue(r.obj.Lifecycle().Conditions, core.ConfinedCondition)
	if err := tenancy.CheckNotLost(ctx, sub, r.obj.GetNamespace(), wasConfined); err != nil {
		return err
	}
	switch flags, err := tenancy.FluxFlagsIn(ctx, sub, r.obj.GetNamespace()); {
	case err != nil:
		return err
	case flags.String() == "":
		r.pass.Forget(core.ConfinedCondition)
	default:
		r.pass.Observe(core.ConfinedCondition, metav1.ConditionTrue, "FluxLimits",
			fmt.Sprintf("%s, from the ConfigMap %s/%s", flags, tenancy.Namespace(), cluster.FluxLimitsName))
	}
	return nil
}

// DescribeHeld names the held objects among notes and says why, or returns "".
func DescribeHeld(notes []core.TranslationNote) string {
	var held []string
	for _, note := range notes {
		if note.Outcome != core.TranslationHeld {
			continue
		}
		object := note.Object
		if note.File != "" {
			object += " in " + note.File
		}
		held = append(held, object+" is held: "+note.Message)
	}
	return phrase.List(held, "; ", ItemsToShow)
}
