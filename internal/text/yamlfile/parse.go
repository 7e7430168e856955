// Package yamlfile reads YAML as people save it, into plain nodes that are safe
// to hand to kustomize. Its errors give the file and the line, and quote no value.
package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"fairlead.dev/internal/limits"
)

// Error is a problem in a file.
type Error struct {
	Path string
	// Line counts from 1, and is 0 if the problem has no line.
	Line int
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.Path, e.Err)
	}
	return fmt.Sprintf("%s: line %d: %v", e.Path, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Errorf returns an Error at a line of a file.
func Errorf(path string, line int, format string, args ...any) error {
	return &Error{Path: path, Line: line, Err: fmt.Errorf(format, args...)}
}

// Parser parses the files of one build, which share its limits. The zero
// value is ready for use.
type Parser struct {
	// Used is the size of the build so far. Parse adds the values that it finds.
	Used      Size
	aliasCost int
}

// Parse returns the root of each document that is not empty, with aliases and
// merge keys resolved, comments dropped and every key a string. The text must
// have been through Text.
func (p *Parser) Parse(path string, text []byte) ([]*yaml.Node, error) {
	if err := CheckDensity(path, text); err != nil {
		return nil, err
	}
	documents, err := decode(text)
	if err != nil && json.Valid(text) {
		documents, err = decode(plainJSON(text))
	}
	if err != nil {
		return nil, syntaxError(path, text, err)
	}
	var roots []*yaml.Node
	for _, document := range documents {
		root, err := expansion{parser: p, path: path}.node(document)
		if err != nil {
			return nil, err
		}
		if !IsNull(root) && (root.Kind != yaml.MappingNode || len(root.Content) > 0) {
			roots = append(roots, root)
		}
	}
	return roots, nil
}

// CheckDensity refuses a file unparsed: the library would hold all of a document's values before any could be counted.
func CheckDensity(path string, text []byte) error {
	if int64(Separators(text)) > limits.BuildValues.Get() {
		return &Error{Path: path, Err: tooDense(limits.BuildValues)}
	}
	return nil
}

func decode(text []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		roots = append(roots, document.Content...)
	}
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// plainJSON respells what is valid in JSON but not to the YAML parser, such as
// surrogate pairs and tabs.
func plainJSON(text []byte) []byte {
	return jsonString.ReplaceAllFunc(bytes.ReplaceAll(text, []byte("\t"), []byte(" ")), func(literal []byte) []byte {
		var value string
		if json.Unmarshal(literal, &value) != nil {
			return literal
		}
		return fmt.Appendf(nil, "%+q", value)
	})
}

func syntaxError(path string, text []byte, err error) error {
	line, problem := failingLine(text, err), describe(err)
	// Text pasted from a web page has these, and no editor shows them.
	if before, _, found := bytes.Cut(text, []byte("\u00a0")); found {
		if at := 1 + bytes.Count(before, []byte("\n")); at <= line {
			problem += fmt.Sprintf(" (line %d has a no-break space)", at)
		}
	}
	return Errorf(path, line, "invalid YAML: %s", problem)
}

// failingLine finds the first line with which the text fails as it does whole.
// The parser's own number is often that of the enclosing block, less one.
func failingLine(text []byte, failure error) int {
	var ends []int
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	// Cut short, JSON would lack a comma at every line.
	filler := ""
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		filler = ","
	}
	return 1 + sort.Search(len(ends)-1, func(i int) bool {
		_, err := decode(append(text[:ends[i]:ends[i]], filler...))
		return err != nil && err.Error() == failure.Error()
	})
}

var parserPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

func describe(err error) string {
	problem := parserPrefix.ReplaceAllString(err.Error(), "")
	switch {
	case strings.HasPrefix(problem, "unknown anchor"):
		// The name could be a password that starts with an asterisk.
		return "an alias has no anchor: put a value that starts with * in quotes"
	case problem == "did not find expected key", strings.Contains(problem, "not allowed in this context"),
		problem == "did not find expected '-' indicator":
		return problem + ": check the indentation"
	case problem == "found character that cannot start any token":
		return problem + ": indent with spaces, and put a value that starts with @, ` or % in quotes"
	}
	return problem
}
