package chartpack

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"

	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/source/archive"
	"fairlead.dev/internal/source/artifact"
)

// Package is a chart on its way to an archive. Open, Gather, Supply each of its Needs, then Write.
type Package struct {
	Name, Version string
	// Needs are the dependencies to take from repositories, in a fixed order.
	Needs []Need

	source *artifact.Tree
	limits archive.Limits
	root   *local
	files  map[string][]byte
}

// Need is a dependency that the source does not hold. Its Version is the locked one, if there is a lock.
type Need struct {
	Dependency
	// folder is where its archive belongs.
	folder string
}

// Open reads the chart whose folder or archive lies at name.
func Open(source *artifact.Tree, name string, limits archive.Limits) (*Package, error) {
	name, err := SourcePath(name)
	if err != nil {
		return nil, err
	}
	root, err := load(source, name)
	if err != nil {
		return nil, err
	}
	return &Package{Name: root.Name, Version: root.Version, source: source, limits: limits, root: root, files: map[string][]byte{}}, nil
}

// Gather takes in all that the source contributes: the chart, the dependencies
// that lie there, and the files at the clean paths valuesFiles.
func (p *Package) Gather(valuesFiles []string) error {
	if err := p.place(p.root, ".", nil); err != nil {
		return err
	}
	for _, name := range valuesFiles {
		content, err := p.source.ReadFile(name)
		if err != nil {
			return fmt.Errorf("valuesFiles: %w", err)
		}
		p.files[path.Join(sourcev1.EmbeddedValuesDir, name)] = content
	}
	return nil
}

// Digest identifies the files that the package holds so far.
func (p *Package) Digest() string {
	digest := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(p.files)) {
		_, _ = fmt.Fprintf(digest, "%q %x\n", name, sha256.Sum256(p.files[name]))
	}
	return fmt.Sprintf("sha256:%x", digest.Sum(nil))
}

// Supply adds the archive that meets a need. Aliases of one version share a file.
func (p *Package) Supply(need Need, version string, content []byte) {
	p.files[path.Join(need.folder, need.Name+"-"+version+".tgz")] = content
}

// Write writes the chart archive.
func (p *Package) Write(ctx context.Context, w io.Writer) error {
	tarball := archive.New(p.limits, nil)
	defer tarball.Close()
	for _, name := range slices.Sorted(maps.Keys(p.files)) {
		if err := tarball.AddBytes(path.Join(p.Name, name), p.files[name]); err != nil {
			return err
		}
	}
	return tarball.Write(ctx, w)
}
