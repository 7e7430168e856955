package substitute

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fluxcd/pkg/envsubst"
	"github.com/fluxcd/pkg/envsubst/parse"

	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/text/yamlfile"
)

const (
	escapeHint = "write $${ to keep a literal ${"
	// The parser recurses for each expression, and no recover catches a stack overflow.
	maxExpressions = 50_000
	// maxResultBytes is more than the API server takes for one object.
	maxResultBytes = 4 << 20
)

var (
	errSyntax   = errors.New("a ${...} expression is malformed; " + escapeHint)
	errTooLarge = fmt.Errorf("the result is larger than %d bytes", maxResultBytes)
	// punctuatedName matches the use of a name that a ConfigMap's key may have, but a variable may not.
	punctuatedName = regexp.MustCompile(`\$\{#?(\w+[-.][\w.-]*)`)
)

// expander evaluates the expressions in a string.
type expander struct {
	vars    map[string]string
	secrets *redact.Set
	// secret holds the values that were in secrets at the start.
	secret map[string]bool
	// added is the size of all results so far.
	added yamlfile.Size
}

// expansion is a string after substitution.
type expansion struct {
	text string
	// variables are the names that the string used.
	variables []string
	// secret is set if any part of text comes from a secret.
	secret bool
	// quoted is set if the manifest asked for a string by quoting inside the expression.
	quoted bool
}

func newExpander(vars map[string]string, secrets *redact.Set) *expander {
	e := &expander{vars: vars, secrets: secrets, secret: map[string]bool{}}
	for _, value := range secrets.Values() {
		e.secret[value] = true
	}
	return e
}

func isTemplate(text string) bool {
	return strings.Contains(text, "${") || strings.Contains(text, "$$")
}

func (e *expander) expand(template string) (result expansion, err error) {
	defer func() {
		// The library indexes out of range on some malformed expressions.
		if recover() != nil {
			result, err = expansion{}, errSyntax
		}
	}()
	if strings.Count(template, "${") > maxExpressions {
		return expansion{}, fmt.Errorf("the value has more than %d ${...} expressions", maxExpressions)
	}
	// The parser would take a NUL for the end of its input.
	parts := strings.Split(template, "\x00")
	for i, part := range parts {
		tree, err := parse.Parse(part)
		if err != nil {
			return expansion{}, e.syntaxError(template)
		}
		nodes := sequence(tree.Root)
		if parts[i], err = e.join(nodes, &result); err != nil {
			return expansion{}, err
		}
		if len(parts) == 1 && e.asksForString(nodes, parts[i]) {
			parts[i], result.quoted = parts[i][1:len(parts[i])-1], true
		}
	}
	result.text = strings.Join(parts, "\x00")
	if err := e.charge(result); err != nil {
		return expansion{}, err
	}
	if !utf8.ValidString(result.text) {
		return expansion{}, fmt.Errorf("the result of %s is not UTF-8 text; put binary data in base64", result.source())
	}
	if e.secret[template] {
		result.secret = true
		e.secrets.Add(result.text)
	}
	return result, nil
}

// charge stops a long variable from being copied into every field of a build.
func (e *expander) charge(result expansion) error {
	size := yamlfile.Size{Bytes: int64(len(result.text))}
	if isBracketed(result.text) {
		size.Values = int64(yamlfile.Separators(result.text))
	}
	if err := e.added.Grow(size); err != nil {
		return fmt.Errorf("with %s, %w", result.source(), err)
	}
	return nil
}

func (e *expander) syntaxError(template string) error {
	match := punctuatedName.FindStringSubmatch(strings.ReplaceAll(template, "$$", ""))
	// In a secret value, what looks like a name may be a piece of a password.
	if match == nil || e.secret[template] {
		return errSyntax
	}
	return fmt.Errorf("%w; %s", invalidName(match[1]), escapeHint)
}

// sequence flattens the parser's chain of pairs.
func sequence(node parse.Node) []parse.Node {
	var nodes []parse.Node
	for {
		list, ok := node.(*parse.ListNode)
		if !ok {
			return append(nodes, node)
		}
		last := len(list.Nodes) - 1
		nodes, node = append(nodes, list.Nodes[:last]...), list.Nodes[last]
	}
}

