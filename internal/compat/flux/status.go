package flux

import (
	"fairlead.dev/api/core"
	"fairlead.dev/internal/redact"
)

const (
	maxNotes         = 100
	maxMessageLength = 1000
)

// StatusOf gives notes the form that is safe to show, without the values of secrets.
func StatusOf(notes []Note, secrets ...*redact.Set) []core.TranslationNote {
	mask := func(text string) string {
		for _, set := range secrets {
			text = set.Text(text)
		}
		return text
	}
	var shown []core.TranslationNote
	for _, note := range notes[:min(len(notes), maxNotes)] {
		message := []rune(mask(note.Message))
		if len(message) > maxMessageLength {
			message = append(message[:maxMessageLength], '…')
		}
		shown = append(shown, core.TranslationNote{Outcome: note.Outcome, Object: mask(note.Object.String()), File: note.Object.Origin, Message: string(message)})
	}
	return shown
}
