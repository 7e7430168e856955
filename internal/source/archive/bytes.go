package archive

import (
	"bytes"
	"io"

	"fairlead.dev/internal/source/artifact"
)

// AddBytes adds a file that is in memory already, whatever the ignore rules say.
func (a *Archive) AddBytes(name string, content []byte) error {
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	return a.add(Clean(name), entry{size: int64(len(content)), open: open})
}

// AddUnpacked is AddBytes for all files of a tree. Its broken links stay so.
func (a *Archive) AddUnpacked(tree *artifact.Tree) (err error) {
	for _, name := range tree.Files(".") {
		if piece := tree.Piece(name); piece.BrokenCause != "" {
			err = a.add(name, entry{broken: piece.BrokenCause})
		} else {
			err = a.AddBytes(name, piece.Content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
