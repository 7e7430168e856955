package yamlfile

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"fairlead.dev/internal/limits"
)

// Size is what some YAML takes. A value costs far more memory than a byte of text, so each has its own limit.
type Size struct{ Bytes, Values int64 }

// SizeOf measures a node, and says how deep it nests.
func SizeOf(node *yaml.Node) (size Size, depth int) {
	if node == nil {
		return Size{}, 0
	}
	size = Size{Bytes: int64(len(node.Value)), Values: 1}
	for _, child := range node.Content {
		inner, innerDepth := SizeOf(child)
		size, depth = size.Plus(inner), max(depth, innerDepth)
	}
	return size, depth + 1
}

// Plus returns the sum.
func (s Size) Plus(other Size) Size { return Size{s.Bytes + other.Bytes, s.Values + other.Values} }

// Grow adds to the size of a build, and fails once that is past a limit.
func (s *Size) Grow(by Size) error {
	switch *s = s.Plus(by); {
	case s.Bytes > limits.BuildBytes.Get():
		return fmt.Errorf("the build grows past %s", limits.BuildBytes.Stated())
	case s.Values > limits.BuildValues.Get():
		return fmt.Errorf("the build grows past %s", limits.BuildValues.Stated())
	}
	return nil
}

// CheckDocument fails for a size that is too much for one document. Encoding one takes over a kilobyte for each value.
func (s Size) CheckDocument() error {
	if s.Values > limits.DocumentValues.Get() {
		return fmt.Errorf("a document has more than %s", limits.DocumentValues.Stated())
	}
	return nil
}

// Separators counts the characters that can announce a value, without parsing.
// None announces more than a map, its key and its value.
func Separators[T string | []byte](text T) (count int) {
	for i := range len(text) {
		switch text[i] {
		case ',', ':', '[', '{', '?':
			count++
		case '-':
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] > '~' {
				count++
			}
		}
	}
	return count
}
