package redact

import (
	"hash/maphash"
	"regexp"
	"strings"
)

// Each listed suspect takes memory, and time for every message. A template can make millions.
const (
	maxSuspectBytes = 8 << 20
	// suspectBytes is what a suspect counts as besides its length.
	suspectBytes = 1 << 10
	overflowSize = 4 << 20
)

// overflow knows the suspects that a Set has no room for by the hashes of their words. It misses
// none of those words, and the fuller it is, the more other words it takes for one.
type overflow struct {
	derived *Derived
	hashes  [overflowSize]bool
}

func slot(word string) uint64 { return maphash.String(wordSeed, word) % overflowSize }

// suspect adds a text that is not public to one of d's sets.
func (d *Derived) suspect(s *Set, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, listed := s.values[text]; listed {
		return
	}
	if size := s.listedBytes + suspectBytes + len(text); size <= maxSuspectBytes {
		// A part of a string would keep all of it in memory.
		s.add(strings.Clone(text))
		s.listedBytes = size
		return
	}
	if s.overflow == nil {
		s.overflow = &overflow{derived: d}
	}
	for word := range words(text) {
		s.overflow.hashes[slot(word)] = true
	}
}

func (o *overflow) holds(text string) bool {
	for word := range words(text) {
		if o.hashes[slot(word)] && !o.derived.IsPublic(word) {
			return true
		}
	}
	return false
}

// escapes are those of Go, JSON and URLs, which would run into the next word.
var escapes = regexp.MustCompile(`\\u[[:xdigit:]]{4}|(\\x|%)[[:xdigit:]]{2}|\\.`)

// markOverflow hides each word that an overflow holds, with what clings to it.
func (s *Set) markOverflow(text string, hidden []bool) {
	if s == nil {
		return
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, other := range s.others {
		other.markOverflow(text, hidden)
	}
	if s.overflow == nil {
		return
	}
	end := 0
	for field := range strings.FieldsSeq(text) {
		start := end + strings.Index(text[end:], field)
		if end = start + len(field); s.overflow.holds(field) || s.overflow.holds(escapes.ReplaceAllString(field, " ")) {
			hide(hidden, start, end)
		}
	}
}
