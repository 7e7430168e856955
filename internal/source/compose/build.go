package compose

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/source/artifact"
)

// Build carries out the operations of an output that Plan has returned. One
// that yields no file is an error, since a consumer would prune what is missing.
func (o Output) Build(ctx context.Context, sources Sources, limits artifact.Limits) (*artifact.Tree, error) {
	tree, _, err := o.Trace(ctx, sources, limits)
	return tree, err
}

// Trace is Build, and also maps each file to the path in a source that was last copied, merged or extracted into it.
func (o Output) Trace(ctx context.Context, sources Sources, limits artifact.Limits) (*artifact.Tree, map[string]string, error) {
	d := &draft{limits: limits.WithDefaults(), pieces: map[string]artifact.Piece{}, origins: map[string]string{}, folders: map[string]bool{".": true}}
	for _, operation := range o.Copy {
		if err := d.carryOut(ctx, operation, sources); err != nil {
			return nil, nil, fmt.Errorf("artifact %s: copying %s: %w", o.Name, operation.From, err)
		}
	}
	tree, err := artifact.Assemble(d.pieces, limits)
	if err != nil {
		return nil, nil, fmt.Errorf("artifact %s: %w", o.Name, err)
	}
	return tree, d.origins, nil
}

// draft is an artifact in the making.
type draft struct {
	limits  artifact.Limits
	pieces  map[string]artifact.Piece
	origins map[string]string
	folders map[string]bool
	bytes   int64
	// written counts the files that were put, leaving out broken links.
	written int
}

func (d *draft) carryOut(ctx context.Context, operation sourcev1.CopyOperation, sources Sources) error {
	alias, from := split(operation.From)
	tree, err := sources(alias)
	if err != nil {
		return err
	}
	chosen, err := selectFiles(ctx, tree, from, operation.Exclude)
	if err != nil {
		return err
	}
	before := d.written
	switch _, to := split(operation.To); {
	case operation.Strategy != sourcev1.CopyExtract:
		err = d.copyFiles(tree, chosen, operation)
	case tree.IsDir(from):
		err = errors.New("it is a folder, and Extract takes a file or a glob")
	default:
		err = d.extract(ctx, tree, chosen.files, to)
	}
	if err == nil && d.written == before {
		return errors.New("it yields no file that can be read")
	}
	return err
}

func (d *draft) copyFiles(tree *artifact.Tree, chosen selection, operation sourcev1.CopyOperation) (err error) {
	_, to := split(operation.To)
	renames := chosen.single && !strings.HasSuffix(operation.To, "/") && !d.folders[to]
	for _, file := range chosen.files {
		name, piece := path.Join(to, below(chosen.dropped, file)), tree.Piece(file)
		if renames {
			name = to
		}
		if earlier, found := d.pieces[name]; found && operation.Strategy == sourcev1.CopyMerge {
			if piece, err = merge(name, earlier, file, piece); err != nil {
				return err
			}
		}
		if err := d.put(name, file, piece); err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) extract(ctx context.Context, tree *artifact.Tree, files []string, to string) error {
	files = slices.DeleteFunc(files, func(file string) bool {
		return !strings.HasSuffix(file, ".tar.gz") && !strings.HasSuffix(file, ".tgz")
	})
	if len(files) == 0 {
		return errors.New("there is no .tar.gz or .tgz file to extract")
	}
	for _, file := range files {
		content, err := tree.ReadFile(file)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		unpacked, err := artifact.Read(bytes.NewReader(content), d.limits)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		for _, name := range unpacked.Files(".") {
			if err := d.put(path.Join(to, name), file, unpacked.Piece(name)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *draft) put(name, origin string, piece artifact.Piece) error {
	if d.folders[name] {
		return fmt.Errorf("%s would be both a file and a folder", name)
	}
	for folder := path.Dir(name); !d.folders[folder]; folder = path.Dir(folder) {
		if _, isFile := d.pieces[folder]; isFile {
			return fmt.Errorf("%s would be both a file and a folder", folder)
		}
		d.folders[folder] = true
	}
	d.bytes += int64(len(piece.Content) - len(d.pieces[name].Content))
	if d.pieces[name], d.origins[name] = piece, origin; piece.BrokenCause == "" {
		d.written++
	}
	switch {
	case d.bytes > d.limits.MaxBytes:
		return fmt.Errorf("with %s, the artifact passes the limit of %d bytes (--max-artifact-bytes)", name, d.limits.MaxBytes)
	case len(d.pieces)+len(d.folders)-1 > d.limits.MaxFiles:
		return fmt.Errorf("with %s, the artifact passes the limit of %d files and folders (--max-artifact-files)", name, d.limits.MaxFiles)
	}
	return nil
}
