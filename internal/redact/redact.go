// Package redact removes known secret values from text that other programs
// wrote, such as an API server's or a parser's error message.
package redact

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Mask stands in for a secret value.
const Mask = "***"

// TokenLength is the length from which a user name is taken for a token, which some hosts accept in that place.
const TokenLength = 16

const (
	// A shorter value is masked only as a word of its own, or "1" would blot out every number.
	shortValue = 6
	// The YAML parsers quote this many bytes of a long scalar, then "...".
	yamlExcerpt = 7
)

// Set collects secret values. It is safe for concurrent use, its zero value is
// empty, and a nil Set masks nothing.
type Set struct {
	mu     sync.RWMutex
	values map[string]struct{}
	others []*Set
	// These bound what a Derived adds.
	listedBytes int
	overflow    *overflow
}

// Add registers secret values.
func (s *Set) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		if strings.TrimSpace(value) != "" {
			s.add(value)
		}
	}
}

func (s *Set) add(value string) {
	if s.values == nil {
		s.values = map[string]struct{}{}
	}
	s.values[value] = struct{}{}
}

// AddLogin registers a password, a user name that could be a token, and the form in which HTTP sends both.
func (s *Set) AddLogin(username, password string) {
	if len(username) >= TokenLength {
		s.Add(username)
	}
	if username != "" || password != "" {
		s.Add(password, base64.StdEncoding.EncodeToString([]byte(username+":"+password)))
	}
}

// Include makes s mask what other holds, now and later. other may be nil, and must not include s.
func (s *Set) Include(other *Set) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.others = append(s.others, other)
}

// Values returns what was added or included, in no order.
func (s *Set) Values() []string {
	if s == nil {
		return nil
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	values := make([]string, 0, len(s.values))
	for value := range s.values {
		values = append(values, value)
	}
	for _, other := range s.others {
		values = append(values, other.Values()...)
	}
	return values
}

// Text masks every value in text: plain, quoted, in base64 or line by line.
func (s *Set) Text(text string) string {
	// Marking first and cutting once keeps overlapping values from leaving pieces behind.
	hidden := make([]bool, len(text))
	for _, value := range s.Values() {
		for _, form := range forms(value) {
			mark(text, form, hidden)
		}
	}
	s.markOverflow(text, hidden)
	return cut(text, hidden)
}

// cut puts one Mask in place of each run of hidden bytes.
func cut(text string, hidden []bool) string {
	var out strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			out.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString(Mask)
		}
	}
	return out.String()
}

// Error masks err's message. errors.Is and errors.As still reach err, so do not
// print what they find.
func (s *Set) Error(err error) error {
	if err == nil {
		return nil
	}
	return &maskedError{message: s.Text(err.Error()), cause: err}
}

type maskedError struct {
	message string
	cause   error
}

func (e *maskedError) Error() string { return e.message }
func (e *maskedError) Unwrap() error { return e.cause }

func forms(value string) []string {
	quoted := strconv.Quote(value)
	asJSON, _ := json.Marshal(value) //nolint:errchkjson // A string always encodes.
	all := []string{
		value, strings.TrimSpace(value), quoted[1 : len(quoted)-1], string(asJSON[1 : len(asJSON)-1]),
		url.QueryEscape(value), base64.StdEncoding.EncodeToString([]byte(value)),
	}
	if len(value) > yamlExcerpt {
		all = append(all, value[:yamlExcerpt]+"...")
	}
	// Within a longer text, the base64 of a value depends on where it starts. Only whole groups of three bytes are known.
	for start := 0; start < 3 && len(value)-start >= shortValue; start++ {
		rest := value[start:]
		all = append(all, base64.StdEncoding.EncodeToString([]byte(rest[:len(rest)/3*3])))
	}
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= shortValue {
			all = append(all, line)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func mark(text, form string, hidden []bool) (found bool) {
	for from := 0; ; from++ {
		offset := strings.Index(text[from:], form)
		if offset < 0 {
			return found
		}
		from += offset
		end := from + len(form)
		if len(form) >= shortValue || !inWord(text, from-1) && !inWord(text, end) {
			hide(hidden, from, end)
			found = true
		}
	}
}

func hide(hidden []bool, from, to int) {
	for i := from; i < to; i++ {
		hidden[i] = true
	}
}

func inWord(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	c := text[i]
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}
