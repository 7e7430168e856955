// Package kustomize runs kustomize on a source's files.
//
// Left alone, kustomize fetches URLs and runs git past its file system
// interface, and reports problems without their file. So a build has two steps.
// First this package follows every path that the kustomization files name,
// checks and decrypts each file, and stages it in a private overlay. Then
// kustomize runs on that overlay, in which every path is local. Both steps run
// in a worker process, which asks the caller for files and for their decryption.
package kustomize

import (
	"context"
	"errors"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/source/artifact"
)

// ErrPathNotFound means that the folder to build is not in the source.
var ErrPathNotFound = errors.New("path not found")

// Request says what to build.
type Request struct {
	Tree *artifact.Tree
	// Path is the folder to build. It cannot leave the tree.
	Path      string
	Overrides Overrides
	// Decrypt is called for each SOPS file. If it is nil, such a file is an error.
	Decrypt func(path string, content []byte) ([]byte, error)
	// Remote allows files to be fetched by URL. If it is nil, a URL is an error.
	Remote *RemoteLimits
	// Secrets receives the Secret values that the build comes across, and masks
	// its errors. It may be nil.
	Secrets *redact.Set
}

// Document is one built object.
type Document struct {
	JSON []byte
	// Origin is the file that declares the object, or its generator.
	Origin string

	// kind and name are what kustomize sorts by. They stay in the worker.
	kind resid.Gvk
	name string
}

// Content decodes the object, which then takes about ten times the memory.
func (d Document) Content() (content map[string]any, err error) {
	err = kjson.Unmarshal(d.JSON, &content)
	return content, err
}

// Output is a finished build.
type Output struct {
	// Documents are in the order of kustomize build.
	Documents []Document
	// Reads is all that the build learnt from the tree.
	Reads *Reads
	// UsedRemote is true if the build also depends on a remote file.
	UsedRemote bool
}

// RefusedError reports a build whose worker was stopped. It matches worker.ErrRefused.
type RefusedError struct {
	Err error
	// Reads covers all that the build may have learnt from the tree.
	Reads *Reads
}

func (e *RefusedError) Error() string { return e.Err.Error() }
func (e *RefusedError) Unwrap() error { return e.Err }

// Build builds a folder, with or without a kustomization file.
func Build(ctx context.Context, request Request) (*Output, error) {
	return newHost(ctx, request).build(false)
}

// Patch applies patches and image rewrites to a stream of YAML manifests, and
// returns them in the same order.
func Patch(ctx context.Context, manifests []byte, patches []core.Patch, images []core.Image) ([]byte, error) {
	const file = "manifests.yaml"
	h := newHost(ctx, Request{
		Tree: artifact.FromFiles(map[string][]byte{
			"kustomization.yaml": []byte("resources: [" + file + "]"),
			file:                 manifests,
		}),
		Overrides: Overrides{Patches: patches, Images: images},
	})
	output, err := h.build(true)
	if err != nil {
		return nil, err
	}
	var stream []byte
	for _, document := range output.Documents {
		text, err := yaml.JSONToYAML(document.JSON)
		if err != nil {
			return nil, h.Secrets.Error(err)
		}
		stream = append(append(stream, "---\n"...), text...)
	}
	return stream, nil
}
