package redact

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// longEncoded is the length from which a word is not taken for base64 by chance.
const longEncoded = 12

var base64Word = regexp.MustCompile(`[A-Za-z0-9+/]{2,}={0,2}`)

// Matcher masks a Set's values in the contents of objects. It finds what Text does, and also
// a value that a template has indented, wrapped, or encoded in base64 along with other text.
type Matcher struct {
	set     *Set
	secrets []spellings
}

// spellings are the ways in which one value can appear.
type spellings struct {
	forms []string
	// squeezed are the forms without white space.
	squeezed []string
	// shortLines are too common to mask unless the rest of the value is in the same text.
	shortLines []string
}

// Matcher prepares the values that s holds now for masking many texts.
func (s *Set) Matcher() *Matcher {
	m := &Matcher{set: s}
	for _, value := range s.Values() {
		secret := spellings{forms: forms(value)}
		for _, form := range secret.forms {
			if squeezed, _ := squeeze(form); len(squeezed) >= shortValue {
				secret.squeezed = append(secret.squeezed, squeezed)
			}
		}
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); line != "" && len(line) < shortValue {
				secret.shortLines = append(secret.shortLines, line)
			}
		}
		m.secrets = append(m.secrets, secret)
	}
	return m
}

// Text masks text, and keeps its line ends, so that each line of the result stands for the same line of text.
func (m *Matcher) Text(text string) string {
	hidden := m.find(text)
	for _, at := range base64Word.FindAllStringIndex(text, -1) {
		// A match inside base64 leaves out the bytes that share a group with their neighbours, so the whole word goes.
		if word := text[at[0]:at[1]]; m.encodesSecret(word) || len(word) >= longEncoded && slices.Contains(hidden[at[0]:at[1]], true) {
			hide(hidden, at[0], at[1])
		}
	}
	if squeezed, _ := squeeze(text); len(squeezed) >= longEncoded && squeezed != text && m.encodesSecret(squeezed) {
		hide(hidden, 0, len(text))
	}
	for i := range hidden {
		hidden[i] = hidden[i] && text[i] != '\n'
	}
	return cut(text, hidden)
}

func (m *Matcher) find(text string) []bool {
	hidden := make([]bool, len(text))
	squeezed, offsets := squeeze(text)
	for _, secret := range m.secrets {
		found := false
		for _, form := range secret.forms {
			found = mark(text, form, hidden) || found
		}
		for _, form := range secret.squeezed {
			found = markSqueezed(squeezed, form, offsets, hidden) || found
		}
		for i := 0; found && i < len(secret.shortLines); i++ {
			mark(text, secret.shortLines[i], hidden)
		}
	}
	m.set.markOverflow(text, hidden)
	return hidden
}

func (m *Matcher) encodesSecret(word string) bool {
	decoded, err := base64.StdEncoding.DecodeString(word)
	return err == nil && (len(word) >= longEncoded || utf8.Valid(decoded)) && slices.Contains(m.find(string(decoded)), true)
}

// squeeze removes white space, and returns where in text each remaining byte was.
func squeeze(text string) (squeezed string, offsets []int) {
	kept := make([]byte, 0, len(text))
	for i := range len(text) {
		if c := text[i]; c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			kept, offsets = append(kept, c), append(offsets, i)
		}
	}
	return string(kept), offsets
}

func markSqueezed(squeezed, form string, offsets []int, hidden []bool) (found bool) {
	for from := 0; ; from++ {
		offset := strings.Index(squeezed[from:], form)
		if offset < 0 {
			return found
		}
		from, found = from+offset, true
		hide(hidden, offsets[from], offsets[from+len(form)-1]+1)
	}
}
