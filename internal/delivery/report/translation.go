package report

import (
	"slices"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/text/phrase"
)

// NoteTranslation sets status.translation. A held object makes its owner OutOfSync, and is warned of once.
func (r *Report) NoteTranslation(notes []core.TranslationNote) {
	status := r.app.Delivery()
	fresh := slices.DeleteFunc(slices.Clone(notes), func(note core.TranslationNote) bool { return slices.Contains(status.Translation, note) })
	if message := describeHeld(fresh); message != "" {
		r.recorder.Warn(core.UnsupportedReason, message)
	}
	status.Translation = notes
}

// describeHeld names the held objects among notes and says why, or returns "".
func describeHeld(notes []core.TranslationNote) string {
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

// DescribeReady adds to the message of an app that is Ready what a translation has held.
func (r *Report) DescribeReady(message string) string {
	if held := describeHeld(r.app.Delivery().Translation); held != "" {
		return message + ", but " + held
	}
	return message
}