// asksForString recognises Flux's two ways to quote a result, ${a:="b"} and
// ${quote}${a}${quote}. Quotes in any other variable's value are data.
func (e *expander) asksForString(nodes []parse.Node, text string) bool {
	first, ok := nodes[0].(*parse.FuncNode)
	if !ok || len(text) < 2 || text[0] != text[len(text)-1] || text[0] != '"' && text[0] != '\'' {
		return false
	}
	if len(nodes) > 1 {
		last, ok := nodes[len(nodes)-1].(*parse.FuncNode)
		return ok && last.Param == first.Param && e.vars[first.Param] == text[:1]
	}
	if !isDefault(first) || e.vars[first.Param] != "" || len(first.Args) == 0 {
		return false
	}
	_, literal := first.Args[0].(*parse.TextNode)
	return literal
}

func isDefault(node *parse.FuncNode) bool {
	return node.Name == "=" || node.Name == ":=" || node.Name == ":-"
}

func (e *expander) join(nodes []parse.Node, result *expansion) (string, error) {
	var text strings.Builder
	for _, node := range nodes {
		switch node := node.(type) {
		case *parse.TextNode:
			text.WriteString(node.Value)
		case *parse.FuncNode:
			var inner expansion
			value, err := e.evaluate(node, &inner)
			if err != nil {
				return "", err
			}
			if inner.secret {
				result.secret = true
				e.secrets.Add(value)
			}
			result.variables = append(result.variables, inner.variables...)
			if text.WriteString(value); text.Len() > maxResultBytes {
				return "", errTooLarge
			}
		}
	}
	return text.String(), nil
}

// evaluate looks at a default only when it is needed, unlike the library, so
// that ${a:=${b}} asks for just one of the two.
func (e *expander) evaluate(node *parse.FuncNode, result *expansion) (string, error) {
	value, set := e.vars[node.Param]
	result.variables = append(result.variables, node.Param)
	result.secret = e.secret[value]
	switch {
	case isDefault(node) && value == "":
		return e.join(node.Args, result)
	case node.Name == ":+":
		return "", errors.New("${name:+text} is not supported; " + escapeHint)
	case !set:
		return "", fmt.Errorf("the variable %q is not set and has no default; %s", node.Param, escapeHint)
	case node.Name == ":?" && value == "":
		return "", fmt.Errorf("the variable %q is empty", node.Param)
	case node.Name == "" || node.Name == ":?" || isDefault(node):
		return value, nil
	}
	args := make([]string, len(node.Args))
	for i := range args {
		var err error
		if args[i], err = e.join(node.Args[i:i+1], result); err != nil {
			return "", err
		}
	}
	return callFunction(node.Name, value, args)
}

// callFunction runs one of the library's string functions, which it offers only
// through a template. The operands go in as variables, so none is parsed.
func callFunction(name, value string, args []string) (string, error) {
	if name == "//" && len(args) == 2 && strings.Count(value, args[0])*len(args[1]) > maxResultBytes {
		return "", errTooLarge
	}
	operands := map[string]string{"value": value}
	references := make([]string, len(args))
	for i, arg := range args {
		operand := fmt.Sprint("arg", i)
		operands[operand], references[i] = arg, "${"+operand+"}"
	}
	separator := ":"
	if strings.HasPrefix(name, "/") {
		separator = "/"
		if len(args) == 1 {
			references = append(references, "")
		}
	}
	template := "${value" + name + strings.Join(references, separator) + "}"
	if name == "#" && len(args) == 0 {
		template = "${#value}"
	}
	text, err := envsubst.Eval(template, func(operand string) (string, bool) { return operands[operand], true })
	if err != nil {
		return "", errSyntax
	}
	return text, nil
}

// source names the variables behind the text, for messages.
func (x expansion) source() string {
	names := slices.Compact(slices.Sorted(slices.Values(x.variables)))
	return "${" + strings.Join(names, "}, ${") + "}"
}
