// Package checkout reads a folder as source-controller would pack it, had its files been committed.
package checkout

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"fairlead.dev/internal/limits"
	"fairlead.dev/internal/source/archive"
	"fairlead.dev/internal/source/artifact"
)

// Root returns the top of the git work tree around a directory, or else that directory.
func Root(inside string) (string, error) {
	start, err := filepath.Abs(inside)
	for dir := start; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, nil
		}
	}
	return start, err
}

// Recipe is what a source's spec says about the content of its artifact.
type Recipe struct {
	Ignore   string
	Sparse   []string
	Includes []Include
}

// Include copies a part of another source.
type Include struct {
	Name, From, To string
	Source         *Artifact
}

// Artifact is the files that a source would publish.
type Artifact struct {
	*artifact.Tree
	packed []byte
}

// Read returns the artifact that the files of dir would make.
func Read(ctx context.Context, dir string, recipe Recipe) (*Artifact, error) {
	packed, err := pack(ctx, dir, recipe)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", dir, err)
	}
	tree, err := artifact.Read(bytes.NewReader(packed), artifact.Limits{})
	return &Artifact{Tree: tree, packed: packed}, err
}

func pack(ctx context.Context, dir string, recipe Recipe) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	rules, err := readGitRules(dir)
	if err != nil {
		return nil, err
	}
	content := archive.New(archive.Limits{MaxBytes: limits.ArtifactBytes.Get(), MaxFiles: int(limits.ArtifactFiles.Get())}, &recipe.Ignore)
	defer content.Close()
	if err := content.AddTree(ctx, committable{root.FS(), rules}, recipe.Sparse); err != nil {
		return nil, err
	}
	for _, include := range recipe.Includes {
		if err := content.Include(bytes.NewReader(include.Source.packed), include.From, include.To); err != nil {
			return nil, fmt.Errorf("include: GitRepository %s: %w", include.Name, err)
		}
	}
	var packed bytes.Buffer
	err = content.Write(ctx, &packed)
	return packed.Bytes(), err
}
