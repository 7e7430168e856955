package decrypt

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/stores"
	"go.yaml.in/yaml/v3"

	"fairlead.dev/internal/text/sopsfile"
)

var lineNumber = regexp.MustCompile(`^yaml: line (\d+):`)

// sealedRun holds the documents that one run of sops encrypted. They share a MAC.
type sealedRun struct {
	mac       string
	documents sops.TreeBranches
	positions []int
}

// decryptYAML also takes a stream that was put together from several files,
// encrypted or not.
func (f *file) decryptYAML(ctx context.Context, content []byte) ([]byte, error) {
	parts := sopsfile.Documents(bytes.TrimPrefix(content, byteOrderMark))
	runs, err := sealedRuns(parts)
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		documents, err := f.open(ctx, run.documents, stores.MetadataOpts{})
		if err != nil {
			return nil, err
		}
		for i, position := range run.positions {
			if parts[position], err = writeYAML(documents[i], position > 0); err != nil {
				return nil, errors.New("the decrypted file cannot be written as YAML")
			}
		}
	}
	return bytes.Join(parts, nil), nil
}

func sealedRuns(parts [][]byte) ([]*sealedRun, error) {
	var runs []*sealedRun
	linesBefore := 0
	for position, part := range parts {
		// A document in which sops found nothing to encrypt still has its MAC.
		if sopsfile.IsEncrypted(part) {
			document, err := readYAML(part, linesBefore)
			if err != nil {
				return nil, err
			}
			metadata, _ := lookUp(document, stores.SopsMetadataKey).(sops.TreeBranch)
			mac, _ := lookUp(metadata, "mac").(string)
			i := slices.IndexFunc(runs, func(run *sealedRun) bool { return run.mac == mac })
			if i < 0 {
				i, runs = len(runs), append(runs, &sealedRun{mac: mac})
			}
			runs[i].documents = append(runs[i].documents, document)
			runs[i].positions = append(runs[i].positions, position)
		}
		linesBefore += bytes.Count(part, []byte("\n"))
	}
	return runs, nil
}

func lookUp(branch sops.TreeBranch, key string) any {
	for _, item := range branch {
		if item.Key == key {
			return item.Value
		}
	}
	return nil
}

func readYAML(part []byte, linesBefore int) (sops.TreeBranch, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(part, &document); err != nil {
		// The rest of the parser's message may quote the file.
		if match := lineNumber.FindStringSubmatch(err.Error()); match != nil {
			line, _ := strconv.Atoi(match[1])
			return nil, fmt.Errorf("line %d is not valid YAML", linesBefore+line)
		}
		return nil, errors.New("the file is not valid YAML")
	}
	if len(document.Content) != 1 || document.Content[0].Kind != yaml.MappingNode {
		return nil, fmt.Errorf("the document at line %d is not a map", linesBefore+1)
	}
	root := document.Content[0]
	root.HeadComment = document.HeadComment + "\n" + root.HeadComment
	root.FootComment += "\n" + document.FootComment
	reader := yamlReader{linesBefore: linesBefore}
	branch := reader.mapping(root, root)
	return branch, reader.err
}

// yamlReader builds the library's tree. Comments belong in it: they can say
// which values are encrypted, and are encrypted themselves.
type yamlReader struct {
	linesBefore int
	err         error
}

// value puts the comments of frame around the entries of a map or list.
func (r *yamlReader) value(node, frame *yaml.Node) any {
	var value any
	switch {
	case node.Kind == yaml.MappingNode:
		return r.mapping(node, frame)
	case node.Kind == yaml.SequenceNode:
		return r.sequence(node, frame)
	case node.Kind != yaml.ScalarNode || node.Decode(&value) != nil:
		// sops expands aliases when it encrypts. Following them here would allow a loop.
		r.err = fmt.Errorf("line %d holds an alias or a tag that sops did not write", r.linesBefore+node.Line)
	}
	return value
}

