package redact

import (
	"hash/maphash"
	"iter"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// maxPublicWords bounds the memory for one Derived. Words past it count as not public, which only masks more.
const maxPublicWords = 200_000

var wordSeed = maphash.MakeSeed()

// Derived finds what a template may have made of secret values. No list of spellings could cover that,
// so it goes the other way: a word of the output is suspect unless it stands in some public input.
// It is safe for concurrent use, and its zero value knows no public word.
type Derived struct {
	// Values masks all that is suspect, and Names only the names of objects.
	Values, Names Set

	mu     sync.RWMutex
	public map[uint64]struct{}
}

func words(text string) iter.Seq[string] { return strings.FieldsFuncSeq(text, isSeparator) }

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// unescape parts the words on both sides of an escaped line end or tab.
var unescape = strings.NewReplacer(`\n`, " ", `\t`, " ")

// AddPublic learns the words of texts that hold no secret value, and clears the suspects that they explain.
func (d *Derived) AddPublic(texts ...string) {
	d.mu.Lock()
	if d.public == nil {
		d.public = map[uint64]struct{}{}
	}
	for _, text := range texts {
		for word := range words(unescape.Replace(text)) {
			if len(d.public) < maxPublicWords {
				d.public[maphash.String(wordSeed, word)] = struct{}{}
			}
		}
	}
	d.mu.Unlock()
	for _, set := range []*Set{&d.Values, &d.Names} {
		set.mu.Lock()
		for value := range set.values {
			if d.IsPublic(value) {
				delete(set.values, value)
				set.listedBytes -= suspectBytes + len(value)
			}
		}
		set.mu.Unlock()
	}
}

// IsPublic reports whether every word of text is public.
func (d *Derived) IsPublic(text string) bool {
	d.mu.RLock()
	defer d.mu.RUnlock()
	for word := range words(text) {
		if d.knows(word) {
			continue
		}
		if parts := numberWithUnit.FindStringSubmatch(word); parts == nil || !d.knows(parts[1]+parts[4]) || !d.knows(parts[2]+parts[3]) {
			return false
		}
	}
	return true
}

// numberWithUnit matches words such as v2 and 512Mi, which templates put together.
var numberWithUnit = regexp.MustCompile(`^(?:([a-zA-Z])([0-9]+)|([0-9]+)([a-zA-Z]{1,2}))$`)

func (d *Derived) knows(word string) bool {
	_, found := d.public[maphash.String(wordSeed, word)]
	return found
}

// Check adds the suspect words of some output to Values. What clings to one goes too, as it may be the rest of a password.
func (d *Derived) Check(output string) {
	for field := range strings.FieldsSeq(output) {
		isSuspect := false
		for word := range words(field) {
			if !d.IsPublic(word) {
				isSuspect = true
				d.suspect(&d.Values, word)
			}
		}
		if isSuspect {
			d.suspect(&d.Values, field)
		}
	}
}

// CheckName is Check for an object's name or namespace.
func (d *Derived) CheckName(name string) {
	if !d.IsPublic(name) {
		d.suspect(&d.Names, name)
		d.Check(name)
	}
}
