package kustomize

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"

	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/text/sopsfile"
	"fairlead.dev/internal/text/yamlfile"
)

// input is a file or folder that a kustomization names.
type input struct {
	// name is a path in the source, or a URL without its credentials.
	name string
	// url is set for a remote file.
	url string
}

// resolve finds what a reference stands for, without opening it.
func (f *folder) resolve(reference string) (input, error) {
	name := path.Join(f.dir, reference)
	switch {
	case reference == "":
		return input{}, errors.New("an entry is empty, where a path is expected")
	case isURL(reference) && !isRemoteBase(reference):
		return input{name: displayURL(reference), url: reference}, nil
	case isURL(reference), gitAddress.MatchString(reference) && f.source.kind(name) == artifact.Missing:
		return input{}, remoteBaseError(reference)
	case path.IsAbs(reference):
		return input{}, fmt.Errorf("%s is absolute: write paths relative to the kustomization", reference)
	case name == ".." || strings.HasPrefix(name, "../"):
		return input{}, fmt.Errorf("%s leads outside the source", reference)
	}
	return input{name: name}, nil
}

// load returns the documents of the YAML file that a reference names.
func (f *folder) load(reference string) (input, []*yaml.Node, error) {
	in, err := f.resolve(reference)
	if err != nil {
		return in, nil, err
	}
	documents, err := f.documents(in)
	return in, documents, err
}

// bytes returns a file as it is stored.
func (b *build) bytes(in input) (content []byte, err error) {
	if in.url != "" {
		var fetched answer
		fetched, err = b.source.ask(question{Kind: askRemoteFile, Name: in.name, URL: in.url})
		content = fetched.Content
	} else {
		content, err = b.source.file(in.name)
	}
	if err != nil {
		return nil, err
	}
	if err := b.parser.Used.Grow(yamlfile.Size{Bytes: int64(len(content))}); err != nil {
		return nil, yamlfile.Errorf(in.name, 0, "%w", err)
	}
	return content, nil
}

// documents returns a YAML file's documents, decrypted.
func (b *build) documents(in input) ([]*yaml.Node, error) {
	text, documents, err := b.parse(in)
	if err != nil {
		return nil, err
	}
	return b.decryptDocuments(in, text, documents)
}

// parse runs before decryption, so that errors give lines of the stored file.
func (b *build) parse(in input) (text []byte, documents []*yaml.Node, err error) {
	content, err := b.bytes(in)
	if err != nil {
		return nil, nil, err
	}
	if text, err = yamlfile.Text(in.name, content); err != nil {
		return nil, nil, withRemoteHint(in, err)
	}
	documents, err = b.parser.Parse(in.name, text)
	return text, documents, withRemoteHint(in, err)
}

func (b *build) decryptDocuments(in input, text []byte, stored []*yaml.Node) ([]*yaml.Node, error) {
	if b.PostRender || !sopsfile.IsEncrypted(text) {
		return stored, nil
	}
	kept, needed := map[int]bool{}, false
	for i, document := range stored {
		if forbidsDecryption(document) {
			kept[i] = true
		} else if yamlfile.Field(document, "sops") != nil {
			needed = true
		}
	}
	if len(kept) > 0 && !needed {
		return stored, nil
	}
	plain, err := b.decrypt(in, text)
	if err != nil {
		return nil, err
	}
	if plain, err = yamlfile.Text(in.name, plain); err != nil {
		return nil, err
	}
	documents, err := b.parser.Parse(in.name, plain)
	if err != nil {
		return nil, err
	}
	if len(kept) > 0 && len(documents) != len(stored) {
		return nil, yamlfile.Errorf(in.name, 0, "give objects with the decrypt: disabled directive a file of their own")
	}
	for i := range kept {
		documents[i] = stored[i]
	}
	return documents, nil
}

func forbidsDecryption(document *yaml.Node) bool {
	var metadata map[string]any
	if node := yamlfile.Field(document, "metadata"); node == nil || node.Decode(&metadata) != nil {
		return false
	}
	return manifest.DirectivesIn(map[string]any{"metadata": metadata}).NoDecrypt
}

func (b *build) decrypt(in input, content []byte) ([]byte, error) {
	if !b.CanDecrypt {
		return nil, yamlfile.Errorf(in.name, 0, "it is encrypted with SOPS: set spec.decryption")
	}
	key := "decrypted:" + string(content)
	if plain, known := b.plain[key]; known {
		return plain, nil
	}
	// The caller parses the file to decrypt it, outside the worker's limit on memory.
	if err := yamlfile.Check(content); err != nil {
		return nil, yamlfile.Errorf(in.name, 0, "%w", err)
	}
	plain, err := b.source.ask(question{Kind: askDecryption, Name: in.name, Content: content})
	if err != nil {
		return nil, &yamlfile.Error{Path: in.name, Err: withoutPrefix{err, in.name + ": "}}
	}
	b.plain[key] = plain.Content
	return plain.Content, nil
}

// withoutPrefix keeps a message from naming its file twice.
type withoutPrefix struct {
	error
	prefix string
}

func (e withoutPrefix) Error() string { return strings.TrimPrefix(e.error.Error(), e.prefix) }
func (e withoutPrefix) Unwrap() error { return e.error }

func (b *build) stageDocuments(label string, documents ...*yaml.Node) (string, error) {
	text, err := yamlfile.Encode(documents...)
	if err != nil {
		return "", yamlfile.Errorf(label, 0, "%w", err)
	}
	return b.overlay.add(label, text), nil
}

// stageInPlace keeps a file at its own path where it can, because kustomize's
// origin annotations show that path. It returns the reference to use.
func (b *build) stageInPlace(reference string, in input, content []byte) string {
	if in.url == "" && b.overlay.place(in.name, content) {
		return local(reference)
	}
	return b.overlay.add(in.name, content)
}