func (r *yamlReader) mapping(node, frame *yaml.Node) sops.TreeBranch {
	branch := sops.TreeBranch{}
	note := func(inline bool, texts ...string) {
		for _, comment := range comments(inline, texts...) {
			branch = append(branch, sops.TreeItem{Key: comment})
		}
	}
	note(false, frame.HeadComment, frame.LineComment)
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		// A scalar's comments stand beside its entry, and a collection's inside it.
		beside := &yaml.Node{}
		if value.Kind == yaml.ScalarNode {
			beside = value
		}
		note(false, key.HeadComment, key.LineComment, beside.HeadComment)
		note(true, beside.LineComment)
		branch = append(branch, sops.TreeItem{Key: key.Value, Value: r.value(value, value)})
		note(false, beside.FootComment, key.FootComment)
	}
	note(false, frame.FootComment)
	return branch
}

func (r *yamlReader) sequence(node, frame *yaml.Node) []any {
	list := comments(false, frame.HeadComment, frame.LineComment)
	for _, item := range node.Content {
		list = append(list, comments(false, item.HeadComment)...)
		list = append(list, comments(true, item.LineComment)...)
		list = append(list, r.value(item, &yaml.Node{}))
		list = append(list, comments(false, item.FootComment)...)
	}
	return append(list, comments(false, frame.FootComment)...)
}

func comments(inline bool, texts ...string) []any {
	var found []any
	for line := range strings.SplitSeq(strings.Join(texts, "\n"), "\n") {
		if text, ok := strings.CutPrefix(line, "#"); ok {
			found = append(found, sops.Comment{Value: text, Inline: inline})
		}
	}
	return found
}

// writeYAML lays a document out as sops does, so that a generated Secret has
// the same content, and so the same name, as with "sops decrypt".
func writeYAML(document sops.TreeBranch, separate bool) ([]byte, error) {
	root, err := yamlNode(document)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	if separate {
		out.WriteString("---\n")
	}
	encoder := yaml.NewEncoder(&out)
	err = errors.Join(encoder.Encode(root), encoder.Close())
	return out.Bytes(), err
}

func yamlNode(value any) (*yaml.Node, error) {
	switch value := value.(type) {
	case sops.TreeBranch:
		parts := make([]any, 0, 2*len(value))
		for _, item := range value {
			if parts = append(parts, item.Key); !isComment(item.Key) {
				parts = append(parts, item.Value)
			}
		}
		return yamlCollection(yaml.MappingNode, 2, parts)
	case []any:
		return yamlCollection(yaml.SequenceNode, 1, value)
	}
	node := &yaml.Node{}
	return node, node.Encode(value)
}

func isComment(value any) bool {
	_, ok := value.(sops.Comment)
	return ok
}

// yamlCollection makes a map or a list, whose entries take width parts each.
// A comment among the parts belongs to the entry after it.
func yamlCollection(kind yaml.Kind, width int, parts []any) (*yaml.Node, error) {
	collection := &yaml.Node{Kind: kind}
	var above, beside []string
	for _, part := range parts {
		if comment, ok := part.(sops.Comment); ok {
			switch {
			case encryptedValue.MatchString(comment.Value):
				// A comment that was moved can no longer be decrypted.
			case comment.Inline:
				beside = append(beside, "#"+comment.Value)
			default:
				above = append(above, "#"+comment.Value)
			}
			continue
		}
		node, err := yamlNode(part)
		if err != nil {
			return nil, err
		}
		if len(collection.Content) == 0 {
			collection.HeadComment, above = strings.Join(above, "\n"), nil
		}
		if node.HeadComment != "" {
			above = append(above, node.HeadComment)
		}
		node.HeadComment, above = strings.Join(above, "\n"), nil
		if collection.Content = append(collection.Content, node); len(collection.Content)%width == 0 {
			node.LineComment, beside = strings.Join(beside, "\n"), nil
		}
	}
	rest := strings.Join(slices.Concat(above, beside), "\n")
	if n := len(collection.Content); n > 0 {
		collection.Content[n-width].FootComment = rest
	} else {
		collection.HeadComment = rest
	}
	return collection, nil
}
